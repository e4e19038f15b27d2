/* What tables, writers, samplers and followers share: closing, and taking turns.
 *
 * The library wants one thread at a time on a writer, sampler or follower, but the GIL is let go
 * in waits, in large copies and in any Python code that a conversion runs. So each call takes the
 * handle's turn. The GIL guards the turn, which makes taking a free one a plain store.
 * A table needs no turns; a call borrows it, so that another thread may close it meanwhile.
 */
#ifndef RR_PYTHON_HANDLE_H
#define RR_PYTHON_HANDLE_H

#include "errors.h"
#include "values.h"

#include <pthread.h>
#include <time.h>

typedef struct HandleKind {
    const char *noun;
    void (*close)(void *object);
    const rr_field *(*fields)(const void *object, size_t *count); /* NULL: the table's */
} HandleKind;

typedef struct Handle {
    PyObject ob_base;
    void *object;       /* the library's handle; NULL once it is released */
    uintptr_t holder;   /* the thread whose turn it is, or 0 */
    struct Turn *queue; /* the threads that wait for theirs, oldest first */
    bool closed;        /* the release follows as soon as the holder leaves */
    bool waiting;       /* the holder is in a long wait, and not just copying */
    Values values;      /* for the holder's use */
    Layout layout;
    PyObject *names; /* the list of the layout's outermost keys, for repr() */
    rr_table *table; /* a reference of its own, released with `object` */
    const HandleKind *kind;
    pid_t pid;
    struct Batch *batches; /* those that may yet ask the table about their ids */
    PyObject *weak_references;
} Handle;

extern PyTypeObject handle_type;

#define HANDLE_SLOTS(name, Object, flags) TYPE_SLOTS(name, Object, flags), .tp_base = &handle_type

/* Takes over `object` and `table`, also if it fails. */
Handle *handle_new(PyTypeObject *type, const HandleKind *kind, void *object, rr_table *table);
void handle_dealloc(Handle *self);

/* Takes over `self`, and gives it back if all went well. */
INLINE PyObject *handle_if(Handle *self, bool ok)
{
    if (!ok) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

/* Sets up `layout` and `values` from the handle's fields. */
bool handle_lay_out(Handle *self);

COLD bool raise_closed(const Handle *self);

INLINE bool is_open(const Handle *self)
{
    return !self->closed || raise_closed(self);
}

/* A reference to the table, for rr_close(). */
rr_table *handle_borrow_table(Handle *self);

/* `<replayring.Writer of 'demo': DETAILS>`, with PyUnicode_FromFormat()'s format. */
PyObject *handle_repr(Handle *self, const char *format, ...);

INLINE int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * RR_SECOND + now.tv_nsec;
}

INLINE int64_t time_left(int64_t timeout_ns, int64_t spent_ns)
{
    if (timeout_ns == RR_FOREVER) {
        return RR_FOREVER;
    }
    return spent_ns < timeout_ns ? timeout_ns - spent_ns : 0;
}

bool wait_for_turn(Handle *self, int64_t *timeout_ns);
void pass_turn(Handle *self);

/* Takes the turn; any time that this takes comes off `timeout_ns`. */
INLINE bool handle_enter(Handle *self, int64_t *timeout_ns)
{
    if (UNLIKELY(self->holder || self->closed)) {
        return wait_for_turn(self, timeout_ns);
    }
    self->holder = (uintptr_t)pthread_self();
    return true;
}

/* Takes the turn, for a call that has no timeout. */
INLINE bool handle_enter_patiently(Handle *self)
{
    return handle_enter(self, &(int64_t){RR_FOREVER});
}

/* Reads a number from the library's handle, in a turn of its own. */
PyObject *handle_ask(Handle *self, uint64_t (*read)(const void *object));

/* Releases `values`, and gives up the turn. */
INLINE void handle_leave(Handle *self)
{
    values_release(&self->values);
    self->holder = 0;
    if (UNLIKELY(self->queue || self->closed)) {
        pass_turn(self);
    }
}

#endif
