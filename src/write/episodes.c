/* Writing episodes.
 *
 * Each call is a tick of some streams, in three passes: decide and check each stream's moves, wait
 * for room, and write. So a call that fails has written nothing. */
#include "base/text.h"
#include "write/admit.h"
#include "write/autoreset.h"
#include "write/publish.h"

/* Of a value's frames, the one that is `age` before its last. */
static const char *frame_at(const rr_writer *writer, const rr_buf *values, size_t field,
                            size_t position, uint32_t age)
{
    return rri_value_at(writer, values, field, position + 1) -
           (age + 1) * writer->schema->columns[field].frame;
}

/* The buffers that a step's field comes from. */
static const rr_buf *step_source(const rr_writer *writer, const struct rri_tick *tick,
                                 unsigned moves, size_t field)
{
    return moves & RRI_RESET_AFTER && field < writer->schema->obs_count ? tick->final_obs
                                                                        : tick->values;
}

/* The likeliest reason why a stack does not continue the one before. */
static const char *stack_advice(const rr_field *field, const struct rri_target *target,
                                const struct rri_tick *tick, size_t position)
{
    bool is_first_step = target->moves & RRI_RESET_BEFORE || target->stream->step == 0;
    if (field->ndim > 1 && field->shape[0] != field->stacked &&
        field->shape[field->ndim - 1] % field->stacked == 0)
        return "the frames seem to be joined on the last axis, but must be on the first: transpose "
               "the observation, or store single frames and sample with `stack`";
    if (tick->terminated[position] || tick->truncated[position])
        return "the episode ends here, so this is probably the observation after a reset; give the "
               "episode's last one, which vector environments call `final_obs` or "
               "`terminal_observation`";
    return is_first_step
               ? "the oldest frame must come first, and each step must bring one new frame"
               : "if the environment was reset, so that this is a reset's observation, "
                 "end the episode or call reset";
}

static int check_stacks(const rr_writer *writer, const struct rri_target *target,
                        const struct rri_tick *tick, size_t position)
{
    const struct rri_stream *stream = target->stream;
    for (size_t i = 0; i < writer->schema->obs_count; i++) {
        size_t frame = writer->schema->columns[i].frame;
        uint32_t kept = rri_frames_of(writer, i) - 1;
        const char *next =
            rri_value_at(writer, step_source(writer, tick, target->moves, i), i, position);
        bool continues = target->moves & RRI_RESET_BEFORE
                             ? memcmp(rri_value_at(writer, tick->start, i, position) + frame, next,
                                      kept * frame) == 0
                             : rri_rows_hold(writer, stream, stream->fill.head, i, next, kept);
        if (!continues)
            return rri_fail(RR_INVALID,
                            "field \"%s\" of stream %td: the stack does not continue the previous "
                            "one; its first %u frames must be the last %u of that; %s",
                            writer->schema->fields[i].name, stream - writer->streams, kept, kept,
                            stack_advice(&writer->schema->fields[i], target, tick, position));
    }
    return RR_OK;
}

/* Also adds variable-length values to the target's `heap_bytes`. */
static int check_contents(const rr_writer *writer, struct rri_target *target,
                          const struct rri_tick *tick, size_t position)
{
    unsigned moves = target->moves;
    for (size_t i = 0; i < writer->schema->count; i++) {
        bool observed = i < writer->schema->obs_count;
        const rr_buf *sources[] = {moves & RRI_RESET_BEFORE && observed ? tick->start : NULL,
                                   moves & RRI_STEP ? step_source(writer, tick, moves, i) : NULL,
                                   moves & RRI_RESET_AFTER && observed ? tick->values : NULL};
        for (size_t j = 0; j < RRI_COUNT_OF(sources); j++) {
            if (!sources[j])
                continue;
            const char *value = rri_value_at(writer, sources[j], i, position);
            RRI_TRY(rri_check_contents(writer->schema, i, value, 1));
            target->heap_bytes = rri_add_sat(
                target->heap_bytes, rri_variable_bytes(&writer->schema->columns[i], value));
        }
    }
    return writer->schema->row.any_variable ? rri_check_fits_block(writer, target->heap_bytes)
                                            : RR_OK;
}

/* Also sets the room that the target needs. */
static int check_moves(const rr_writer *writer, struct rri_target *target,
                       const struct rri_tick *tick, size_t position)
{
    const struct rri_stream *stream = target->stream;
    unsigned moves = target->moves;
    ptrdiff_t index = stream - writer->streams;
    if ((moves & (RRI_STEP | RRI_RESET_BEFORE)) == RRI_STEP) {
        if (stream->phase != RRI_IN_EPISODE)
            return rri_fail(RR_INVALID, "stream %td: a step %s; call reset first", index,
                            stream->phase == RRI_NO_EPISODE ? "before any reset"
                                                            : "after the episode's end");
        if (stream->step == UINT32_MAX)
            return rri_fail(RR_INVALID, "stream %td: an episode has at most %s steps; call reset",
                            index, rri_number(UINT32_MAX).text);
    }
    if (moves == (RRI_STEP | RRI_RESET_AFTER) && !tick->final_obs)
        return rri_fail(RR_INVALID,
                        "stream %td: the episode ended in same_step mode, so `final_obs` is needed",
                        index);
    if (moves & RRI_STEP && writer->schema->row.history)
        RRI_TRY(check_stacks(writer, target, tick, position));

    target->rows =
        (moves & RRI_STEP ? 1 : 0) +
        (moves & (RRI_RESET_BEFORE | RRI_RESET_AFTER) ? 1 + writer->schema->row.history : 0);
    target->heap_bytes = target->rows * writer->schema->row.encoding_room;
    return writer->duties & RRI_CHECK_VALUES ? check_contents(writer, target, tick, position)
                                             : RR_OK;
}

RRI_INLINE void publish(const struct rri_write *write, struct rri_stream *stream, uint8_t flags,
                        size_t position)
{
    stream->next_flags = flags;
    rri_publish(write->writer, write->writer->duties | RRI_KEEP_EPISODES, write->opts, stream,
                position, 1);
}

/* Writes one row for each frame of the deepest stack. Whatever a row has no value for is zero. */
static int write_reset(struct rri_write *write, struct rri_stream *stream, const rr_buf *obs,
                       size_t position)
{
    const rr_writer *writer = write->writer;
    const struct rri_schema *schema = writer->schema;
    if (stream->phase == RRI_IN_EPISODE && stream->step > 0)
        atomic_fetch_add(&writer->table->shared.control->cut, 1);
    stream->phase = RRI_NO_EPISODE;
    stream->step = 0;
    for (uint32_t age = schema->row.history + 1; age-- > 0;) {
        if (stream->fill.room == 0)
            RRI_TRY(rri_write_continue(write, stream));
        for (size_t i = 0; i < schema->count; i++) {
            bool given = i < schema->obs_count && age < rri_frames_of(writer, i);
            rri_store(writer, stream, i, given ? frame_at(writer, obs, i, position, age) : NULL);
        }
        publish(write, stream, RRI_FIRST, RRI_RESET_ROW);
    }
    stream->phase = RRI_IN_EPISODE;
    return RR_OK;
}

RRI_COLD static void count_ending(struct rri_control *control, bool terminated, bool truncated)
{
    atomic_fetch_add(terminated ? &control->terminated : &control->truncated, 1);
    if (terminated && truncated)
        atomic_fetch_add(&control->both_flags, 1);
}

static int write_step(struct rri_write *write, const struct rri_tick *tick, size_t position)
{
    const struct rri_target *target = &write->targets[position];
    struct rri_stream *stream = target->stream;
    const rr_writer *writer = write->writer;
    if (stream->fill.room == 0)
        RRI_TRY(rri_write_continue(write, stream));
    for (size_t i = 0; i < writer->schema->count; i++)
        rri_store(writer, stream, i,
                  frame_at(writer, step_source(writer, tick, target->moves, i), i, position, 0));
    uint8_t flags = tick->terminated[position]  ? RRI_TERMINATED
                    : tick->truncated[position] ? RRI_TRUNCATED
                                                : 0;
    if (flags == RRI_TERMINATED && writer->schema->discount)
        memset(rri_next_value(writer, stream, writer->schema->discount), 0, sizeof(float));
    stream->phase = flags ? RRI_EPISODE_ENDED : RRI_IN_EPISODE;
    stream->step++;
    stream->steps++;
    publish(write, stream, flags, position);
    if (flags)
        count_ending(writer->table->shared.control, tick->terminated[position],
                     tick->truncated[position]);
    return RR_OK;
}

/* Each target's `moves` are set. */
static int make_moves(struct rri_write *write, const struct rri_tick *tick)
{
    unsigned all_moves = 0;
    RRI_TRY(rri_write_check_priorities(write, write->target_count));
    for (size_t i = 0; i < write->target_count; i++) {
        RRI_TRY(check_moves(write->writer, &write->targets[i], tick, i));
        all_moves |= write->targets[i].moves;
    }
    RRI_TRY(rri_write_admit(write, all_moves & RRI_STEP, NULL));
    for (size_t i = 0; i < write->target_count; i++) {
        const struct rri_target *target = &write->targets[i];
        struct rri_stream *stream = target->stream;
        if (write->opts->ids)
            write->opts->ids[i] = -1;
        if (target->moves & RRI_RESET_BEFORE)
            RRI_TRY(write_reset(write, stream, tick->start, i));
        if (target->moves & RRI_STEP)
            RRI_TRY(write_step(write, tick, i));
        if (target->moves & RRI_RESET_AFTER)
            RRI_TRY(write_reset(write, stream, tick->values, i));
    }
    rri_announce_rows(write->writer, write->writer->duties);
    if (write->opts->written)
        *write->opts->written = all_moves != 0;
    return RR_OK;
}

static int check_obs(const struct rri_write *write, const rr_buf *obs, size_t obs_count)
{
    const struct rri_schema *schema = write->writer->schema;
    return rri_check_buffers(schema, schema->obs_count, obs, obs_count, write->target_count);
}

static int check_step(const struct rri_write *write, const struct rri_tick *tick,
                      size_t field_count)
{
    const struct rri_schema *schema = write->writer->schema;
    if (!tick->terminated || !tick->truncated)
        return rri_fail_null(tick->terminated ? "truncated" : "terminated");
    return rri_check_buffers(schema, schema->count, tick->values, field_count, write->target_count);
}

static int reset(rr_writer *writer, const rr_buf *obs, size_t obs_count, const bool *mask,
                 const rr_write_opts *opts, bool vector)
{
    struct rri_write write;
    RRI_TRY(rri_write_begin(&write, writer, opts, true, vector));
    RRI_TRY(check_obs(&write, obs, obs_count));
    for (size_t i = 0; i < write.target_count; i++)
        write.targets[i].moves = !mask || mask[i] ? RRI_RESET_BEFORE : 0;
    return make_moves(&write, &(struct rri_tick){.start = obs});
}

int rr_reset(rr_writer *writer, const rr_buf *obs, size_t obs_count, const rr_write_opts *opts)
{
    return reset(writer, obs, obs_count, NULL, opts, false);
}

int rr_vector_reset(rr_writer *writer, const rr_buf *obs, size_t obs_count, const bool *mask,
                    const rr_write_opts *opts)
{
    return reset(writer, obs, obs_count, mask, opts, true);
}

int rr_step(rr_writer *writer, const rr_buf *values, size_t field_count, bool terminated,
            bool truncated, const rr_write_opts *opts)
{
    struct rri_tick tick = {.values = values, .terminated = &terminated, .truncated = &truncated};
    struct rri_write write;
    RRI_TRY(rri_write_begin(&write, writer, opts, true, false));
    RRI_TRY(check_step(&write, &tick, field_count));
    write.targets[0].moves = RRI_STEP;
    return make_moves(&write, &tick);
}

int rr_vector_step(rr_writer *writer, const rr_buf *values, size_t field_count,
                   const bool *terminated, const bool *truncated, const rr_buf *final_obs,
                   size_t obs_count, const rr_write_opts *opts)
{
    struct rri_tick tick = {NULL, values, final_obs, terminated, truncated};
    struct rri_write write;
    RRI_TRY(rri_write_begin(&write, writer, opts, true, true));
    if (writer->autoreset == RR_AUTORESET_UNSET)
        return rri_fail(RR_INVALID, "a vector step needs the environment's `autoreset` mode, given "
                                    "when the writer opens: next_step, same_step or disabled");
    RRI_TRY(check_step(&write, &tick, field_count));
    if (final_obs)
        RRI_TRY(check_obs(&write, final_obs, obs_count));
    for (size_t i = 0; i < write.target_count; i++) {
        const struct rri_stream *stream = write.targets[i].stream;
        bool at_end = stream->phase == RRI_EPISODE_ENDED || terminated[i] || truncated[i];
        int moves = at_end ? rri_step_moves(writer, stream, &tick, i) : RRI_STEP;
        RRI_TRY(moves);
        write.targets[i].moves = (unsigned)moves;
    }
    return make_moves(&write, &tick);
}

static int transition(rr_writer *writer, const struct rri_tick *tick, size_t obs_count,
                      size_t field_count, const rr_write_opts *opts, bool vector)
{
    struct rri_write write;
    RRI_TRY(rri_write_begin(&write, writer, opts, true, vector));
    RRI_TRY(check_obs(&write, tick->start, obs_count));
    RRI_TRY(check_step(&write, tick, field_count));
    for (size_t i = 0; i < write.target_count; i++) {
        struct rri_target *target = &write.targets[i];
        const struct rri_stream *stream = target->stream;
        /* Comparing follows the pointers in variable-length values, so check those first. */
        for (size_t field = 0; writer->schema->row.any_variable && field < obs_count; field++)
            RRI_TRY(rri_check_contents(writer->schema, field,
                                       rri_value_at(writer, tick->start, field, i), 1));
        int moves = RRI_RESET_BEFORE | RRI_STEP;
        if (stream->phase == RRI_EPISODE_ENDED)
            moves = rri_transition_moves(writer, stream, tick, i);
        else if (stream->phase == RRI_IN_EPISODE &&
                 rri_stood_at(writer, stream, stream->fill.head, tick->start, i))
            moves = RRI_STEP;
        RRI_TRY(moves);
        target->moves = (unsigned)moves;
    }
    return make_moves(&write, tick);
}

int rr_transition(rr_writer *writer, const rr_buf *obs, size_t obs_count, const rr_buf *values,
                  size_t field_count, bool terminated, bool truncated, const rr_write_opts *opts)
{
    struct rri_tick tick = {obs, values, NULL, &terminated, &truncated};
    return transition(writer, &tick, obs_count, field_count, opts, false);
}

int rr_vector_transition(rr_writer *writer, const rr_buf *obs, size_t obs_count,
                         const rr_buf *values, size_t field_count, const bool *terminated,
                         const bool *truncated, const rr_write_opts *opts)
{
    struct rri_tick tick = {obs, values, NULL, terminated, truncated};
    return transition(writer, &tick, obs_count, field_count, opts, true);
}

/* The tick for one step of a whole episode. Its buffers last until the next call. */
static struct rri_tick slice_episode(const rr_writer *writer, const rr_buf *episode, size_t step,
                                     const bool *terminated, const bool *truncated)
{
    const struct rri_schema *schema = writer->schema;
    rr_buf *start = writer->slices;
    rr_buf *values = writer->slices + schema->count;
    for (size_t i = 0; i < schema->count; i++) {
        start[i].data = (char *)rri_value_at(writer, episode, i, step);
        values[i].data = (char *)rri_value_at(writer, episode, i, step + (i < schema->obs_count));
    }
    return (struct rri_tick){start, values, NULL, terminated, truncated};
}

static int check_episode(const struct rri_write *write, const rr_buf *values, size_t field_count,
                         size_t steps)
{
    const rr_writer *writer = write->writer;
    const struct rri_schema *schema = writer->schema;
    if (steps == 0 || steps > UINT32_MAX)
        return rri_fail(RR_INVALID, "an episode has from 1 to %s steps, not %zu",
                        rri_number(UINT32_MAX).text, steps);
    if (!values || field_count != schema->count)
        return rri_check_buffers(schema, schema->count, values, field_count, steps);
    for (size_t i = 0; i < schema->count; i++) {
        size_t count = steps + (i < schema->obs_count);
        if (values[i].size != rri_mul_sat(schema->columns[i].bytes, count) || !values[i].data)
            return rri_explain_buffers(&schema->fields[i], 1, &values[i], 1, count, false);
    }
    RRI_TRY(rri_write_check_priorities(write, steps));
    for (size_t step = 0;
         step < steps && (schema->row.history || writer->duties & RRI_CHECK_VALUES); step++) {
        struct rri_tick tick = slice_episode(writer, values, step, &(bool){0}, &(bool){0});
        struct rri_target target = {write->targets->stream, .moves = RRI_RESET_BEFORE | RRI_STEP};
        if (check_moves(writer, &target, &tick, 0) < 0)
            return rri_fail(RR_INVALID, "step %zu: %s", step, rr_last_error());
    }
    return RR_OK;
}

int rr_add_episode(rr_writer *writer, const rr_buf *values, size_t field_count, size_t steps,
                   bool terminated, const rr_write_opts *opts)
{
    struct rri_write write;
    RRI_TRY(rri_write_begin(&write, writer, opts, true, false));
    RRI_TRY(check_episode(&write, values, field_count, steps));
    const rr_write_opts whole = *write.opts;
    rr_write_opts one = whole;
    one.priority_count = whole.priority_count > 0;
    one.written = NULL;
    write.opts = &one;
    for (size_t step = 0; step < steps; step++) {
        bool last = step + 1 == steps;
        bool terminates = last && terminated;
        bool truncates = last && !terminated;
        struct rri_tick tick = slice_episode(writer, values, step, &terminates, &truncates);
        one.ids = whole.ids ? whole.ids + step : NULL;
        one.priorities = whole.priority_count > 1 ? whole.priorities + step : whole.priorities;
        write.targets->moves = step ? RRI_STEP : RRI_RESET_BEFORE | RRI_STEP;
        RRI_TRY(make_moves(&write, &tick));
        if (whole.written)
            *whole.written = step + 1;
    }
    return RR_OK;
}
