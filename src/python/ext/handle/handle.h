/* What the objects of tables, writers, samplers and followers share, and how they live and end. */
#ifndef RR_PYTHON_HANDLE_H
#define RR_PYTHON_HANDLE_H

#include "convert/batch.h"
#include "convert/buffers.h"
#include "support/options.h"

/* What differs between tables, writers, samplers and followers. */
typedef struct HandleKind {
    const char *noun;
    void (*close)(void *object);
    const rr_field *(*fields)(const void *object, size_t *count); /* NULL: the table's */
    /* For handle_open(). `open` calls the library, and runs without the GIL. */
    const Option *options;
    int (*open)(rr_table *table, const void *opts, void **object);
} HandleKind;

/* Where the call that holds a handle's lock is. The last two are of a call that has waited long. */
typedef enum Phase {
    PHASE_PYTHON,  /* outside the library, or in a poll; also when there is no call */
    PHASE_RUNNING, /* in the library, without the GIL */
    PHASE_WAITING, /* the same, after its first pause */
    PHASE_PAUSED,  /* in the wait hook, which it cannot leave without the GIL */
} Phase;

typedef struct Handle {
    PyObject ob_base;
    void *object;         /* the library's handle; NULL once it is released */
    uintptr_t locked_by;  /* the thread that holds the lock, or 0: see lock.h */
    struct Waiter *queue; /* the threads that wait for the lock, oldest first */
    bool closed;          /* the release follows as soon as the lock is free */
    bool on_disk;         /* so any read, and the release, may take long */
    _Atomic Phase phase;  /* the one member that changes without the GIL */
    Buffers buffers;      /* for the call that holds the lock */
    FieldTree tree;
    PyObject *names;    /* the list of the tree's outermost keys, for repr() */
    PyObject *narrowed; /* of a table: the tree for the `fields` that latest() was last given */
    rr_table *table;    /* a reference of its own, released with `object` */
    const HandleKind *kind;
    pid_t pid;      /* of the process that opened it, to notice a fork */
    Batch *batches; /* the batches that borrow `table`: see batch.h */
    PyObject *weak_references;
} Handle;

extern PyTypeObject handle_type;

#define HANDLE_SLOTS(name, Object, flags) TYPE_SLOTS(name, Object, flags), .tp_base = &handle_type

/* Takes over `object` and `table`, also if it fails. */
Handle *handle_new(PyTypeObject *type, const HandleKind *kind, void *object, rr_table *table);
void handle_dealloc(Handle *self);

/* Opens a writer, sampler or follower on `table`, after reading the dict `options` into `opts`.
 * `timeout_ns` points into `opts`, or is NULL for a call that never waits. In open.c. */
Handle *handle_open(PyTypeObject *type, const HandleKind *kind, Handle *table, PyObject *options,
                    void *opts, const int64_t *timeout_ns);

/* Returns `self` if `ok`. Otherwise it drops the reference, and returns NULL. */
INLINE PyObject *handle_or_null(Handle *self, bool ok)
{
    if (!ok) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

/* Closes the library's handle, unless that was done. No call on it may be under way. */
void handle_release(Handle *self);

/* The fields that the handle takes or returns. They last until it is released. */
const rr_field *handle_c_fields(const Handle *self, size_t *count);

/* Sets up `tree` and `buffers` from the handle's fields. */
bool handle_init_tree(Handle *self);

COLD bool raise_closed(const Handle *self);

INLINE bool is_open(const Handle *self)
{
    return !self->closed || raise_closed(self);
}

/* A new reference to the table, which the caller ends with rr_close(). */
rr_table *handle_borrow_table(Handle *self);

/* `<replayring.Writer of 'demo': DETAILS>`, with PyUnicode_FromFormat()'s format. */
PyObject *handle_repr(Handle *self, const char *format, ...);

#endif
