/* A session's calls that write. */
#include "session.h"

#include "json.h"
#include "table/table.h"

#include <string.h>

#define MOST_STREAMS 8

struct call {
    struct session *session;
    rr_writer *writer;
    const rr_field *fields;
    size_t field_count;
    size_t streams; /* on the leading axis */
    bool vector;
    rr_write_opts opts;
    bool has_bad_text;
};

static void point_at_items(struct input *input, rr_buf values, int byte)
{
    size_t size = take_below(input, 40) * (take_rarely(input) ? 1 : 8);
    for (size_t i = 0; i < values.size / sizeof values; i++, size = size / 16 * 8)
        ((rr_buf *)values.data)[i] = (rr_buf){memset(new_zeroed(size, 1), byte, size), size};
}

/* Letters, of which the last few in one value are often the input's bytes. */
static void point_at_texts(struct call *call, rr_buf values, int byte)
{
    struct input *input = call->session->input;
    point_at_items(input, values, 'a' + byte % 26);
    size_t count = values.size / sizeof values;
    if (count == 0 || !take_bool(input))
        return;
    rr_buf value = ((rr_buf *)values.data)[take_below(input, count)];
    size_t noise = take_below(input, (value.size < 6 ? value.size : 6) + 1);
    take_bytes(input, (char *)value.data + value.size - noise, noise);
    call->has_bad_text |= !is_utf8(value);
}

/* Values of one byte throughout, so that stacks often continue; and then a few of the input's. */
static rr_buf *take_values(struct call *call, size_t field_count, size_t count)
{
    struct input *input = call->session->input;
    rr_buf *values = session_buffers(call->session, call->fields, field_count, count, false);
    int byte = take_bool(input) ? (int)take_below(input, 256) : 0;
    size_t noise = take_rarely(input) ? take_below(input, 64) : 0;
    for (size_t i = 0; values && i < field_count; i++) {
        if (call->fields[i].text) {
            point_at_texts(call, values[i], byte);
            continue;
        }
        if (is_variable(&call->fields[i])) {
            point_at_items(input, values[i], byte);
            continue;
        }
        size_t size = values[i].size;
        memset(values[i].data, byte, size);
        if (noise < size)
            take_bytes(input, (char *)values[i].data + size - noise, noise);
    }
    return values;
}

static void add_options(struct call *call, size_t rows)
{
    struct input *input = call->session->input;
    call->opts.ids = rows <= COUNT(call->session->ids) ? call->session->ids : NULL;
    if (!rr_table_opts(call->session->table)->prioritized && !take_rarely(input))
        return;
    call->opts.priority_count = take_bool(input) ? rows : take_below(input, 3);
    double *priorities = new_zeroed(call->opts.priority_count, sizeof *priorities);
    for (size_t i = 0; i < call->opts.priority_count; i++)
        priorities[i] = i < 2 ? take_real(input) : (double)i;
    call->opts.priorities = priorities;
}

static int write_in_place(struct call *call)
{
    rr_buf *values = new_zeroed(call->field_count, sizeof *values);
    int status = rr_reserve(call->writer, values, call->field_count, &call->opts);
    for (size_t i = 0; status == RR_OK && i < call->field_count; i++)
        memset(values[i].data, (int)take_below(call->session->input, 256), values[i].size);
    return take_rarely(call->session->input) ? status : rr_commit(call->writer, &call->opts);
}

static int write_rows(struct call *call)
{
    size_t rows = take_below(call->session->input, 24);
    add_options(call, rows * call->streams);
    rr_buf *values = take_values(call, call->field_count, rows * call->streams);
    if (call->vector)
        return rr_vector_extend(call->writer, values, call->field_count, rows, &call->opts);
    if (rows == 1)
        return rr_add(call->writer, values, call->field_count, &call->opts);
    if (rows == 2)
        return write_in_place(call);
    return rr_extend(call->writer, values, call->field_count, rows, &call->opts);
}

static int write_tick(struct call *call)
{
    struct input *input = call->session->input;
    size_t obs_count = 0;
    while (obs_count < call->field_count && strncmp(call->fields[obs_count].name, "obs", 3) == 0)
        obs_count++;
    bool terminated[MOST_STREAMS] = {false};
    bool truncated[MOST_STREAMS] = {false};
    for (size_t i = 0; i < call->streams; i++) {
        uint64_t ending = take_below(input, 16);
        terminated[i] = ending == 1 || ending == 3;
        truncated[i] = ending == 2 || ending == 3;
    }
    add_options(call, call->streams);
    rr_writer *writer = call->writer;
    const rr_write_opts *opts = &call->opts;
    size_t count = call->field_count;
    const rr_buf *obs = take_values(call, obs_count, call->streams);
    const rr_buf *values = take_values(call, count, call->streams);
    uint64_t kind = take_below(input, 8);
    if (kind == 7)
        return call->vector ? rr_vector_reset(writer, obs, obs_count,
                                              take_bool(input) ? truncated : NULL, opts)
                            : rr_reset(writer, obs, obs_count, opts);
    if (kind >= 4)
        return call->vector ? rr_vector_step(writer, values, count, terminated, truncated,
                                             kind == 4 ? NULL : obs, obs_count, opts)
                            : rr_step(writer, values, count, *terminated, *truncated, opts);
    return call->vector ? rr_vector_transition(writer, obs, obs_count, values, count, terminated,
                                               truncated, opts)
                        : rr_transition(writer, obs, obs_count, values, count, *terminated,
                                        *truncated, opts);
}

static int write_episode(struct call *call)
{
    size_t steps = take_below(call->session->input, 12);
    add_options(call, steps);
    rr_buf *values = take_values(call, call->field_count, steps + 1);
    for (size_t i = 0; values && i < call->field_count; i++) {
        if (strncmp(call->fields[i].name, "obs", 3) != 0)
            values[i].size = values[i].size / (steps + 1) * steps;
    }
    return rr_add_episode(call->writer, values, call->field_count, steps,
                          take_bool(call->session->input), &call->opts);
}

static rr_writer *take_writer(struct session *session)
{
    struct input *input = session->input;
    size_t which = take_below(input, COUNT(session->writers));
    rr_writer **writer = &session->writers[which];
    session->hearing = &session->warned[which];
    if (*writer)
        return *writer;
    rr_writer_opts opts = *WRITER(.timeout_ns = session_timeout(session));
    opts.index = (int32_t)(take_rarely(input) ? take_edgy(input) : (uint64_t)RR_ANY_SEAT);
    opts.autoreset = (rr_autoreset)take_below(input, take_rarely(input) ? 256 : 4);
    opts.paced = take_bool(input);
    session_check(session, rr_writer_open(session->table, &opts, writer));
    return *writer;
}

static uint64_t rows_ever_written(const rr_table *table)
{
    uint64_t rows = 0;
    for (uint32_t i = 0; i < rri_ring_count(table); i++)
        rows += RRI_PEEK(&table->rings[i].words->head);
    return rows;
}

void session_write(struct session *session)
{
    struct input *input = session->input;
    const rr_create_opts *made = rr_table_opts(session->table);
    struct call call = {.session = session, .writer = take_writer(session), .streams = 1};
    call.fields = rr_table_fields(session->table, &call.field_count);
    call.opts = *WRITE(.timeout_ns = session_timeout(session));
    call.opts.stream = (uint32_t)take_below(input, made->streams + take_rarely(input));
    call.vector = made->streams <= MOST_STREAMS && take_bool(input);
    uint32_t listed[3];
    if (call.vector && take_rarely(input)) {
        for (size_t i = 0; i < COUNT(listed); i++)
            listed[i] = (uint32_t)take_below(input, made->streams + 1);
        call.opts.streams = listed;
        call.streams = call.opts.stream_count = (uint32_t)take_below(input, COUNT(listed) + 1);
    } else if (call.vector) {
        call.streams = made->streams;
    }
    uint64_t lot = take_below(input, 256);
    bool episodes = made->episodes != (lot == 13);
    uint64_t before = rows_ever_written(session->table);
    int status = lot >= 250   ? rr_clear(call.writer)
                 : !episodes  ? write_rows(&call)
                 : lot >= 224 ? write_episode(&call)
                              : write_tick(&call);
    session->hearing = NULL;
    session_check(session, status);
    if (status == RR_INTERRUPTED || (status == RR_INVALID && !session->damaged))
        EQ(rows_ever_written(session->table), before);
    /* Of a tick, some values are not stored and so not checked. */
    CHECK(status != RR_OK || !call.has_bad_text || episodes);
    if (status == RR_INVALID && strstr(rr_last_error(), "is not UTF-8"))
        CHECKF(call.has_bad_text, "%s", rr_last_error());
}

void session_change(struct session *session)
{
    struct input *input = session->input;
    rr_table *table = session->table;
    if (take_rarely(input)) {
        rr_updater_close(session->updater);
        session->updater = NULL;
    }
    if (!session->updater &&
        !session_check(session,
                       rr_updater_open(table, UPDATER(.timeout_ns = 0), &session->updater)))
        return;
    struct call call = {.session = session};
    call.fields = rr_table_fields(table, &call.field_count);
    size_t count = take_rarely(input) ? take_below(input, COUNT(session->ids)) : 1;
    rr_buf *values = take_values(&call, call.field_count, count);
    for (size_t i = 0; values && i < call.field_count; i++) {
        if (call.fields[i].is_mutable == take_rarely(input))
            values[i] = (rr_buf){0};
    }
    uint64_t before = table->updater->updated;
    bool *updated = new_zeroed(count, sizeof *updated);
    int status =
        rr_update(session->updater, session->ids, count, values, call.field_count, updated);
    session_check(session, status);
    size_t done = 0;
    for (size_t i = 0; i < count; i++)
        done += updated[i];
    CHECK(status != RR_INVALID || done == 0);
    EQ(table->updater->updated - before, done);
}
