/* Allocates the memory of arrays, and keeps what was freed in a cache.
 *
 * glibc's malloc gives large freed areas back to the kernel, so each batch would fault its pages in
 * again. For a batch of 32 stacked Atari frames that is 200 to 400 faults, which take several times
 * as long as the sampling.
 */
#include "convert/allocation.h"

#include <sys/mman.h>

enum {
    CACHE_COUNT = 64,
    CACHE_BYTES = 256 << 20,
    HUGE_PAGE = 2 << 20,
};

/* Oldest first. The GIL guards it. */
static struct {
    size_t count;
    size_t bytes;
    Allocation *allocations[CACHE_COUNT];
} cache;

static Allocation *uncache(size_t i)
{
    Allocation *found = cache.allocations[i];
    cache.bytes -= found->capacity; /* NOLINT(clang-analyzer-unix.Malloc) */
    for (cache.count--; i < cache.count; i++) {
        cache.allocations[i] = cache.allocations[i + 1];
    }
    return found;
}

/* Adds at most an eighth, so that reads of different lengths can use each other's allocations. */
static size_t round_capacity(size_t size)
{
    size_t step = (size_t)1 << (60 - __builtin_clzll(size | (size_t)8 * ARRAY_ALIGNMENT));
    return (size + step - 1) & ~(step - 1);
}

Allocation *allocation_new(size_t size)
{
    size_t capacity = round_capacity(size);
    for (size_t i = cache.count; i-- > 0;) {
        if (cache.allocations[i]->capacity == capacity) {
            return (Allocation *)PyObject_Init((PyObject *)uncache(i), &allocation_type);
        }
    }
    bool huge = capacity >= 2 * HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : ARRAY_ALIGNMENT,
                       sizeof(Allocation) + capacity) != 0) {
        PyErr_Format(error_class(RR_NO_SPACE), "no private memory for an array of %zu bytes", size);
        return NULL;
    }
    if (huge) {
        (void)madvise(memory, capacity, MADV_HUGEPAGE); /* as NumPy does; only a hint */
    }
    ((Allocation *)memory)->capacity = capacity;
    return (Allocation *)PyObject_Init(memory, &allocation_type);
}

static void allocation_dealloc(Allocation *self)
{
    if (self->capacity > CACHE_BYTES) {
        free(self);
        return;
    }
    while (cache.count == CACHE_COUNT || cache.bytes + self->capacity > CACHE_BYTES) {
        free(uncache(0));
    }
    cache.allocations[cache.count++] = self;
    cache.bytes += self->capacity;
}

/* NumPy asks for this before it makes an array writable again. */
static int allocation_buffer(Allocation *self, Py_buffer *view, int flags)
{
    return PyBuffer_FillInfo(view, (PyObject *)self, self->data, (Py_ssize_t)self->capacity, 0,
                             flags);
}

PyTypeObject allocation_type = {
    TYPE_SLOTS("_core.Allocation", Allocation, 0),
    .tp_doc = "The memory of one array.",
    .tp_dealloc = (destructor)allocation_dealloc,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = (getbufferproc)allocation_buffer},
};
