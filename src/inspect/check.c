/* rr_check(): tests what must hold at every instant, in a table that is in use.
 *
 * It takes no pin, so a writer may reuse a chunk under it. A fault in a row or a directory counts
 * only if the row is still live afterwards. Of two counters that only grow, the one that must not
 * be the larger is read first. */
#include "inspect/check.h"

#include "base/text.h"
#include "flow/consumer.h"
#include "flow/priority.h"
#include "ring/lease.h"
#include "ring/read.h"
#include "schema/header.h"
#include "table/ahead.h"
#include "table/counts.h"
#include "table/heap.h"
#include "table/remote.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_REPORTS 100
#define FLOAT_INFINITY UINT32_C(0x7f800000)

struct checker {
    const rr_table *table;
    rr_fault_hook hook;
    void *context;
    uint64_t first_row; /* earlier ones are not looked at */
    uint64_t faults;
    char first[256];
};

static RRI_PRINTF(2) void fault(struct checker *checker, const char *format, ...)
{
    char text[sizeof checker->first];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (checker->faults == 0)
        rri_append(checker->first, sizeof checker->first, "%s", text);
    if (checker->faults++ < MOST_REPORTS && checker->hook)
        checker->hook(checker->context, text);
}

/* For the word that must be behind another: the pin (E6), `log_done` (E9), the cut (E2), the tail
 * (E11) and a cursor (E8). Without it, the load of the other word could return an older value. */
static uint64_t acquire(const _Atomic uint64_t *word)
{
    return atomic_load_explicit((_Atomic uint64_t *)word, memory_order_acquire);
}

/* Reads through the descriptor, since the mapping of a file that has shrunk gives SIGBUS. */
static int check_file(struct checker *checker)
{
    const rr_table *table = checker->table;
    struct rri_file_info file;
    RRI_TRY(rri_shm_info(table->shared.fd, &file));
    struct rri_config stored = {0};
    int status = rri_config_from_header(&stored, table->shared.fd, file.bytes);
    uint64_t id = stored.id;
    rri_config_free(&stored);
    if (status == RR_CORRUPT)
        fault(checker, "%s", rr_last_error());
    else if (status == RR_OK && id != table->config.id)
        fault(checker, "the file was overwritten with another table");
    return status == RR_CORRUPT ? RR_OK : status;
}

static void check_control(struct checker *checker)
{
    const struct rri_shared_words *shared = &checker->table->shared;
    struct rri_control *control = shared->control;
    if (RRI_PEEK(&control->epoch) == 0)
        fault(checker, "the epoch is 0");
    if (RRI_PEEK(&control->slots_used) > shared->slot_count)
        fault(checker, "more reader slots were used than the %u there are", shared->slot_count);
    if (RRI_PEEK(&control->max_priority) >= FLOAT_INFINITY)
        fault(checker, "the largest priority is negative or not finite");
}

static void check_slot(struct checker *checker, uint32_t index)
{
    const struct rri_shared_words *shared = &checker->table->shared;
    struct rri_slot *slot = &shared->slots[index];
    uint64_t pin = acquire(&slot->pin);
    if (pin > RRI_PEEK(&shared->control->epoch))
        fault(checker, "slot %u is pinned in an epoch that has not come", index);
    uint64_t done = acquire(&slot->log_done);
    if (done > RRI_PEEK(&slot->log_begun))
        fault(checker, "slot %u has finished more priority updates than it began", index);
    if (RRI_PEEK(&slot->kind) >= RRI_SLOT_KINDS ||
        RRI_PEEK(&slot->consumer) > rri_settings_of(checker->table)->consumer_count)
        fault(checker, "slot %u is of no kind, or holds a consumer that does not exist", index);
}

static void check_lease(struct checker *checker, uint32_t index)
{
    const rr_table *table = checker->table;
    uint64_t word = RRI_PEEK(&table->shared.leases[index].word);
    if (word != 0 && (rri_lease_slot(word) >= table->shared.slot_count ||
                      rri_lease_ring(word) >= rri_ring_count(table) ||
                      (uint32_t)word >= table->rings[rri_lease_ring(word)].chunks))
        fault(checker, "lease %u names a slot, ring or chunk that does not exist", index);
}

static struct rri_phrase ring_name(const rr_table *table, const struct rri_ring *ring)
{
    struct rri_phrase name = {""};
    uint32_t streams = rri_settings_of(table)->streams;
    rri_append(name.text, sizeof name.text, "writer %u, stream %u", ring->index / streams,
               ring->index % streams);
    return name;
}

/* These return what is wrong, or NULL. */

static const char *head_fault(const rr_table *table, const struct rri_ring *ring)
{
    uint64_t behind = rri_max(acquire(&ring->words->cut), acquire(&ring->words->tail));
    uint64_t cursor = 0;
    for (uint32_t i = 0; i < rri_settings_of(table)->consumer_count; i++)
        cursor = rri_max(cursor, acquire(rri_cursor(table, i, ring->index)));
    uint64_t head = RRI_PEEK(&ring->words->head);
    if (head > (uint64_t)INT64_MAX >> table->ring_bits)
        return "its head is past the last possible id";
    if (behind > head)
        return "its tail or its cut is past its head";
    return cursor > head ? "a consumer has acknowledged rows past its head" : NULL;
}

static const char *link_fault(const rr_table *table, const struct rri_ring *ring)
{
    struct rri_bounds bounds;
    struct rri_link link = rri_read_link(table, ring, &bounds);
    uint32_t seat = ring->index / rri_settings_of(table)->streams;
    return rri_link_is_possible(&link, bounds.head, rri_read_sources(table, seat).changes)
               ? NULL
               : "its link to its source's rows is impossible";
}

/* `last_rows` is zeroed. It gets, for each chunk, the last row that it holds, plus 1. */
static const char *directory_fault(const struct rri_ring *ring, uint64_t *last_rows)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    for (uint64_t seq = bounds.oldest; seq < bounds.head;) {
        bool damaged = false;
        uint32_t chunk = rri_ring_chunk(ring, seq, &damaged);
        if (damaged)
            return "its directory names a chunk that does not exist";
        if (last_rows[chunk] && rri_row_survived(ring, last_rows[chunk] - 1))
            return "its directory names one chunk twice";
        seq += rri_min(rri_rows_left_in_chunk(ring, seq), bounds.head - seq);
        last_rows[chunk] = seq;
    }
    return NULL;
}

static const char *step_fault(const struct rri_ring *ring, const char *row, const char *before)
{
    uint32_t step = rri_row_step(row);
    if ((step == 0) != ((rri_row_flags(row) & RRI_FIRST) != 0))
        return "is marked as both a step and a reset, or as neither";
    if (!before)
        return NULL;
    if (step != 0 && (step != rri_row_step(before) + 1 ||
                      rri_row_flags(before) & (RRI_TERMINATED | RRI_TRUNCATED)))
        return "does not continue the episode of the row before it";
    uint32_t growth = (uint32_t)(rri_steps_through(ring, row) - rri_steps_through(ring, before));
    return growth != (step != 0) ? "miscounts its ring's steps" : NULL;
}

static const char *priority_fault(const rr_table *table, const struct rri_ring *ring, uint64_t seq,
                                  bool is_reset)
{
    uint64_t word = RRI_PEEK(&table->priorities[rri_leaf(ring, seq)]);
    uint32_t laps_on = (uint32_t)((word >> 32) - (rri_priority_word(ring, seq, 0) >> 32));
    /* The word is already the next occupant's: this row was evicted while we looked. */
    if (laps_on == 1)
        return NULL;
    if (laps_on != 0)
        return "has the priority of another row";
    bool sound = is_reset ? (uint32_t)word == RRI_NO_PRIORITY : (uint32_t)word < FLOAT_INFINITY;
    return sound ? NULL : "has an impossible priority";
}

static const char *span_fault(const rr_table *table, const struct rri_ring *ring, const char *row)
{
    const struct rri_schema *schema = rri_schema_of(table);
    const struct rri_ring *heap = rri_heap_of(table, ring);
    for (const struct rri_column *at = schema->columns; at < schema->columns + schema->count;
         at++) {
        if (!rri_is_in_heap(at))
            continue;
        struct rri_span span = rri_row_span(row, at->offset);
        struct rri_encoded value;
        if (!rri_locate(heap, row, at, &value) ||
            rri_add_sat(span.position, span.length) > rri_ring_head(heap))
            return "refers to bytes outside its heap";
    }
    return NULL;
}

static const char *row_fault(const rr_table *table, const struct rri_ring *ring, uint64_t seq,
                             bool has_predecessor)
{
    const struct rri_settings *settings = rri_settings_of(table);
    bool damaged = false;
    const char *row = rri_ring_row(ring, seq, &damaged);
    unsigned known = settings->episodes ? RRI_FIRST | RRI_TERMINATED | RRI_TRUNCATED : RRI_FIRST;
    const char *wrong = rri_row_flags(row) & ~known ? "has unknown flags" : NULL;
    if (!wrong && settings->episodes)
        wrong =
            step_fault(ring, row, has_predecessor ? rri_ring_row(ring, seq - 1, &damaged) : NULL);
    if (!wrong && table->heaps)
        wrong = span_fault(table, ring, row);
    if (!wrong && settings->prioritized)
        wrong = priority_fault(table, ring, seq, settings->episodes && rri_row_step(row) == 0);
    return wrong;
}

/* Newest first: if a row turns out to have been evicted, so have all the rest. One fault will do.
 */
static void check_rows(struct checker *checker, const struct rri_ring *ring)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    for (uint64_t seq = bounds.head; seq-- > rri_max(bounds.oldest, checker->first_row);) {
        bool has_predecessor = rri_settings_of(checker->table)->episodes && seq > bounds.oldest;
        rri_scan_down(checker->table, ring, seq, rri_max(bounds.oldest, checker->first_row),
                      bounds.head);
        const char *wrong = row_fault(checker->table, ring, seq, has_predecessor);
        if (!wrong)
            continue;
        if (rri_row_survived(ring, seq - has_predecessor))
            fault(checker, "%s: row %" PRIu64 " %s", ring_name(checker->table, ring).text, seq,
                  wrong);
        return;
    }
}

static int check_directory(struct checker *checker, const struct rri_ring *ring,
                           const struct rri_ring *owner)
{
    uint64_t *last_rows = calloc(ring->chunks, sizeof *last_rows);
    if (!last_rows)
        return rri_fail_memory();
    const char *wrong = directory_fault(ring, last_rows);
    free(last_rows);
    if (wrong)
        fault(checker, "%s%s: %s", ring == owner ? "" : "the heap of ",
              ring_name(checker->table, owner).text, wrong);
    return RR_OK;
}

/* Each part is looked at only if those that lead to it are sound. */
static int check_ring(struct checker *checker, const struct rri_ring *ring)
{
    const rr_table *table = checker->table;
    uint64_t faults = checker->faults;
    const char *wrong = head_fault(table, ring);
    if (!wrong && table->links)
        wrong = link_fault(table, ring);
    if (wrong)
        fault(checker, "%s: %s", ring_name(table, ring).text, wrong);
    else
        RRI_TRY(check_directory(checker, ring, ring));
    if (table->heaps)
        RRI_TRY(check_directory(checker, rri_heap_of(table, ring), ring));
    if (checker->faults == faults)
        check_rows(checker, ring);
    return RR_OK;
}

static int check_boxes(struct checker *checker)
{
    uint64_t spare;
    int status = rri_find_spare(&checker->table->boxes, &spare);
    if (status == RR_CORRUPT)
        fault(checker, "%s", rr_last_error());
    return status == RR_CORRUPT ? RR_OK : status;
}

static int check_contents(struct checker *checker)
{
    const rr_table *table = checker->table;
    check_control(checker);
    for (uint32_t i = 0; i < table->shared.slot_count; i++)
        check_slot(checker, i);
    for (uint32_t i = 0; i < table->shared.lease_count; i++)
        check_lease(checker, i);
    for (uint32_t i = 0; i < rri_ring_count(table); i++)
        RRI_TRY(check_ring(checker, &table->rings[i]));
    return table->updater ? check_boxes(checker) : RR_OK;
}

static int conclude(const struct checker *checker)
{
    if (checker->faults == 0)
        return RR_OK;
    return rri_fail(RR_CORRUPT, "table \"%s\" is damaged in %s place%s: %s%s", checker->table->name,
                    rri_number(checker->faults).text, checker->faults > 1 ? "s" : "",
                    checker->faults > 1 ? "first, " : "", checker->first);
}

int rri_check_file(const rr_table *table)
{
    struct checker checker = {.table = table};
    RRI_TRY(check_file(&checker));
    if (checker.faults == 0)
        check_control(&checker);
    return conclude(&checker);
}

int rri_check_ring(const rr_table *table, const struct rri_ring *ring, uint64_t first_row)
{
    struct checker checker = {.table = table, .first_row = first_row};
    RRI_TRY(check_ring(&checker, ring));
    return conclude(&checker);
}

int rr_check(const rr_table *table, rr_fault_hook hook, void *context)
{
    RRI_REQUIRE(table);
    struct checker checker = {.table = table, .hook = hook, .context = context};
    RRI_TRY(check_file(&checker));
    if (checker.faults == 0)
        RRI_TRY(check_contents(&checker));
    return conclude(&checker);
}
