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

typedef struct handle_kind {
    const char *noun;
    void (*close)(void *object);
    const rr_field *(*fields)(const void *object, size_t *count);
} handle_kind;

typedef struct handle {
    PyObject ob_base;
    void *object;       /* the library's handle; NULL once it is released */
    uintptr_t holder;   /* the thread whose turn it is, or 0 */
    struct turn *queue; /* the threads that wait for theirs, oldest first */
    bool closed;        /* the release follows as soon as the holder leaves */
    bool waiting;       /* the holder is in a long wait, and not just copying */
    values values;      /* for the holder's use */
    layout layout;
    rr_table *table; /* a reference of its own, released with `object` */
    const handle_kind *kind;
    pid_t pid;
    struct batch *batches; /* those that may yet ask the table about their ids */
    PyObject *weak_references;
} handle;

extern PyTypeObject handle_type;

/* Takes over `object` and `table`, also if it fails. */
handle *handle_new(PyTypeObject *type, const handle_kind *kind, void *object, rr_table *table);
void handle_dealloc(handle *self);

/* Sets up `layout` and `values` from the handle's fields. */
bool handle_lay_out(handle *self);

COLD bool raise_closed(const handle *self);

/* A reference to the table, for rr_close(). */
rr_table *handle_borrow_table(handle *self);

/* `<replayring.Writer of 'demo': DETAILS>`, with PyUnicode_FromFormat()'s format. */
PyObject *handle_repr(handle *self, const char *format, ...);

/* The fields as nested dicts of replayring.Field. */
PyObject *describe_fields(const rr_field *fields, size_t count);

bool wait_for_turn(handle *self, int64_t *timeout_ns);
void pass_turn(handle *self);

/* Takes the turn; any time that this takes comes off `timeout_ns`. */
INLINE bool handle_enter(handle *self, int64_t *timeout_ns)
{
    if (UNLIKELY(self->holder || self->closed)) {
        return wait_for_turn(self, timeout_ns);
    }
    self->holder = (uintptr_t)pthread_self();
    return true;
}

/* Releases `values`, and gives up the turn. */
INLINE void handle_leave(handle *self)
{
    values_release(&self->values);
    self->holder = 0;
    if (UNLIKELY(self->queue || self->closed)) {
        pass_turn(self);
    }
}

#endif
