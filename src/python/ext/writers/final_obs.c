/* Takes the last observations of the episodes that a vector step ends.
 *
 * They come either batched like `next_obs`, or as an entry for each stream. The library sees only
 * the first form, which may hold placeholders, and so can only warn if it does not suit the mode.
 * Entries say more: an environment gives one only where it has already reset. So they are checked
 * here, against the mode and against the flags.
 */
#include "support/warnings.h"
#include "writers/step.h"

/* ---- One stream's entry --------------------------------------------------------------------- */

static bool take_entry(Writer *writer, PyObject *entry)
{
    return buffers_take(&writer->final_entry, writer->obs, entry, &(LeadingAxes){0}) &&
           buffers_settle(&writer->final_entry, &writer->handle.tree);
}

static bool is_same(rr_buf a, rr_buf b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Sets `differs` to whether the entry is another observation than the stream's `next_obs`. */
static bool compare_entry(Writer *writer, PyObject *entry, size_t stream, bool *differs)
{
    const FieldTree *tree = &writer->handle.tree;
    bool ok = take_entry(writer, entry) && buffers_settle(&writer->handle.buffers, tree);
    *differs = false;
    for (size_t i = 0; ok && !*differs && i < writer->final_entry.count; i++) {
        rr_buf last = writer->final_entry.bufs[i];
        rr_buf next = {(char *)writer->handle.buffers.bufs[i].data + stream * last.size, last.size};
        *differs = tree->leaves[i]->ragged ? !is_same(*(rr_buf *)last.data, *(rr_buf *)next.data)
                                           : !is_same(last, next);
    }
    buffers_release(&writer->final_entry);
    return ok;
}

static bool copy_entry(Writer *writer, PyObject *entry, size_t stream)
{
    if (entry == Py_None) {
        return refuse("final_obs: entry %zu is None, but its episode ended", stream);
    }
    bool ok = take_entry(writer, entry);
    for (size_t i = 0; ok && i < writer->final_entry.count; i++) {
        const rr_buf *from = &writer->final_entry.bufs[i];
        memcpy((char *)writer->other_obs.bufs[i].data + stream * from->size, from->data,
               from->size);
        if (writer->handle.tree.leaves[i]->ragged) {
            Hold *hold = &writer->other_obs.holds[i];
            ragged_holds(&writer->other_obs.bufs[i])[stream].owner = ragged_holds(from)->owner;
            hold->ragged_bytes += writer->final_entry.holds[i].ragged_bytes;
            ok = PyList_Append(hold->owner, writer->final_entry.holds[i].owner) == 0;
        }
    }
    buffers_release(&writer->final_entry);
    return ok;
}

/* For an episode that ends, in a mode where `next_obs` is its last observation. */
static bool check_against_mode(Writer *writer, PyObject *entry, size_t stream)
{
    bool differs = false;
    return entry == Py_None ||
           (compare_entry(writer, entry, stream, &differs) &&
            (!differs ||
             refuse("final_obs: entry %zu differs from `next_obs`, so the environment has reset in "
                    "the step that ended its episode; open the writer with "
                    "autoreset=\"same_step\", not \"%s\"",
                    stream,
                    writer->autoreset == RR_AUTORESET_DISABLED ? "disabled" : "next_step")));
}

/* For an episode that goes on. The entry may be a placeholder, so it need not be an observation. */
static bool check_against_flags(Writer *writer, PyObject *entry, size_t stream)
{
    bool differs = false;
    if (!compare_entry(writer, entry, stream, &differs)) {
        return forget_conversion_error();
    }
    writer->warned_of_flags =
        differs &&
        give_warning("final_obs: entry %zu is an observation, but its episode is neither "
                     "terminated nor truncated; if the environment has reset there, "
                     "pass both of its flags, or the reset is stored as a step",
                     stream);
    return !differs || writer->warned_of_flags;
}

/* ---- All the entries ------------------------------------------------------------------------ */

static bool allocate_final_obs(Writer *writer, size_t streams)
{
    Buffers *buffers = &writer->other_obs;
    bool ok = buffers_allocate(buffers, &writer->handle.tree, streams);
    for (size_t i = 0; ok && i < buffers->count; i++) {
        if (writer->handle.tree.leaves[i]->ragged) {
            Py_CLEAR(buffers->holds[i].owner);
            ok = ragged_empty(streams, &buffers->bufs[i], &buffers->holds[i]);
        }
    }
    return ok;
}

static bool has_none(PyObject *tuple)
{
    Py_ssize_t i = 0;
    while (i < PyTuple_GET_SIZE(tuple) && PyTuple_GET_ITEM(tuple, i) != Py_None) {
        i++;
    }
    return i < PyTuple_GET_SIZE(tuple);
}

static bool is_array_of_objects(PyObject *value)
{
    return PyArray_Check(value) && PyArray_ISOBJECT((PyArrayObject *)value);
}

static bool take_entries(StepCall *call, PyObject *sequence)
{
    Writer *writer = call->write.writer;
    size_t streams = entry_count(&call->write.leading);
    note_python_may_run();
    PyObject *entries = PySequence_Tuple(sequence);
    bool ok = entries && ((size_t)PyTuple_GET_SIZE(entries) == streams ||
                          refuse("final_obs: expected %zu entries, one per stream, got %zd",
                                 streams, PyTuple_GET_SIZE(entries)));
    call->has_final_obs = writer->autoreset == RR_AUTORESET_SAME_STEP;
    ok = ok && (!call->has_final_obs || allocate_final_obs(writer, streams));
    /* In these, None stands for no observation. Any other list may have zeros in its place. */
    bool is_sparse = ok && (is_array_of_objects(sequence) || has_none(entries));
    for (size_t i = 0; ok && i < streams; i++) {
        PyObject *entry = PyTuple_GET_ITEM(entries, i);
        if (!settle_flags(call)) {
            ok = false;
        } else if (flag_at(&call->terminated, i) || flag_at(&call->truncated, i)) {
            ok = (call->has_final_obs ? copy_entry : check_against_mode)(writer, entry, i);
        } else if (is_sparse && entry != Py_None && !writer->warned_of_flags) {
            ok = check_against_flags(writer, entry, i);
        }
    }
    Py_XDECREF(entries);
    return ok;
}

/* A masked array has entries too, so that those of the episodes that go on may be masked. */
static bool is_by_entry(PyObject *final_obs)
{
    if (!PyArray_Check(final_obs)) {
        return PyList_Check(final_obs) || (PyTuple_Check(final_obs) && has_none(final_obs));
    }
    return PyArray_NDIM((PyArrayObject *)final_obs) > 0 &&
           (is_array_of_objects(final_obs) ||
            (!PyArray_CheckExact(final_obs) && PyObject_HasAttrString(final_obs, "mask")));
}

bool take_final_obs(StepCall *call, PyObject *final_obs)
{
    Writer *writer = call->write.writer;
    if (writer->autoreset == RR_AUTORESET_UNSET) {
        return true; /* the library refuses the step */
    }
    if (is_by_entry(final_obs)) {
        return take_entries(call, final_obs);
    }
    call->has_final_obs = true;
    return buffers_take(&writer->other_obs, writer->obs, final_obs, &call->write.leading) ||
           add_to_refusal(" (in `final_obs`)");
}
