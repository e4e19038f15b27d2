/* Each array has a block to itself, so keeping one array does not keep its whole batch.
 * Freed blocks wait in a small cache: malloc gives large ones back to the kernel, and faulting
 * their pages in again takes several times as long as filling them. */
#include "arrays.h"

#include "errors.h"

#include <sys/mman.h>

enum {
    ALIGNMENT = 64,
    CACHE_BLOCKS = 64,
    CACHE_BYTES = 256 << 20,
    HUGE_PAGE = 2 << 20,
};

typedef struct block {
    PyObject ob_base;
    size_t capacity;
    _Alignas(ALIGNMENT) char data[];
} block;

/* Oldest first. The GIL guards it. */
static struct {
    size_t count;
    size_t bytes;
    block *blocks[CACHE_BLOCKS];
} cache;

static block *uncache(size_t i)
{
    block *found = cache.blocks[i];
    cache.bytes -= found->capacity;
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

static block *block_new(size_t size)
{
    size_t capacity = round_capacity(size);
    for (size_t i = cache.count; i-- > 0;) {
        if (cache.blocks[i]->capacity == capacity) {
            return (block *)PyObject_Init((PyObject *)uncache(i), &block_type);
        }
    }
    bool huge = capacity >= 2 * HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : ALIGNMENT, sizeof(block) + capacity) != 0) {
        PyErr_Format(error_class(RR_NO_SPACE), "no private memory for an array of %zu bytes", size);
        return NULL;
    }
    if (huge) {
        (void)madvise(memory, capacity, MADV_HUGEPAGE); /* as NumPy does; only a hint */
    }
    ((block *)memory)->capacity = capacity;
    return (block *)PyObject_Init(memory, &block_type);
}

static void block_dealloc(block *self)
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
static int block_buffer(block *self, Py_buffer *view, int flags)
{
    return PyBuffer_FillInfo(view, (PyObject *)self, self->data, (Py_ssize_t)self->capacity, 0,
                             flags);
}

PyTypeObject block_type = {
    TYPE_HEAD,
    .tp_name = "replayring._core.Block",
    .tp_doc = "The memory of one array.",
    .tp_basicsize = sizeof(block),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = (destructor)block_dealloc,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = (getbufferproc)block_buffer},
};

/* Takes over the reference to `owner`. */
static PyObject *wrap(const node *leaf, const lead *lead, const npy_intp *strides, void *data,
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

PyObject *array_new(const node *leaf, const lead *lead)
{
    size_t size = 0;
    if (__builtin_mul_overflow(lead_count(lead), leaf->bytes, &size) || size > PY_SSIZE_T_MAX / 2) {
        return PyErr_Format(error_class(RR_NO_SPACE), "%U: %zu values of %zu bytes are too many",
                            leaf->label, lead_count(lead), leaf->bytes);
    }
    block *memory = block_new(size);
    return memory ? wrap(leaf, lead, NULL, memory->data, NPY_ARRAY_CARRAY, (PyObject *)memory)
                  : NULL;
}

PyObject *array_view(const node *leaf, const void *data, size_t rows, size_t stride,
                     PyObject *owner)
{
    npy_intp strides[RR_MAX_DIMS + 1] = {(npy_intp)stride};
    npy_intp bytes = (npy_intp)rr_dtype_size(leaf->dtype);
    for (int axis = leaf->ndim; axis > 0; axis--) {
        strides[axis] = bytes;
        bytes *= leaf->shape[axis - 1];
    }
    return wrap(leaf, &(lead){1, {(npy_intp)rows}}, strides, (void *)data, 0, Py_NewRef(owner));
}

void array_truncate(PyObject *array, size_t rows)
{
    PyArray_DIMS((PyArrayObject *)array)[0] = (npy_intp)rows;
    PyArray_UpdateFlags((PyArrayObject *)array, NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_F_CONTIGUOUS);
}
