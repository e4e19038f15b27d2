/* Reads variable-length fields. The library copies all of a field's values into one buffer, the
 * field's room, and the arrays that the caller gets are views of that.
 *
 * A sampler's room is sized from what earlier calls brought. If it runs out, the call is made again
 * with more, and reads the same views by their ids. A follower's read would end early instead, so
 * it gets room for all that it could bring; the pages that it does not touch cost nothing.
 */
#include "readers/ragged_out.h"

enum {
    VALUE_ALIGNMENT = 64,
    LEAST_VALUE_ROOM = 256,
    MOST_KEPT_BYTES = 32 << 20,
};

static size_t value_count(const Node *leaf, size_t rows)
{
    return rows * (leaf->bytes / sizeof(rr_buf));
}

static double room_needed(const Node *leaf, const Output *output)
{
    double count = (double)output->rows * (double)value_count(leaf, 1);
    double bytes = count * (double)leaf->ragged->value_room;
    if (output->count) {
        const rr_create_opts *config = rr_table_opts(output->table);
        bytes = fmin(count * (double)config->block_bytes, (double)config->memory);
    }
    bytes += count * (double)(sizeof(rr_buf) + VALUE_ALIGNMENT);
    return output->least_room ? fmax(bytes, (double)*output->least_room) : bytes;
}

static PyObject *make_room(const Node *leaf, const Output *output, rr_buf *buf)
{
    Ragged *ragged = leaf->ragged;
    ragged->value_room = ragged->value_room ? ragged->value_room : LEAST_VALUE_ROOM;
    double needed = room_needed(leaf, output);
    if (needed > 0x1p60) {
        return PyErr_Format(error_class(RR_NO_SPACE), "%U: %zu values are too many", leaf->label,
                            output->rows);
    }
    Allocation *room = ragged->spare_room;
    ragged->spare_room = NULL;
    if (!room || (double)room->capacity < needed) {
        Py_XSETREF(room, allocation_new((size_t)needed));
    }
    *buf = room ? (rr_buf){room->data, room->capacity} : (rr_buf){0};
    return (PyObject *)room;
}

/* Returns a list with each field's room, or None. Sets `bytes` to about what the call will copy. */
static PyObject *make_rooms(const FieldTree *tree, const Output *output, double *bytes)
{
    *bytes = (double)output->rows * (double)tree->bytes;
    PyObject *rooms = PyList_New((Py_ssize_t)tree->leaf_count);
    for (size_t i = 0; rooms && i < tree->leaf_count; i++) {
        const Node *leaf = tree->leaves[i];
        PyObject *allocation =
            leaf->ragged ? make_room(leaf, output, &output->buffers->bufs[i]) : Py_NewRef(Py_None);
        if (!allocation) {
            Py_DECREF(rooms);
            return NULL;
        }
        PyList_SET_ITEM(rooms, i, allocation);
        if (leaf->ragged) {
            *bytes +=
                (double)value_count(leaf, output->rows) * (double)leaf->ragged->value_room / 2;
        }
    }
    return rooms;
}

/* The library does not say which room ran out. So the smallest allowances are raised first, which
 * keeps the others from growing far beyond what any field needs. */
static void raise_value_rooms(const FieldTree *tree)
{
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < tree->leaf_count; i++) {
        const Ragged *ragged = tree->leaves[i]->ragged;
        least = ragged && ragged->value_room < least ? ragged->value_room : least;
    }
    for (size_t i = 0; i < tree->leaf_count; i++) {
        Ragged *ragged = tree->leaves[i]->ragged;
        if (ragged && ragged->value_room < 4 * least) {
            ragged->value_room = 4 * least;
        }
    }
}

/* A writer evicted a view of a draw that had lacked room. Only draws with long values are lost in
 * this way, so losing them time and again would favour short values. Each loss therefore doubles
 * the smallest room for good, and a sampler loses only a few draws in its life. */
static void raise_least_room(const FieldTree *tree, const Output *output)
{
    size_t least = SIZE_MAX / 2;
    for (size_t i = 0; i < tree->leaf_count; i++) {
        size_t room = output->buffers->bufs[i].size;
        least = tree->leaves[i]->ragged && room < least ? room : least;
    }
    *output->least_room = 2 * least;
}

/* The allowance is a power of two that seldom changes, so that rooms keep their size and come
 * from the cache of allocations. */
static void revise_value_room(Ragged *ragged, size_t mean)
{
    while (ragged->value_room < mean + mean / 4) {
        ragged->value_room *= 2;
    }
    if (ragged->value_room > LEAST_VALUE_ROOM && ragged->value_room / 4 > mean) {
        ragged->value_room /= 2;
    }
}

typedef struct Unpacking {
    const Node *leaf;
    const rr_buf *next;
    const char *room;       /* what the rr_bufs point into */
    Allocation *allocation; /* the room, or a copy of it */
} Unpacking;

static PyObject *unpack_value(Unpacking *from)
{
    const Node *item = &from->leaf->ragged->item;
    rr_buf value = *from->next++;
    if (from->leaf->ragged->is_text) {
        /* Only a damaged table has bytes that are not UTF-8. */
        return PyUnicode_DecodeUTF8(value.data, (Py_ssize_t)value.size, "replace");
    }
    ptrdiff_t offset = value.size ? (char *)value.data - from->room : 0;
    return array_within(item, value.size / item->bytes, from->allocation, (size_t)offset);
}

/* A list of `length`, whose entries have the leaf's axes from `axis` on. */
static PyObject *unpack_list(Unpacking *from, npy_intp length, int axis)
{
    npy_intp extent = from->leaf->shape[axis];
    PyObject *list = PyList_New(length);
    for (npy_intp i = 0; list && i < length; i++) {
        PyObject *entry =
            extent == ANY_EXTENT ? unpack_value(from) : unpack_list(from, extent, axis + 1);
        if (!entry || PyList_SetItem(list, i, entry) < 0) {
            Py_CLEAR(list);
        }
    }
    return list;
}

/* Replaces what `list` holds with the first `rows` in the room. */
static bool unpack(const Node *leaf, Allocation *room, size_t rows, PyObject *list)
{
    const rr_buf *bufs = (const rr_buf *)room->data;
    size_t count = value_count(leaf, rows);
    size_t used = 0;
    if (count) {
        used = (size_t)((char *)bufs[count - 1].data - room->data) + bufs[count - 1].size;
        revise_value_room(leaf->ragged, (used - (size_t)((char *)bufs->data - room->data)) / count);
    }
    /* A few short values must not keep a large room alive. */
    bool copied = used < room->capacity / 8;
    Unpacking from = {leaf, bufs, room->data,
                      copied ? allocation_new(used) : (Allocation *)Py_NewRef(room)};
    if (from.allocation && copied) {
        memcpy(from.allocation->data, room->data, used);
    }
    PyObject *fresh = from.allocation ? unpack_list(&from, (npy_intp)rows, 0) : NULL;
    bool ok = fresh && PyList_SetSlice(list, 0, PY_SSIZE_T_MAX, fresh) == 0;
    if (copied && used <= MOST_KEPT_BYTES) {
        Py_XSETREF(leaf->ragged->spare_room, (Allocation *)Py_NewRef(room));
    }
    Py_XDECREF(fresh);
    Py_XDECREF(from.allocation);
    return ok;
}

static bool unpack_all(const FieldTree *tree, PyObject *rooms, const Output *output)
{
    size_t rows = output->count ? *output->count : output->rows;
    for (size_t i = 0; i < tree->leaf_count; i++) {
        if (tree->leaves[i]->ragged &&
            !unpack(tree->leaves[i], (Allocation *)PyList_GET_ITEM(rooms, i), rows,
                    output->buffers->holds[i].owner)) {
            return false;
        }
    }
    return true;
}

int run_with_rooms(Handle *handle, Attempt attempt, void *call, int64_t timeout_ns, Output output)
{
    const FieldTree *tree = output.tree;
    for (;; raise_value_rooms(tree)) {
        double bytes = 0;
        PyObject *rooms = make_rooms(tree, &output, &bytes);
        if (!rooms) {
            return RR_NO_SPACE;
        }
        int64_t start_ns = clock_ns();
        int status = run_reading(handle, attempt, call, timeout_ns, bytes >= LARGE_CALL_BYTES);
        /* A read that timed out is unpacked too, so that it keeps its rooms for the next. */
        bool has_rows = status == RR_OK || (status == RR_TIMEOUT && output.count);
        if (has_rows && !unpack_all(tree, rooms, &output)) {
            status = RR_NO_SPACE;
        }
        Py_DECREF(rooms);
        if (status == RR_EVICTED && output.least_room) {
            raise_least_room(tree, &output);
        } else if (status != RR_TOO_SMALL) {
            return status;
        }
        timeout_ns = time_left(timeout_ns, clock_ns() - start_ns);
    }
}
