#include "checked_writer.h"

#include "support/options.h"
#include "support/timing.h"

#include <inttypes.h>
#include <stdlib.h>

#define MOST_ENTRIES (MOST_STREAMS * MOST_EXTENDED)

/* Where an observation goes in a call. */
enum place {
    IN_VALUES,
    AT_START,
    AS_FINAL,
    PLACES
};

/* One call's arguments. Each array has an entry for each row of each stream. */
struct call {
    struct checked_writer *writer;
    uint32_t first; /* stream */
    uint32_t count;
    bool vector;
    rr_write_opts opts;
    size_t fields;
    rr_buf values[MOST_FIELDS];
    rr_buf obs[PLACES];
    struct action actions[MOST_ENTRIES];
    float rewards[MOST_ENTRIES];
    rr_buf notes[MOST_ENTRIES];
    uint64_t note_words[MOST_ENTRIES][LONGEST_NOTE];
    double priorities[MOST_ENTRIES];
    int64_t ids[MOST_ENTRIES];
    bool terminated[MOST_STREAMS];
    bool truncated[MOST_STREAMS];
    bool misleads;     /* what the autoreset mode has no use for speaks against that mode */
    unsigned warnings; /* a bit for each kind that this deserves */
};

static size_t obs_words(const struct checked_table *checked)
{
    return (size_t)checked_frames(checked) * checked->config.frame_words;
}

static void cut_all(const struct checked_writer *writer)
{
    const struct checked_table *checked = writer->checked;
    for (uint32_t i = 0; i < checked->config.streams; i++) {
        uint32_t ring = writer->seat * checked->config.streams + i;
        checked_enter_cut(checked, ring, rri_ring_head(&checked->table->rings[ring]));
    }
}

void checked_writer_open(struct checked_writer *writer)
{
    const struct checked_table *checked = writer->checked;
    cut_all(writer);
    OK(rr_writer_open(checked->table,
                      WRITER(.index = (int32_t)writer->seat, .autoreset = writer->autoreset,
                             .timeout_ns = PATIENCE),
                      &writer->handle));
    writer->warned = 0;
    writer->frames = malloc(PLACES * MOST_ENTRIES * obs_words(checked) * sizeof(uint64_t));
    CHECK(writer->frames);
    for (uint32_t i = 0; i < checked->config.streams; i++) {
        const struct rri_ring *ring = rri_seat_rings(checked->table, writer->seat) + i;
        const struct ledger *ledger = &checked->ledgers[ring->index];
        uint64_t head = rri_ring_head(ring);
        uint64_t serials = checked->config.episodes ? RRI_PEEK(&ring->words->steps) : head;
        CHECKF(serials >= ledger->promised && head <= ledger->attempted,
               "lost row: ring %u has %" PRIu64 " of %" PRIu64 " after a takeover", ring->index,
               serials, ledger->promised);
        writer->streams[i] = (struct written_stream){{ring->index, head - 1, 0}, serials, 0};
    }
}

void checked_writer_close(struct checked_writer *writer)
{
    if (!writer->handle)
        return;
    cut_all(writer);
    rr_writer_close(writer->handle);
    free(writer->frames);
    writer->handle = NULL;
}

static void size_buffers(struct call *call, size_t entries)
{
    const struct checked_table *checked = call->writer->checked;
    size_t words = obs_words(checked);
    for (size_t i = 0; i < PLACES; i++)
        call->obs[i] = (rr_buf){call->writer->frames + i * MOST_ENTRIES * words,
                                entries * words * sizeof(uint64_t)};
    call->values[OBS] = call->obs[IN_VALUES];
    call->values[ACTION] = (rr_buf){call->actions, entries * sizeof *call->actions};
    call->values[REWARD] = (rr_buf){call->rewards, entries * sizeof *call->rewards};
    call->values[NOTE] = (rr_buf){call->notes, entries * sizeof *call->notes};
    call->fields = checked_fields(checked);
    call->opts.ids = call->ids;
    call->opts.priorities = call->priorities;
    call->opts.priority_count = checked->config.prioritized ? entries : 0;
}

static void put_obs(struct call *call, enum place place, size_t entry, struct moment at)
{
    const struct checked_table *checked = call->writer->checked;
    uint64_t *to = (uint64_t *)call->obs[place].data + entry * obs_words(checked);
    for (int64_t age = checked_frames(checked) - 1; age >= 0;
         age--, to += checked->config.frame_words)
        checked_frame(checked, later(at, -age), to);
}

static void put_row(struct call *call, size_t entry, struct moment at, uint64_t serial)
{
    const struct checked_table *checked = call->writer->checked;
    put_obs(call, IN_VALUES, entry, at);
    call->actions[entry] = checked_action(checked, at, serial);
    call->rewards[entry] = checked_reward(checked, at);
    call->priorities[entry] = checked_priority(checked, at);
    if (checked->config.notes)
        call->notes[entry] = checked_note(checked, at, call->note_words[entry]);
}

static void attempt(const struct checked_writer *writer, struct moment last)
{
    _Atomic uint64_t *attempted = &writer->checked->ledgers[last.ring].attempted;
    atomic_store(attempted, rri_max(*attempted, last.seq + 1));
}

/* A row that is no reset has gone in, under the id that the call gave. */
static void promise(struct checked_writer *writer, struct written_stream *stream, int64_t step,
                    int64_t id)
{
    struct ledger *ledger = &writer->checked->ledgers[stream->last.ring];
    stream->last.seq++;
    stream->last.step = step;
    EQ(id, checked_id(writer->checked, stream->last));
    atomic_store_explicit(&ledger->recent[stream->serials++ % RECENT], stream->last.seq + 1,
                          memory_order_release);
    atomic_store_explicit(&ledger->promised, stream->serials, memory_order_release);
    if (writer->wrote)
        writer->wrote(writer->context, stream->last);
}

static int add_in_place(struct call *call)
{
    rr_buf row[NOTE];
    int status = rr_reserve(call->writer->handle, row, COUNT(row), &call->opts);
    if (status != RR_OK)
        return status;
    for (size_t i = 0; i < COUNT(row); i++)
        memcpy(row[i].data, call->values[i].data, row[i].size);
    return rr_commit(call->writer->handle, &call->opts);
}

/* Gives an entry a note that ends within a character, and returns the note that it had. */
static rr_buf spoil_note(struct call *call, size_t entry)
{
    static char cut_short[] = "caf\xc3";
    rr_buf note = call->notes[entry];
    call->notes[entry] = (rr_buf){cut_short, sizeof cut_short - 1};
    return note;
}

static bool tries_bad_text(const struct call *call, unsigned choice)
{
    return call->writer->checked->config.text && choice % 7 == 6;
}

static int add_rows(struct call *call, size_t rows, bool in_place)
{
    rr_writer *handle = call->writer->handle;
    if (call->vector)
        return rr_vector_extend(handle, call->values, call->fields, rows, &call->opts);
    if (rows > 1)
        return rr_extend(handle, call->values, call->fields, rows, &call->opts);
    return in_place ? add_in_place(call) : rr_add(handle, call->values, call->fields, &call->opts);
}

static int write_rows(struct call *call, unsigned choice, uint64_t *written)
{
    struct checked_writer *writer = call->writer;
    size_t rows = choice % 4 < 2 ? 1 : 1 + choice / 4 % MOST_EXTENDED;
    size_buffers(call, rows * call->count);
    for (uint32_t i = 0; i < call->count; i++) {
        const struct written_stream *stream = &writer->streams[call->first + i];
        struct moment at = stream->last;
        for (size_t row = 0; row < rows; row++) {
            at.seq++;
            put_row(call, i * rows + row, at, stream->serials + row);
        }
        attempt(writer, at);
        writer->needed[call->first + i] = 1;
    }
    if (tries_bad_text(call, choice)) {
        size_t last = rows * call->count - 1;
        rr_buf note = spoil_note(call, last);
        FAILS(add_rows(call, rows, false), RR_INVALID, "note", "UTF-8");
        call->notes[last] = note;
    }
    size_t done = 0;
    call->opts.written = &done;
    int status = add_rows(call, rows, choice % 2 && !writer->checked->table->heaps);
    call->opts.written = NULL;
    CHECK(status == RR_OK ? done == rows : done < rows);
    for (uint32_t i = 0; i < call->count; i++) {
        for (size_t row = 0; row < done; row++)
            promise(writer, &writer->streams[call->first + i], 0, call->ids[i * rows + row]);
    }
    *written += done * call->count;
    return status;
}

enum kind {
    RESET,
    STEP,
    TRANSITION
};

/* What one call does to one stream, in this order. */
struct move {
    bool resets_before;
    bool steps;
    bool resets_after;
};

static struct moment after_reset(const struct checked_table *checked, struct moment last)
{
    return (struct moment){last.ring, last.seq + checked_frames(checked), 0};
}

/* Fills in what a vector step's mode has no use for, as an environment of that mode would; or, if
 * the call misleads, as one of another mode would. */
static void put_unused(struct call *call, uint32_t entry, struct moment at, bool steps)
{
    if (!steps) {
        call->rewards[entry] = call->misleads;
        call->warnings |= (unsigned)call->misleads << RR_WARN_RESET_TICK;
    } else if (call->terminated[entry] || call->truncated[entry]) {
        put_obs(call, AS_FINAL, entry, later(at, call->misleads));
        call->warnings |= (unsigned)call->misleads << RR_WARN_FINAL_OBS;
    }
}

static struct move plan_move(struct call *call, enum kind kind, uint32_t entry, bool early)
{
    struct checked_writer *writer = call->writer;
    const struct checked_table *checked = writer->checked;
    const struct written_stream *stream = &writer->streams[call->first + entry];
    bool open = stream->phase == IN_EPISODE;
    struct move move = {.resets_before = !open || (early && kind != STEP)};
    bool is_resetting_tick = kind == TRANSITION && stream->phase == EPISODE_ENDED &&
                             writer->autoreset == RR_AUTORESET_NEXT_STEP &&
                             checked->config.continuous;
    move.steps = kind == TRANSITION ? !is_resetting_tick : kind == STEP && open;
    if (open && move.resets_before)
        checked_enter_cut(checked, stream->last.ring, stream->last.seq + 1);

    struct moment at = move.resets_before ? after_reset(checked, stream->last) : stream->last;
    put_obs(call, AT_START, entry, is_resetting_tick ? stream->last : at);
    at = later(at, move.steps);
    put_row(call, entry, at, stream->serials);
    enum ending ending = move.steps ? checked_ending(checked, at) : GOES_ON;
    call->terminated[entry] = ending == TERMINATES;
    call->truncated[entry] = ending == TRUNCATES || (ending == TERMINATES && at.seq % 2);
    move.resets_after = kind == STEP && call->vector && ending != GOES_ON &&
                        writer->autoreset == RR_AUTORESET_SAME_STEP;
    if (move.resets_after) {
        put_obs(call, AS_FINAL, entry, at);
        at = after_reset(checked, at);
        put_obs(call, IN_VALUES, entry, at);
    } else if (is_resetting_tick) {
        call->rewards[entry] = 0;
    } else if (kind == STEP && call->vector) {
        put_unused(call, entry, at, move.steps);
    }
    attempt(writer, at);
    writer->needed[call->first + entry] = (uint32_t)(at.seq - stream->last.seq);
    return move;
}

static int tick(struct call *call, enum kind kind, const bool *resets)
{
    rr_writer *handle = call->writer->handle;
    const rr_buf *start = &call->obs[AT_START];
    const rr_buf *values = call->values;
    const bool *ends[] = {call->terminated, call->truncated};
    const rr_write_opts *opts = &call->opts;
    if (kind == RESET)
        return call->vector ? rr_vector_reset(handle, start, 1, resets, opts)
                            : rr_reset(handle, start, 1, opts);
    if (kind == STEP)
        return call->vector ? rr_vector_step(handle, values, call->fields, ends[0], ends[1],
                                             &call->obs[AS_FINAL], 1, opts)
                            : rr_step(handle, values, call->fields, *ends[0], *ends[1], opts);
    if (call->vector)
        return rr_vector_transition(handle, start, 1, values, call->fields, ends[0], ends[1], opts);
    return rr_transition(handle, start, 1, values, call->fields, *ends[0], *ends[1], opts);
}

/* The tick must give just the warnings that it deserves, and that the handle has not yet given. */
static int tick_and_listen(struct call *call, enum kind kind, const bool *resets)
{
    unsigned due = call->warnings & ~call->writer->warned;
    if (due) {
        checked_hearing.refuses = true;
        FAILS(tick(call, kind, resets), RR_INTERRUPTED, "same_step");
    }
    checked_hearing = (struct hearing){0};
    int status = tick(call, kind, resets);
    EQ(checked_hearing.kinds, due);
    call->writer->warned |= due;
    return status;
}

static void note_reset(struct checked_writer *writer, struct written_stream *stream)
{
    stream->last = after_reset(writer->checked, stream->last);
    stream->phase = IN_EPISODE;
    for (int64_t age = checked_frames(writer->checked) - 1; writer->wrote && age >= 0; age--)
        writer->wrote(writer->context, later(stream->last, -age));
}

static int write_tick(struct call *call, unsigned choice, uint64_t *written)
{
    struct checked_writer *writer = call->writer;
    bool early = choice / 2 % 32 == 31;
    enum kind kind = choice % 2 ? TRANSITION : early ? RESET : STEP;
    for (uint32_t i = 0; i < call->count && kind == STEP; i++) {
        int phase = writer->streams[call->first + i].phase;
        bool resets_itself = call->vector && writer->autoreset == RR_AUTORESET_NEXT_STEP;
        if (phase == NO_EPISODE || (phase == EPISODE_ENDED && !resets_itself))
            kind = RESET;
    }
    size_buffers(call, call->count);
    call->misleads = choice / 2 % 4 == 1;
    struct move moves[MOST_STREAMS];
    bool resets[MOST_STREAMS];
    for (uint32_t i = 0; i < call->count; i++) {
        moves[i] = plan_move(call, kind, i, early && i == 0);
        resets[i] = moves[i].resets_before;
    }
    uint32_t last = call->count - 1;
    if (tries_bad_text(call, choice) && moves[last].steps && !call->warnings) {
        rr_buf note = spoil_note(call, last);
        FAILS(tick(call, kind, resets), RR_INVALID, "note", "UTF-8");
        call->notes[last] = note;
    }
    int status = tick_and_listen(call, kind, resets);
    for (uint32_t i = 0; i < call->count && status == RR_OK; i++) {
        struct written_stream *stream = &writer->streams[call->first + i];
        if (moves[i].resets_before)
            note_reset(writer, stream);
        if (moves[i].steps)
            promise(writer, stream, stream->last.step + 1, call->ids[i]);
        else
            EQ(call->ids[i], -1);
        if (call->terminated[i] || call->truncated[i])
            stream->phase = EPISODE_ENDED;
        if (moves[i].resets_after)
            note_reset(writer, stream);
        *written += moves[i].steps;
    }
    return status;
}

int checked_writer_write(struct checked_writer *writer, uint16_t choice, uint64_t *written)
{
    const struct table_config *config = &writer->checked->config;
    struct call call = {0};
    call.writer = writer;
    call.vector = choice % 4 == 3;
    call.first = call.vector ? 0 : choice % 4 % config->streams;
    call.count = call.vector ? config->streams : 1;
    call.opts = *WRITE(.timeout_ns = writer->timeout_ns, .stream = call.first);
    memset(writer->needed, 0, sizeof writer->needed);
    int status = (config->episodes ? write_tick : write_rows)(&call, choice / 4U, written);
    CHECKF(status == RR_OK || status == RR_TIMEOUT, "a write failed: %s", rr_last_error());
    return status;
}
