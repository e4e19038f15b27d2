/* The library copies a field's values into a room, and the arrays are views of that.
 *
 * A room is sized from what earlier calls brought. If it runs out, the call is made again with
 * more, and a sampler then draws the same views. A read would end short instead, so it gets room
 * for all that it could bring; the pages that it does not touch cost nothing.
 */
#include "readers/ragged_out.h"

enum {
    VALUE_ALIGNMENT = 64,
    LEAST_GUESS = 256,
    MOST_KEPT_BYTES = 32 << 20,
};

static size_t value_count(const Node *leaf, size_t rows)
{
    return rows * (leaf->bytes / sizeof(rr_buf));
}

static double room_needed(const Node *leaf, const Output *output)
{
    double values = (double)output->rows * (double)value_count(leaf, 1);
    double bytes = values * (double)leaf->ragged->guess;
    if (output->count) {
        const rr_create_opts *made = rr_table_opts(output->table);
        bytes = fmin(values * (double)made->block_bytes, (double)made->memory);
    }
    return bytes + values * (double)(sizeof(rr_buf) + VALUE_ALIGNMENT);
}

static PyObject *make_room(const Node *leaf, const Output *output, rr_buf *room)
{
    Ragged *ragged = leaf->ragged;
    ragged->guess = ragged->guess ? ragged->guess : LEAST_GUESS;
    double needed = room_needed(leaf, output);
    if (needed > 0x1p60) {
        return PyErr_Format(error_class(RR_NO_SPACE), "%U: %zu values are too many", leaf->label,
                            output->rows);
    }
    PyObject *memory = ragged->spare;
    ragged->spare = NULL;
    if (!memory || (double)memory_of(memory).size < needed) {
        Py_XSETREF(memory, memory_new((size_t)needed));
    }
    *room = memory ? memory_of(memory) : (rr_buf){0};
    return memory;
}

/* Gives a list with the memory of each field's room. `bytes` is about what the call will copy. */
static PyObject *make_rooms(const Layout *layout, const Output *output, double *bytes)
{
    *bytes = (double)output->rows * (double)layout->bytes;
    PyObject *rooms = PyList_New((Py_ssize_t)layout->leaf_count);
    for (size_t i = 0; rooms && i < layout->leaf_count; i++) {
        const Node *leaf = layout->leaves[i];
        PyObject *memory =
            leaf->ragged ? make_room(leaf, output, &output->values->bufs[i]) : Py_NewRef(Py_None);
        if (!memory) {
            Py_DECREF(rooms);
            return NULL;
        }
        PyList_SET_ITEM(rooms, i, memory);
        if (leaf->ragged) {
            *bytes += (double)value_count(leaf, output->rows) * (double)leaf->ragged->guess / 2;
        }
    }
    return rooms;
}

/* There is no telling which room ran out. Raising the smallest guesses first keeps the others from
 * growing far beyond what any field needs. */
static void raise_guesses(const Layout *layout)
{
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < layout->leaf_count; i++) {
        const Ragged *ragged = layout->leaves[i]->ragged;
        least = ragged && ragged->guess < least ? ragged->guess : least;
    }
    for (size_t i = 0; i < layout->leaf_count; i++) {
        Ragged *ragged = layout->leaves[i]->ragged;
        if (ragged && ragged->guess < 4 * least) {
            ragged->guess = 4 * least;
        }
    }
}

/* A power of two that seldom changes, so that rooms come from the cache of freed memory. */
static void revise_guess(Ragged *ragged, size_t mean)
{
    while (ragged->guess < mean + mean / 4) {
        ragged->guess *= 2;
    }
    if (ragged->guess > LEAST_GUESS && ragged->guess / 4 > mean) {
        ragged->guess /= 2;
    }
}

typedef struct Unpacking {
    const Node *leaf;
    const rr_buf *next;
    const char *room; /* what the rr_bufs point into */
    PyObject *memory; /* the room, or a copy of it */
} Unpacking;

static PyObject *unpack_value(Unpacking *from)
{
    const Node *item = &from->leaf->ragged->item;
    rr_buf value = *from->next++;
    ptrdiff_t offset = value.size ? (char *)value.data - from->room : 0;
    return array_within(item, value.size / item->bytes, from->memory, (size_t)offset);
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
static bool unpack(const Node *leaf, PyObject *memory, size_t rows, PyObject *list)
{
    rr_buf room = memory_of(memory);
    const rr_buf *values = room.data;
    size_t count = value_count(leaf, rows);
    size_t used = 0;
    if (count) {
        used =
            (size_t)((char *)values[count - 1].data - (char *)room.data) + values[count - 1].size;
        revise_guess(leaf->ragged,
                     (used - (size_t)((char *)values->data - (char *)room.data)) / count);
    }
    /* A few short values must not keep a large room alive. */
    bool copied = used < room.size / 8;
    Unpacking from = {leaf, values, room.data, copied ? memory_new(used) : Py_NewRef(memory)};
    if (from.memory && copied) {
        memcpy(memory_of(from.memory).data, room.data, used);
    }
    PyObject *fresh = from.memory ? unpack_list(&from, (npy_intp)rows, 0) : NULL;
    bool ok = fresh && PyList_SetSlice(list, 0, PY_SSIZE_T_MAX, fresh) == 0;
    if (copied && used <= MOST_KEPT_BYTES) {
        Py_XSETREF(leaf->ragged->spare, Py_NewRef(memory));
    }
    Py_XDECREF(fresh);
    Py_XDECREF(from.memory);
    return ok;
}

static bool unpack_all(const Layout *layout, PyObject *rooms, const Output *output)
{
    size_t rows = output->count ? *output->count : output->rows;
    for (size_t i = 0; i < layout->leaf_count; i++) {
        if (layout->leaves[i]->ragged && !unpack(layout->leaves[i], PyList_GET_ITEM(rooms, i), rows,
                                                 output->values->holds[i].owner)) {
            return false;
        }
    }
    return true;
}

int run_with_rooms(Handle *owner, Attempt attempt, void *call, int64_t timeout_ns, Output output)
{
    const Layout *layout = &owner->layout;
    for (;; raise_guesses(layout)) {
        double bytes = 0;
        PyObject *rooms = make_rooms(layout, &output, &bytes);
        if (!rooms) {
            return RR_NO_SPACE;
        }
        int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        int status = run(owner, attempt, call, timeout_ns, bytes >= LARGE_CALL_BYTES);
        /* A read that timed out keeps its rooms for the next. */
        bool has_rows = status == RR_OK || (status == RR_TIMEOUT && output.count);
        if (has_rows && !unpack_all(layout, rooms, &output)) {
            status = RR_NO_SPACE;
        }
        Py_DECREF(rooms);
        if (status != RR_TOO_SMALL) {
            return status;
        }
        timeout_ns = time_left(timeout_ns, clock_ns(CLOCK_MONOTONIC) - start_ns);
    }
}
