/* Each array has a block to itself, so keeping one array does not keep its whole batch.
 * Freed blocks wait in a small cache: malloc gives large ones back to the kernel, and faulting
 * their pages in again takes several times as long as filling them. */
#include "convert/arrays.h"

#include <sys/mman.h>

enum {
    ALIGNMENT = 64,
    CACHE_BLOCKS = 64,
    CACHE_BYTES = 256 << 20,
    HUGE_PAGE = 2 << 20,
    MOST_RECYCLED_BYTES = 128 << 10,
};

typedef struct Block {
    PyObject ob_base;
    size_t capacity;
    _Alignas(ALIGNMENT) char data[];
} Block;

/* Oldest first. The GIL guards it. */
static struct {
    size_t count;
    size_t bytes;
    Block *blocks[CACHE_BLOCKS];
} cache;

static Block *uncache(size_t i)
{
    Block *found = cache.blocks[i];
    cache.bytes -= found->capacity; /* NOLINT(clang-analyzer-unix.Malloc) */
    for (cache.count--; i < cache.count; i++) {
        cache.blocks[i] = cache.blocks[i + 1];
    }
    return found;
}

/* At most an eighth more, so that reads of varying length share blocks. */
static size_t round_capacity(size_t size)
{
    size_t step = (size_t)1 << (60 - __builtin_clzll(size | (size_t)8 * ALIGNMENT));
    return (size + step - 1) & ~(step - 1);
}

static Block *block_new(size_t size)
{
    size_t capacity = round_capacity(size);
    for (size_t i = cache.count; i-- > 0;) {
        if (cache.blocks[i]->capacity == capacity) {
            return (Block *)PyObject_Init((PyObject *)uncache(i), &block_type);
        }
    }
    bool huge = capacity >= 2 * HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : ALIGNMENT, sizeof(Block) + capacity) != 0) {
        PyErr_Format(error_class(RR_NO_SPACE), "no private memory for an array of %zu bytes", size);
        return NULL;
    }
    if (huge) {
        (void)madvise(memory, capacity, MADV_HUGEPAGE); /* as NumPy does; only a hint */
    }
    ((Block *)memory)->capacity = capacity;
    return (Block *)PyObject_Init(memory, &block_type);
}

static void block_dealloc(Block *self)
{
    if (self->capacity > CACHE_BYTES) {
        free(self);
        return;
    }
    while (cache.count == CACHE_BLOCKS || cache.bytes + self->capacity > CACHE_BYTES) {
        free(uncache(0));
    }
    cache.blocks[cache.count++] = self;
    cache.bytes += self->capacity;
}

/* NumPy asks for this before it makes an array writable again. */
static int block_buffer(Block *self, Py_buffer *view, int flags)
{
    return PyBuffer_FillInfo(view, (PyObject *)self, self->data, (Py_ssize_t)self->capacity, 0,
                             flags);
}

PyTypeObject block_type = {
    TYPE_SLOTS("_core.Block", Block, 0),
    .tp_doc = "The memory of one array.",
    .tp_dealloc = (destructor)block_dealloc,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = (getbufferproc)block_buffer},
};

/* Takes over the reference to `owner`. */
static PyObject *wrap(const Node *leaf, const Lead *lead, const npy_intp *strides, void *data,
                      int flags, PyObject *owner)
{
    npy_intp extents[RR_MAX_DIMS + 2];
    memcpy(extents, lead->extents, sizeof lead->extents);
    memcpy(extents + lead->ndim, leaf->shape, sizeof leaf->shape);
    Py_INCREF(leaf->descr);
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, leaf->descr, lead->ndim + leaf->ndim,
                                           extents, strides, data, flags, NULL);
    if (!array) {
        Py_DECREF(owner);
    } else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0) {
        Py_CLEAR(array);
    }
    return array;
}

PyObject *array_new(const Node *leaf, const Lead *lead)
{
    size_t size = 0;
    if (__builtin_mul_overflow(lead_count(lead), leaf->bytes, &size) || size > PY_SSIZE_T_MAX / 2) {
        return PyErr_Format(error_class(RR_NO_SPACE), "%U: %zu values of %zu bytes are too many",
                            leaf->label, lead_count(lead), leaf->bytes);
    }
    Block *memory = block_new(size);
    return memory ? wrap(leaf, lead, NULL, memory->data, NPY_ARRAY_CARRAY, (PyObject *)memory)
                  : NULL;
}

/* Its last user may have changed its shape, dtype or flags, or kept its base or a weak reference.
 */
INLINE bool is_as_new(PyObject *object, const Node *leaf, size_t rows)
{
    if (!object || Py_REFCNT(object) != 1) {
        return false;
    }
    PyArrayObject *array = (PyArrayObject *)object;
    PyObject *base = PyArray_BASE(array);
    return base && Py_IS_TYPE(base, &block_type) && Py_REFCNT(base) == 1 &&
           !((PyArrayObject_fields *)array)->weakreflist && PyArray_DESCR(array) == leaf->descr &&
           PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY) &&
           has_shape(array, leaf, &(Lead){1, {(npy_intp)rows}});
}

PyObject *array_recycled(const Node *leaf, size_t rows, Recent *recent)
{
    for (size_t i = 0; i < 2; i++) {
        if (is_as_new(recent->arrays[i], leaf, rows)) {
            return Py_NewRef(recent->arrays[i]);
        }
    }
    PyObject *array = array_of_rows(leaf, rows);
    if (array && rows * leaf->bytes <= MOST_RECYCLED_BYTES) {
        PyObject *oldest = recent->arrays[1];
        *recent = (Recent){{Py_NewRef(array), recent->arrays[0]}};
        Py_XDECREF(oldest);
    }
    return array;
}

void recent_clear(Recent *recent)
{
    Py_CLEAR(recent->arrays[0]);
    Py_CLEAR(recent->arrays[1]);
}

PyObject *memory_new(size_t size)
{
    return (PyObject *)block_new(size);
}

rr_buf memory_of(PyObject *memory)
{
    return (rr_buf){((Block *)memory)->data, ((Block *)memory)->capacity};
}

PyObject *array_within(const Node *leaf, size_t rows, PyObject *memory, size_t offset)
{
    return wrap(leaf, &(Lead){1, {(npy_intp)rows}}, NULL, ((Block *)memory)->data + offset,
                NPY_ARRAY_CARRAY, Py_NewRef(memory));
}

PyObject *array_view(const Node *leaf, const void *data, size_t rows, size_t stride,
                     PyObject *owner)
{
    npy_intp strides[RR_MAX_DIMS + 1] = {(npy_intp)stride};
    npy_intp bytes = (npy_intp)rr_dtype_size(leaf->dtype);
    for (int axis = leaf->ndim; axis > 0; axis--) {
        strides[axis] = bytes;
        bytes *= leaf->shape[axis - 1];
    }
    return wrap(leaf, &(Lead){1, {(npy_intp)rows}}, strides, (void *)data, 0, Py_NewRef(owner));
}

void array_truncate(const Node *leaf, PyObject **array, size_t rows)
{
    PyArrayObject *whole = (PyArrayObject *)*array;
    /* A few rows must not keep a large block alive. */
    if (rows < (size_t)PyArray_DIM(whole, 0) / 4) {
        PyObject *copy = array_of_rows(leaf, rows);
        if (copy) {
            memcpy(array_data(copy), PyArray_DATA(whole), rows * leaf->bytes);
            Py_SETREF(*array, copy);
            return;
        }
        PyErr_Clear();
    }
    PyArray_DIMS(whole)[0] = (npy_intp)rows;
    PyArray_UpdateFlags(whole, NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_F_CONTIGUOUS);
}
