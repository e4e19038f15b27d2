#include "checkpoint/capture.h"

#include "base/testing.h"
#include "checkpoint/replace.h"
#include "flow/consumer.h"
#include "flow/priority.h"
#include "os/sleep.h"
#include "ring/read.h"
#include "ring/wait.h"
#include "table/ahead.h"
#include "table/counts.h"
#include "table/heap.h"
#include "table/remote.h"

#include <stdlib.h>

/* The copy goes round the rings this many times, taking a share of each. So the oldest rows of
 * every ring go first, and the rows of one segment are evicted at about the same time. */
#define ROUNDS 64

/* The copy of one ring. */
struct task {
    const rr_table *table;
    const struct rri_ring *ring;
    const struct rri_ring *heap; /* or NULL */
    struct rri_saved_ring *saved;
    struct rri_link *link;     /* where that is saved, or NULL */
    uint64_t next[RRI_LANES];  /* the first position that is yet to be copied */
    uint64_t share[RRI_LANES]; /* bytes in each round */
    uint64_t overtaken_at;     /* the ring's oldest row, the last time */
    uint64_t lead;             /* the rows that were then skipped */
    uint64_t overtakings;
    bool begun;
    bool damaged;
};

/* Leaves out the rows before `seq`, and the blocks that only they refer to. */
static void start_at(struct task *task, uint64_t seq)
{
    const struct rri_ring *ring = task->ring;
    struct rri_saved_ring *saved = task->saved;
    uint64_t heap_start = saved->heap_end;
    while (task->heap && seq < saved->head) {
        const char *row = rri_ring_row(ring, seq, &task->damaged);
        uint64_t position = rri_heap_position(task->table, row);
        if (rri_chunk_survived(ring, seq)) {
            heap_start = rri_chunk_start(task->heap, position);
            break;
        }
        seq = rri_ring_bounds(ring).oldest;
    }
    saved->oldest = rri_min(seq, saved->head);
    /* Only damage could move it back. */
    saved->heap_start = rri_max(saved->heap_start, heap_start);
}

static void give_up_before(struct task *task, uint64_t seq)
{
    if (seq > task->saved->oldest)
        start_at(task, seq);
}

static uint64_t count_steps(struct task *task)
{
    const struct rri_ring *ring = task->ring;
    uint64_t head = task->saved->head;
    if (rri_ring_bounds(ring).oldest < head) {
        uint64_t steps = rri_steps_through(ring, rri_ring_row(ring, head - 1, &task->damaged));
        if (rri_row_survived(ring, head - 1))
            return steps;
    }
    /* That row is gone, and so are all the others, so the count need only be near. */
    return RRI_PEEK(&ring->words->steps);
}

/* Reads the ring's head, then the heap's head, then the oldest row.
 * With the heap's head first, a saved row could point past `heap_end`.
 * With the oldest row first, the writer could move on, and the stretch would be larger than a heap.
 */
static int fix_head(struct task *task, uint64_t *wanted)
{
    const struct rri_ring *ring = task->ring;
    struct rri_saved_ring *saved = task->saved;
    struct rri_bounds bounds = rri_ring_bounds(ring);
    if (task->link)
        *task->link = rri_read_link(task->table, ring, &bounds);
    *saved = (struct rri_saved_ring){.head = bounds.head};
    *wanted = bounds.head - bounds.oldest;
    if (task->heap) {
        saved->heap_end = rri_ring_head(task->heap);
        saved->raw_bytes = RRI_PEEK(&task->heap->words->raw_bytes);
    }
    start_at(task, rri_max(bounds.oldest, rri_ring_bounds(ring).oldest));
    if (rri_settings_of(task->table)->episodes)
        saved->steps = rri_min(count_steps(task), saved->head);
    task->damaged |=
        rri_mul_sat(saved->head, rri_max(rri_max(ring->row_bytes, task->table->boxes.bytes),
                                         sizeof(float))) > RRI_MAX_POSITION;
    task->damaged |= task->heap && saved->heap_end - saved->heap_start >
                                       (uint64_t)task->heap->chunks << task->heap->chunk_shift;
    return task->damaged ? rri_fail_damaged(task->table) : RR_OK;
}

/* Call it before the heads are read. A cursor that is a little old only makes rows come again, but
 * one that is newer than its head would skip rows that are written after a load. */
static void note_consumers(const rr_table *table, struct rri_manifest *manifest)
{
    uint64_t *cursor = manifest->cursors;
    for (uint32_t i = 0; i < rri_settings_of(table)->consumer_count; i++) {
        manifest->dropped[i] = RRI_PEEK(&table->consumers[i].dropped) != 0;
        /* E8 acquire, pairs with the release in rri_consumer_advance(): the head is at least the
         * cursor. */
        for (uint32_t ring = 0; ring < rri_ring_count(table); ring++)
            *cursor++ = atomic_load_explicit(rri_cursor(table, i, ring), memory_order_acquire);
    }
}

/* `wanted` gets the rows that each ring holds. */
static int fix_heads(struct rri_capture *capture, struct task *tasks, uint64_t *wanted)
{
    const rr_table *table = capture->table;
    struct rri_manifest *manifest = &capture->dir->manifest;
    rr_counters counters = {.size = sizeof counters};
    RRI_TRY(rr_count(table, &counters));
    manifest->header.sampled = counters.sampled;
    manifest->header.saved_at = rri_wall_now();
    note_consumers(table, manifest);
    capture->wanted = 0;
    for (uint32_t i = 0; i < rri_ring_count(table); i++) {
        tasks[i] = (struct task){.table = table,
                                 .ring = &table->rings[i],
                                 .heap = table->heaps ? &table->heaps[i] : NULL,
                                 .saved = &manifest->rings[i],
                                 .link = table->links ? &manifest->links[i] : NULL};
        RRI_TRY(fix_head(&tasks[i], &wanted[i]));
        capture->wanted += wanted[i];
    }
    /* After the heads, so that the checkpoint knows the source of each row that it has. A source
     * that it did not know could take another seat after a load, and send those rows again. */
    for (uint32_t seat = 0; table->sources && seat < rri_settings_of(table)->writers; seat++)
        manifest->sources[seat] = rri_read_sources(table, seat);
    manifest->header.paced_samples = RRI_PEEK(&table->shared.control->paced_samples);
    RRI_CRASH_POINT("save.fixed");
    return RR_OK;
}

/* Whether the writer may have reused what lay at this position. A block outlasts its rows. */
static bool is_gone(const struct rri_manifest *manifest, const struct task *task,
                    enum rri_lane lane, uint64_t position)
{
    if (lane == RRI_LANE_HEAP)
        return !rri_chunk_survived(task->heap, position);
    return !rri_row_survived(task->ring, position / rri_max(rri_lane_unit(manifest, lane), 1));
}

/* How many of the rows from `oldest` on to skip. Going on from the oldest is right after a hiccup,
 * but against a writer that is faster than the disk it would end with nothing. So the second time
 * the copy takes a small lead. If the writer uses that up too, the rows that it evicted meanwhile
 * tell how much faster it is, and so what lead will last to the end. To be overtaken there loses
 * everything, hence the margin. */
static uint64_t choose_lead(const struct task *task, uint64_t oldest)
{
    uint64_t left = rri_sub_sat(task->saved->head, oldest);
    if (task->overtakings < 2)
        return task->overtakings * (left / 32);
    uint64_t evicted = rri_max(rri_sub_sat(oldest, task->overtaken_at), task->lead + 1);
    double pace = (double)(evicted - task->lead) / (double)evicted;
    return left - rri_min((uint64_t)((double)left * pace * 3 / 4) + 1, left);
}

/* Moves a copy that the writer has passed. It skips no row that a named consumer may need. */
static void get_ahead(struct task *task)
{
    uint64_t oldest = rri_ring_bounds(task->ring).oldest;
    if (task->begun && rri_settings_of(task->table)->consumer_count == 0) {
        task->lead = choose_lead(task, oldest);
        task->overtaken_at = oldest;
        task->overtakings++;
    }
    give_up_before(task, oldest + task->lead);
}

static void read_priorities(const rr_table *table, const struct rri_ring *ring, uint64_t position,
                            uint64_t bytes, char *to)
{
    const _Atomic uint64_t *words = table->priorities + ring->first_leaf;
    uint64_t leaves = rri_leaf_count(ring);
    uint64_t leaf = position / sizeof(float) % leaves;
    for (uint64_t done = 0; done < bytes; done += sizeof(float)) {
        uint32_t bits = (uint32_t)RRI_PEEK(&words[leaf]);
        memcpy(to + done, &bits, sizeof bits);
        leaf = leaf + 1 == leaves ? 0 : leaf + 1;
    }
}

/* A writer may be overwriting these bytes. */
static void read_rows(const struct rri_ring *ring, uint64_t position, uint64_t bytes, char *to,
                      bool *damaged)
{
    for (uint64_t done = 0; done < bytes;) {
        const char *from;
        uint64_t run = rri_find_run(ring, position + done, bytes - done, &from, damaged);
        memcpy(to + done, from, run);
        done += run;
    }
}

/* A box that a stripe's end divides is copied to `held` first, so that its parts are of one moment.
 */
static void read_boxes(struct task *task, uint64_t position, uint64_t bytes, char *to, char *held)
{
    const struct rri_boxes *boxes = &task->table->boxes;
    for (uint64_t done = 0; done < bytes;) {
        uint64_t within = (position + done) % boxes->bytes;
        uint64_t part = rri_min(boxes->bytes - within, bytes - done);
        if (within == 0)
            rri_read_box(boxes, task->ring, (position + done) / boxes->bytes, 0, boxes->bytes,
                         part == boxes->bytes ? to + done : held, &task->damaged);
        if (part < boxes->bytes)
            memcpy(to + done, held + within, part);
        done += part;
    }
}

/* What is yet to be copied of a lane. */
static struct rri_stretch rest_of(const struct rri_manifest *manifest, const struct task *task,
                                  enum rri_lane lane)
{
    struct rri_stretch rest = rri_stretch_of(manifest, task->saved, lane);
    rest.start = rri_min(rri_max(rest.start, task->next[lane]), rest.end);
    return rest;
}

static uint64_t bytes_left(const struct rri_manifest *manifest, const struct task *task,
                           enum rri_lane lane)
{
    struct rri_stretch rest = rest_of(manifest, task, lane);
    return rest.end - rest.start;
}

/* Asks a disk for the `bytes` that are about to be copied, and for the stripe after them. */
static void ask_ahead(const struct rri_manifest *manifest, const struct task *task,
                      enum rri_lane lane, uint64_t at, uint64_t bytes)
{
    const rr_table *table = task->table;
    uint64_t end =
        rri_min(at + bytes + manifest->header.stripe_bytes, rest_of(manifest, task, lane).end);
    struct rri_requests requests = {0};
    if (lane == RRI_LANE_ROWS || lane == RRI_LANE_HEAP)
        rri_request_run(&requests, lane == RRI_LANE_HEAP ? task->heap : task->ring, at, end - at);
    for (uint64_t next = at; lane == RRI_LANE_BOXES && next < end; next += table->boxes.bytes)
        rri_request_box(&requests, table, task->ring, next / table->boxes.bytes);
    rri_requests_end(&requests);
}

static int copy_share(struct rri_capture *capture, struct task *task, enum rri_lane lane)
{
    const struct rri_manifest *manifest = &capture->dir->manifest;
    struct rri_segment_writer *writer =
        rri_lane_changes(lane) ? &capture->changing : &capture->rows;
    for (uint64_t share = task->share[lane]; share > 0 && bytes_left(manifest, task, lane) > 0;) {
        char *to;
        uint64_t room;
        RRI_TRY(rri_segment_room(writer, &to, &room));
        if (is_gone(manifest, task, lane, rest_of(manifest, task, lane).start))
            get_ahead(task);
        uint64_t at = rest_of(manifest, task, lane).start;
        uint64_t bytes = rri_min(rri_min(room, share), bytes_left(manifest, task, lane));
        if (bytes == 0)
            break;
        if (task->table->shared.on_disk)
            ask_ahead(manifest, task, lane, at, bytes);
        RRI_CRASH_POINT("save.copying");
        if (lane == RRI_LANE_PRIORITIES)
            read_priorities(task->table, task->ring, at, bytes, to);
        else if (lane == RRI_LANE_BOXES)
            read_boxes(task, at, bytes, to, capture->box);
        else
            read_rows(lane == RRI_LANE_HEAP ? task->heap : task->ring, at, bytes, to,
                      &task->damaged);
        RRI_CRASH_POINT("save.copied");
        if (is_gone(manifest, task, lane, at + bytes))
            get_ahead(task);
        else if (is_gone(manifest, task, lane, at))
            give_up_before(task, rri_ring_bounds(task->ring).oldest);
        RRI_TRY(rri_segment_commit(writer, task->ring->index, lane, at, bytes));
        task->next[lane] = at + bytes;
        task->begun = true;
        share -= bytes;
        /* Another ring's turn would overwrite the box that is held. */
        if (lane == RRI_LANE_BOXES && share == 0)
            share = rri_round_up(at + bytes, task->table->boxes.bytes) - (at + bytes);
    }
    return task->damaged ? rri_fail_damaged(task->table) : RR_OK;
}

/* Returns the bytes that there are to copy. */
static uint64_t plan_lane(const struct rri_capture *capture, struct task *tasks, enum rri_lane lane)
{
    const struct rri_manifest *manifest = &capture->dir->manifest;
    uint64_t total = 0;
    for (uint32_t i = 0; i < rri_ring_count(capture->table); i++) {
        if (!rri_lane_changes(lane))
            tasks[i].next[lane] = rri_stretch_of(manifest, &capture->kept[i], lane).end;
        uint64_t bytes = bytes_left(manifest, &tasks[i], lane);
        tasks[i].share[lane] =
            rri_round_up(rri_divide_up(bytes, ROUNDS), manifest->header.stripe_bytes);
        total += bytes;
    }
    return total;
}

static int copy_lanes(struct rri_capture *capture, struct task *tasks, enum rri_lane first,
                      enum rri_lane last)
{
    struct task *end = tasks + rri_ring_count(capture->table);
    for (struct task *task = tasks; task < end; task++) {
        task->lead = task->overtakings = 0;
        task->begun = false;
    }
    for (bool more = true; more;) {
        more = false;
        for (struct task *task = tasks; task < end; task++) {
            for (enum rri_lane lane = first; lane <= last; lane++) {
                RRI_TRY(copy_share(capture, task, lane));
                more |= bytes_left(&capture->dir->manifest, task, lane) > 0;
            }
        }
    }
    return RR_OK;
}

static int try_capture(struct rri_capture *capture, struct task *tasks, uint64_t *wanted)
{
    struct rri_checkpoint_dir *dir = capture->dir;
    RRI_TRY(fix_heads(capture, tasks, wanted));
    capture->changing.expected =
        plan_lane(capture, tasks, RRI_LANE_PRIORITIES) + plan_lane(capture, tasks, RRI_LANE_BOXES);
    capture->rows.expected =
        plan_lane(capture, tasks, RRI_LANE_ROWS) + plan_lane(capture, tasks, RRI_LANE_HEAP);
    dir->total = dir->done + capture->changing.expected + capture->rows.expected;
    /* Priorities go first: they are few, and a row is of no use without its own. */
    RRI_TRY(copy_lanes(capture, tasks, RRI_LANE_PRIORITIES, RRI_LANE_PRIORITIES));
    return copy_lanes(capture, tasks, RRI_LANE_ROWS, RRI_LANE_BOXES);
}

static int fail_overtaken(const struct rri_capture *capture)
{
    return rri_fail(RR_BUSY,
                    "writers overtook most rows of table \"%s\" in each try to save it, so any "
                    "checkpoint at %s stays; slow them down, or give it a larger capacity",
                    capture->table->name, capture->dir->directory.path);
}

static int capture_enough(struct rri_capture *capture, struct task *tasks, uint64_t *wanted)
{
    struct rri_manifest *manifest = &capture->dir->manifest;
    uint64_t kept_pieces = rri_count_of(manifest, RRI_ARRAY_PIECES);
    struct rri_retry_budget retries = {0};
    for (uint64_t copied = 0;;) {
        RRI_TRY(try_capture(capture, tasks, wanted));
        enum rri_verdict verdict = rri_judge_copy(manifest, wanted, capture->table, capture->old);
        if (verdict == RRI_COPY_GOOD)
            return RR_OK;
        /* Each try takes room on the disk until the save ends, so large ones must be few. It is
         * worth more room to get past a try that is useless. */
        copied += rri_manifest_rows(manifest);
        uint64_t most = capture->wanted * (verdict == RRI_COPY_POOR ? 1 : 2);
        if (copied > most || rri_retries_are_spent(&retries))
            return verdict == RRI_COPY_POOR ? RR_OK : fail_overtaken(capture);
        manifest->header.counts[RRI_ARRAY_PIECES] = kept_pieces;
        rri_segment_rewind(&capture->changing);
        rri_segment_rewind(&capture->rows);
        RRI_TRY(rri_report_progress(capture->dir, 0));
    }
}

int rri_capture(struct rri_capture *capture)
{
    const rr_table *table = capture->table;
    struct task *tasks = calloc(rri_ring_count(table), sizeof *tasks);
    uint64_t *wanted = calloc(rri_ring_count(table), sizeof *wanted);
    capture->box = malloc(table->boxes.bytes + 1);
    int status = tasks && wanted && capture->box ? capture_enough(capture, tasks, wanted)
                                                 : rri_fail_memory();
    free(capture->box);
    free(wanted);
    free(tasks);
    /* Last, so that it is at least each priority that was saved. */
    capture->dir->manifest.header.max_priority = RRI_PEEK(&table->shared.control->max_priority);
    return status;
}
