#include "write/autoreset.h"

#include "base/warning.h"
#include "schema/numbers.h"

/* An observation of no more integers than this is taken to be one of a few states. An image has
 * more, and hardly ever repeats by chance. */
#define FEW_INTEGERS 64

/* Whether the tick has a reward or a flag, which an environment's resetting tick never has. */
static bool is_eventful(const rr_writer *writer, const struct rri_tick *tick, size_t position)
{
    const struct rri_schema *schema = writer->schema;
    rr_dtype dtype = schema->fields[schema->reward].dtype;
    const char *reward = rri_value_at(writer, tick->values, schema->reward, position);
    bool eventful = tick->terminated[position] || tick->truncated[position];
    for (size_t at = 0; at < schema->columns[schema->reward].bytes; at += rr_dtype_size(dtype))
        eventful |= rri_read_number(dtype, reward + at) != 0;
    return eventful;
}

static bool is_same_value(const struct rri_column *column, const char *a, const char *b)
{
    if (column->storage != RRI_VARIABLE)
        return memcmp(a, b, column->bytes) == 0;
    rr_buf x = rri_load_buf(a);
    rr_buf y = rri_load_buf(b);
    return x.size == y.size && (!x.data || !y.data || memcmp(x.data, y.data, x.size) == 0);
}

static bool final_obs_differs(const rr_writer *writer, const struct rri_tick *tick, size_t position)
{
    bool differs = false;
    for (size_t i = 0; tick->final_obs && !differs && i < writer->schema->obs_count; i++)
        differs = !is_same_value(&writer->schema->columns[i],
                                 rri_value_at(writer, tick->final_obs, i, position),
                                 rri_value_at(writer, tick->values, i, position));
    return differs;
}

/* The hook has run the caller's code, which may have forked. */
static int moves_after_warning(const rr_writer *writer, int status, int moves)
{
    RRI_TRY(status);
    return rri_lock_is_ours(&writer->lock) ? moves : rri_fail_inherited("writer");
}

int rri_step_moves(rr_writer *writer, const struct rri_stream *stream, const struct rri_tick *tick,
                   size_t position)
{
    bool ends = tick->terminated[position] || tick->truncated[position];
    if (writer->autoreset == RR_AUTORESET_SAME_STEP)
        return ends ? RRI_STEP | RRI_RESET_AFTER : RRI_STEP;
    bool next_step = writer->autoreset == RR_AUTORESET_NEXT_STEP;
    ptrdiff_t index = stream - writer->streams;
    int status = RR_OK;
    if (next_step && stream->phase == RRI_EPISODE_ENDED) {
        if (is_eventful(writer, tick, position))
            status = rri_warn(&writer->warnings, RR_WARN_RESET_TICK,
                              "stream %td: in next_step mode the tick after an episode's end is a "
                              "reset and stores no step, but this one has a reward or a flag; if "
                              "the environment resets in the same step, use autoreset=same_step "
                              "and pass `final_obs`",
                              index);
        return moves_after_warning(writer, status, RRI_RESET_AFTER);
    }
    if (ends && final_obs_differs(writer, tick, position))
        status = rri_warn(&writer->warnings, RR_WARN_FINAL_OBS,
                          "stream %td: its episode ends and `final_obs` differs from `next_obs`, "
                          "which is the last observation in %s mode; if the environment resets in "
                          "the same step, use autoreset=same_step, and otherwise leave out "
                          "`final_obs`",
                          index, next_step ? "next_step" : "disabled");
    return moves_after_warning(writer, status, RRI_STEP);
}

static bool is_discrete(const struct rri_schema *schema)
{
    uint64_t integers = 0;
    for (size_t i = 0; i < schema->obs_count; i++) {
        if (schema->fields[i].dtype >= RR_FLOAT16)
            return false;
        if (schema->columns[i].storage != RRI_VARIABLE)
            integers += schema->columns[i].frame / rr_dtype_size(schema->fields[i].dtype);
    }
    return integers <= FEW_INTEGERS;
}

/* Whether a real episode might start at this observation, where the last one ended. */
static bool may_start_here(const rr_writer *writer, const struct rri_stream *stream,
                           const struct rri_tick *tick, size_t position)
{
    uint64_t first_step = stream->fill.head - stream->step;
    bool start_is_held = first_step >= rri_ring_bounds(&stream->fill.ring).oldest +
                                           rri_rows_behind(&writer->table->config);
    return is_discrete(writer->schema) ||
           (start_is_held && rri_stood_at(writer, stream, first_step, tick->start, position));
}

int rri_transition_moves(rr_writer *writer, const struct rri_stream *stream,
                         const struct rri_tick *tick, size_t position)
{
    const int new_episode = RRI_RESET_BEFORE | RRI_STEP;
    bool next_step = writer->autoreset == RR_AUTORESET_NEXT_STEP;
    if (!next_step && writer->autoreset != RR_AUTORESET_SAME_STEP)
        return new_episode;
    if (!rri_stood_at(writer, stream, stream->fill.head, tick->start, position)) {
        writer->omits_reset_ticks = true;
        return new_episode;
    }
    bool may_be_real = may_start_here(writer, stream, tick, position);
    if (next_step && !may_be_real && !writer->omits_reset_ticks &&
        !is_eventful(writer, tick, position))
        return RRI_RESET_AFTER;
    if (!next_step && may_be_real)
        return new_episode;
    int status = rri_warn(
        &writer->warnings, RR_WARN_EPISODE_END,
        "stream %td: this transition starts where an episode has just ended, and is stored as the "
        "first step of another; %s",
        stream - writer->streams,
        next_step ? "if it is the environment's resetting tick, leave such ticks out, or use reset "
                    "and step, which know them"
                  : "in same_step mode, the `next_obs` at an episode's end must be the "
                    "environment's `final_obs`, not the observation after the reset");
    return moves_after_warning(writer, status, new_episode);
}
