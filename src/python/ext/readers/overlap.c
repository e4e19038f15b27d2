/* Compares the memory of the caller's output arrays. */
#include "readers/overlap.h"

typedef struct Range {
    uintptr_t start, end;
} Range;

/* A list stands for itself, so only the same list overlaps it. */
INLINE Range field_range(const FieldTree *tree, const Buffers *out, size_t field)
{
    if (UNLIKELY(tree->ragged) && tree->leaves[field]->ragged) {
        uintptr_t list = (uintptr_t)out->holds[field].owner;
        return (Range){list, list + 1};
    }
    uintptr_t start = (uintptr_t)out->bufs[field].data;
    return (Range){start, start + out->bufs[field].size};
}

INLINE bool overlap(Range a, Range b)
{
    return (a.start > b.start ? a.start : b.start) < (a.end < b.end ? a.end : b.end);
}

/* Compares `range`, which is that of `leaf`, with the first `count` fields. */
INLINE bool is_apart(const FieldTree *tree, const Buffers *out, size_t count, const Node *leaf,
                     Range range)
{
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(overlap(range, field_range(tree, out, i)))) {
            return refuse("out: %U and %U share memory, so one would overwrite the other; give "
                          "each its own %s",
                          tree->leaves[i]->label, leaf->label, leaf->ragged ? "list" : "array");
        }
    }
    return true;
}

bool fields_are_apart(const FieldTree *tree, const Buffers *out)
{
    /* Arrays that were made one after another often lie so, and then need no comparing in pairs. */
    Range so_far = {UINTPTR_MAX, 0};
    for (size_t i = 0; i < out->count; i++) {
        Range range = field_range(tree, out, i);
        if (overlap(range, so_far) && !is_apart(tree, out, i, tree->leaves[i], range)) {
            return false;
        }
        so_far.start = range.start < so_far.start ? range.start : so_far.start;
        so_far.end = range.end > so_far.end ? range.end : so_far.end;
    }
    return true;
}

bool is_apart_from_fields(const FieldTree *tree, const Buffers *out, const Node *leaf,
                          PyObject *array)
{
    if (!array) {
        return true;
    }
    uintptr_t start = (uintptr_t)array_data(array);
    size_t bytes = (size_t)PyArray_DIM((PyArrayObject *)array, 0) * leaf->bytes;
    return is_apart(tree, out, out->count, leaf, (Range){start, start + bytes});
}
