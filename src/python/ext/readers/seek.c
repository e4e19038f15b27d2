/* Follower.seek() and Follower.state, which move a follower. */
#include "handle/wait.h"
#include "readers/follower.h"

typedef struct MoveCall {
    rr_follower *follower;
    uint64_t number; /* an id, or a count */
    const char *field;
    rr_buf bytes;
} MoveCall;

static int attempt_seek_id(void *context, int64_t Py_UNUSED(timeout_ns))
{
    const MoveCall *call = context;
    return rr_seek(call->follower, (int64_t)call->number);
}

static int attempt_seek_newest(void *context, int64_t Py_UNUSED(timeout_ns))
{
    const MoveCall *call = context;
    return rr_seek_newest(call->follower, call->number);
}

static int attempt_seek_value(void *context, int64_t Py_UNUSED(timeout_ns))
{
    const MoveCall *call = context;
    return rr_seek_value(call->follower, call->field, call->bytes);
}

static int attempt_set_state(void *context, int64_t Py_UNUSED(timeout_ns))
{
    const MoveCall *call = context;
    return rr_follower_set_state(call->follower, call->bytes);
}

static bool move(Follower *self, Attempt attempt, MoveCall *call)
{
    if (!handle_lock_no_timeout(&self->handle)) {
        return false;
    }
    call->follower = self->handle.object;
    bool ok = succeeded(run_reading(&self->handle, attempt, call, 0, false));
    self->lost = rr_follower_lost(call->follower);
    handle_unlock(&self->handle);
    return ok;
}

static bool seek_id(Follower *self, PyObject *id)
{
    rr_buf buf = {0};
    Hold hold = {0};
    bool ok = take_indices(&builtin_leaves.ids, id, &(LeadingAxes){0}, &buf, &hold);
    MoveCall call = {.number = ok ? *(const uint64_t *)buf.data : 0};
    Py_XDECREF(hold.owner);
    return ok && move(self, attempt_seek_id, &call);
}

/* The dtype's name, or NULL if the table has no such field. The library then says so. */
static const char *dtype_of(const rr_table *table, const char *field)
{
    size_t count = 0;
    const rr_field *fields = rr_table_fields(table, &count);
    int index = rr_field_index(fields, count, field);
    return index < 0 ? NULL : rr_dtype_name(fields[index].dtype);
}

static bool seek_value(Follower *self, PyObject *field, PyObject *at_least)
{
    MoveCall call = {0};
    PyObject *name = call_package("replayring._following", "field_name", field);
    bool ok = name && to_text(name, "field", &call.field) && is_open(&self->handle);
    const char *dtype = ok ? dtype_of(self->handle.table, call.field) : NULL;
    PyObject *threshold = ok ? package_attribute("replayring._following", "threshold") : NULL;
    PyObject *value =
        threshold ? PyObject_CallFunction(threshold, "Os", at_least, dtype ? dtype : "int64")
                  : NULL;
    char *bytes = NULL;
    Py_ssize_t size = 0;
    ok = value && PyBytes_AsStringAndSize(value, &bytes, &size) == 0;
    call.bytes = (rr_buf){bytes, (size_t)size};
    ok = ok && move(self, attempt_seek_value, &call);
    Py_XDECREF(value);
    Py_XDECREF(threshold);
    Py_XDECREF(name);
    return ok;
}

PyObject *follower_seek(Follower *self, FAST_PARAMETERS)
{
    static Signature signature = {"seek", 0, 1, .names = {"id", "newest", "field", "at_least"}};
    PyObject *bound[4] = {0};
    if (!bind_arguments(&signature, FAST_ARGUMENTS, bound)) {
        return NULL;
    }
    MoveCall call = {0};
    bool ok;
    if (is_given(bound[0]) + is_given(bound[1]) + is_given(bound[2]) != 1 ||
        is_given(bound[2]) != is_given(bound[3])) {
        ok = refuse("seek() takes one of these: an id, `newest`, or `field` with `at_least`");
    } else if (is_given(bound[0])) {
        ok = seek_id(self, bound[0]);
    } else if (is_given(bound[1])) {
        ok = to_integer(bound[1], "newest", 0, UINT64_MAX, &call.number) &&
             move(self, attempt_seek_newest, &call);
    } else {
        ok = seek_value(self, bound[2], bound[3]);
    }
    return ok ? Py_NewRef(Py_None) : NULL;
}

/* The answer is the address of the bytes. */
static int copy_state(const Handle *self, uint64_t *answer)
{
    rr_buf state = {0};
    int status = rr_follower_state(self->object, &state);
    ((Follower *)self)->state_bytes = state.size;
    memcpy(answer, &state.data, sizeof state.data);
    return status;
}

PyObject *follower_state(Follower *self, void *Py_UNUSED(closure))
{
    uint64_t answer = 0;
    if (!handle_ask(&self->handle, copy_state, &answer)) {
        return NULL;
    }
    char *bytes;
    memcpy(&bytes, &answer, sizeof bytes);
    PyObject *state = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)self->state_bytes);
    rr_free(bytes);
    return state;
}

int follower_set_state(Follower *self, PyObject *value, void *Py_UNUSED(closure))
{
    if (!value) {
        PyErr_SetString(PyExc_AttributeError, "a follower's state cannot be deleted");
        return -1;
    }
    Py_buffer view;
    if (PyObject_GetBuffer(value, &view, PyBUF_SIMPLE) < 0) {
        if (forget_conversion_error()) {
            (void)refuse("state: expected the bytes that a follower's `state` gave, got %s",
                         Py_TYPE(value)->tp_name);
        }
        return -1;
    }
    bool ok = move(self, attempt_set_state, &(MoveCall){.bytes = {view.buf, (size_t)view.len}});
    PyBuffer_Release(&view);
    return ok ? 0 : -1;
}
