/* Keeps a call from using memory that was freed while its arguments were converted.
 *
 * A buffer may point into the caller's array. Holding a reference keeps the array, but not its
 * memory: Python code, such as a later value's __array__, can resize it. So once a call has taken
 * all its arguments, it takes those pointers again. The usual values run no Python code, and a
 * call that has only such values is spared this.
 */
#ifndef RR_PYTHON_SETTLE_H
#define RR_PYTHON_SETTLE_H

#include "convert/leaf.h"

/* Grows whenever a conversion, in any thread, does what could run Python code. That includes making
 * a list, which can start the garbage collector. */
extern uint64_t python_runs;

INLINE void note_python_may_run(void)
{
    python_runs++;
}

/* Points `buf` at where its array's memory is now, or refuses an array that no longer fits. It runs
 * no Python code unless it fails. */
bool settle(const Node *leaf, rr_buf *buf, const Hold *hold);

/* Refuses a view whose memory has gone. A conversion calls it before it reads an array. */
bool check_view(const Node *leaf, PyArrayObject *array);

#endif
