/* Making a parcel. The rows are copied with no pin, and kept only if they are still live then. */
#include "parcel/packer.h"

#include "base/sized.h"
#include "flow/consumer.h"
#include "parcel/envelope.h"
#include "ring/read.h"
#include "table/ahead.h"

/* After so many, a ring whose writer keeps overtaking the copy waits for the next parcel. */
#define TRIES 8

/* Appends rows from the run's first on, until the parcel has `end` bytes. The first run of a parcel
 * takes one row in any case. */
static int encode_run(rr_packer *packer, const struct rri_ring *ring, uint64_t head, uint64_t end,
                      struct rri_parcel_run *run)
{
    struct rri_draft *draft = &packer->draft;
    bool takes_one = draft->used == sizeof packer->header;
    RRI_TRY(rri_draft_reserve(draft, sizeof *run));
    draft->used += sizeof *run;
    draft->damaged = false;
    rri_ask_for_stored(packer->table, ring, run->first, head, rri_sub_sat(end, draft->used));
    memset(draft->keys, 0, rri_schema_of(packer->table)->count * sizeof *draft->keys);
    for (run->rows = 0; run->first + run->rows < head && !draft->damaged; run->rows++) {
        size_t before = draft->used;
        RRI_TRY(rri_draft_reserve(draft, packer->largest_row));
        RRI_CRASH_POINT("parcel.copying");
        rri_encode_row(draft, packer->table, ring, run->first + run->rows);
        if (draft->used > end && (run->rows || !takes_one)) {
            draft->used = before;
            break;
        }
    }
    return RR_OK;
}

/* Where to try again, after the writer has overtaken a copy from `first`. A lead keeps it from
 * doing so each time, but a named consumer skips no row that it holds writers back for. */
static uint64_t start_after_overtaking(const rr_packer *packer, const struct rri_ring *ring)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    int consumer = packer->follower->consumer;
    return consumer >= 0 ? RRI_PEEK(rri_cursor(packer->table, (uint32_t)consumer, ring->index))
                         : bounds.oldest + (bounds.head - bounds.oldest) / 2;
}

/* 1 if it has appended a run, 0 if not, or an error. The caller takes back what is not a run. */
static int pack_stream(rr_packer *packer, uint32_t index, uint64_t end)
{
    struct rri_outgoing *stream = &packer->streams[index];
    const struct rri_ring *ring = stream->ring;
    struct rri_draft *draft = &packer->draft;
    size_t start = draft->used;
    uint64_t skip_to = 0;
    for (int tries = 0; tries < TRIES; tries++, skip_to = start_after_overtaking(packer, ring)) {
        struct rri_bounds bounds = rri_ring_bounds(ring);
        uint64_t floor = rri_max(rri_max(bounds.oldest, rri_min(skip_to, bounds.head)),
                                 packer->newest ? rri_sub_sat(bounds.head, 1) : 0);
        struct rri_parcel_run run = {rri_min(rri_max(stream->packed.row, floor), bounds.head),
                                     .stream = (uint16_t)index};
        RRI_TRY(encode_run(packer, ring, bounds.head, end, &run));
        /* A row that did not fit may have seemed damaged too, and only because it was evicted. */
        if ((run.rows || draft->damaged) && !rri_row_survived(ring, run.first)) {
            draft->used = start;
            continue;
        }
        if (draft->damaged)
            return rri_fail_damaged(packer->table);
        struct rri_progress packed = {run.first + run.rows, run.first + run.rows == bounds.cut};
        if (!run.rows && (!packed.cut || run.first < bounds.head))
            break;
        run.flags = (run.first == floor ? RRI_RUN_SKIPS : 0) | (packed.cut ? RRI_RUN_CUT : 0);
        memcpy(draft->bytes + start, &run, sizeof run);
        stream->packed = packed;
        return 1;
    }
    return 0;
}

/* Each stream that has news gets an equal share of the room that is left. */
static int pack_streams(rr_follower *follower, struct rri_wait *wait, void *context)
{
    (void)follower;
    rr_packer *packer = context;
    uint32_t streams = packer->header.envelope.streams;
    uint32_t sharers = 0;
    for (uint32_t i = 0; i < streams; i++)
        sharers += rri_count_beyond(packer->streams[i].ring, packer->streams[i].packed) > 0;
    bool has_news = sharers > 0;
    for (uint32_t i = 0, first = packer->first_served; i < streams && sharers; i++) {
        uint32_t index = (first + i) % streams;
        uint64_t left = rri_sub_sat(packer->max_bytes, packer->draft.used);
        if (!rri_count_beyond(packer->streams[index].ring, packer->streams[index].packed))
            continue;
        if (packer->header.runs && left < sizeof(struct rri_parcel_run))
            break;
        uint64_t share = rri_min(rri_max(left / sharers--, 2 * packer->largest_row), left);
        size_t start = packer->draft.used;
        int runs = pack_stream(packer, index, start + share);
        if (runs <= 0)
            packer->draft.used = start;
        RRI_TRY(runs);
        packer->header.runs += (uint32_t)runs;
        packer->first_served = runs ? (index + 1) % streams : packer->first_served;
    }
    if (has_news && !packer->header.runs)
        RRI_TRY(rri_check_outcome(wait, RRI_OVERTAKEN));
    return packer->header.runs > 0;
}

/* Gives each stream a run of no rows, which says how far it has been packed. If the parcel with its
 * last rows was lost, no later one would show that, and a writer might wait for them for ever. */
static int pack_progress(rr_packer *packer)
{
    struct rri_draft *draft = &packer->draft;
    uint32_t streams = packer->header.envelope.streams;
    uint64_t fitting = rri_sub_sat(packer->max_bytes, draft->used) / sizeof(struct rri_parcel_run);
    uint64_t count = rri_min(rri_max(fitting, 1), streams);
    RRI_TRY(rri_draft_reserve(draft, count * sizeof(struct rri_parcel_run)));
    for (; count > 0; count--, packer->first_served = (packer->first_served + 1) % streams) {
        const struct rri_outgoing *stream = &packer->streams[packer->first_served];
        struct rri_parcel_run run = {stream->packed.row, .stream = (uint16_t)packer->first_served};
        if (run.first == 0)
            continue;
        run.flags = rri_ring_bounds(stream->ring).cut == run.first ? RRI_RUN_CUT : 0;
        memcpy(draft->bytes + draft->used, &run, sizeof run);
        draft->used += sizeof run;
        packer->header.runs++;
    }
    return RR_OK;
}

/* Lets the table's stats show how far behind the packer is. */
static void show_progress(const rr_packer *packer)
{
    rr_follower *follower = packer->follower;
    for (uint32_t i = 0; i < follower->position_count; i++)
        (void)rri_put_near(follower, &follower->positions[i], packer->streams[i].packed.row);
    rri_show_positions(follower);
}

int rr_pack(rr_packer *packer, int64_t timeout_ns, rr_buf *parcel)
{
    RRI_REQUIRE(parcel);
    *parcel = (rr_buf){0};
    RRI_REQUIRE(packer);
    RRI_TRY(rri_check_follower(packer->follower));
    struct rri_draft *draft = &packer->draft;
    draft->used = sizeof packer->header;
    packer->header.runs = 0;
    int status = rri_await_rows(packer->follower, timeout_ns, pack_streams, packer);
    /* The runs so far count as packed, so they must go. The error will come again. */
    if (!packer->header.runs)
        RRI_TRY(status < 0 ? status : pack_progress(packer));
    packer->header.lag = rr_packer_lag(packer);
    memcpy(draft->bytes, &packer->header, sizeof packer->header);
    show_progress(packer);
    *parcel = (rr_buf){draft->bytes, draft->used};
    rri_seal(*parcel, RRI_PARCEL_MAGIC);
    return RR_OK;
}
