#include "table/ahead.h"

#include "os/disk.h"
#include "ring/read.h"
#include "table/heap.h"

/* Ranges this near each other have no page between them. */
#define NEAR 4096

/* With a row's header, its small fields, such as the reward. */
#define HEADER_BYTES 256

/* Asking for fewer rows would cost more than their faults. */
#define FEWEST_HEADERS 4

void rri_request(struct rri_requests *requests, const char *at, size_t bytes)
{
    uintptr_t start = (uintptr_t)at;
    if (start + bytes + NEAR < (uintptr_t)requests->start ||
        start > (uintptr_t)requests->end + NEAR)
        rri_requests_end(requests);
    if (!requests->start || start < (uintptr_t)requests->start)
        requests->start = at;
    if (start + bytes > (uintptr_t)requests->end)
        requests->end = at + bytes;
}

void rri_request_run(struct rri_requests *requests, const struct rri_ring *ring, uint64_t position,
                     uint64_t bytes)
{
    bool damaged;
    for (uint64_t done = 0; done < bytes;) {
        const char *at;
        uint64_t run = rri_find_run(ring, position + done, bytes - done, &at, &damaged);
        rri_request(requests, at, run);
        done += run;
    }
}

void rri_request_box(struct rri_requests *requests, const rr_table *table,
                     const struct rri_ring *ring, uint64_t seq)
{
    const struct rri_boxes *boxes = &table->boxes;
    bool damaged;
    uint64_t place = rri_place_of(boxes, ring, seq, &damaged);
    rri_request(requests, rri_box_named(boxes, place, RRI_PEEK(&boxes->words[place]), &damaged),
                boxes->bytes);
}

void rri_requests_end(struct rri_requests *requests)
{
    if (requests->start)
        rri_disk_ask(requests->start, (size_t)(requests->end - requests->start));
    *requests = (struct rri_requests){0};
}

void rri_ask_for_rows(const rr_table *table, const struct rri_ring *ring, uint64_t from,
                      uint64_t to)
{
    if (!table->shared.on_disk || from >= to)
        return;
    struct rri_requests requests = {0};
    rri_request_run(&requests, ring, from * ring->row_bytes, (to - from) * ring->row_bytes);
    for (uint64_t seq = from; table->updater && seq < to; seq++)
        rri_request_box(&requests, table, ring, seq);
    rri_requests_end(&requests);
}

void rri_ask_for_stored(const rr_table *table, const struct rri_ring *ring, uint64_t from,
                        uint64_t to, uint64_t bytes)
{
    if (!table->shared.on_disk || from >= to)
        return;
    uint64_t row_bytes = ring->row_bytes + table->boxes.bytes;
    if (table->heaps) {
        /* A ring's values lie in the order of its rows. Torn rows only spoil the guess. */
        bool damaged;
        uint64_t start = rri_heap_position(table, rri_ring_row(ring, from, &damaged));
        const struct rri_ring *heap = rri_heap_of(table, ring);
        uint64_t stored = rri_min(rri_sub_sat(rri_ring_head(heap), start), heap->capacity);
        struct rri_requests requests = {0};
        rri_request_run(&requests, heap, start, rri_min(stored, bytes));
        rri_requests_end(&requests);
        row_bytes += stored / (to - from);
    }
    rri_ask_for_rows(table, ring, from, rri_min(to, from + 1 + bytes / row_bytes));
}

void rri_ask_for_headers_of(const rr_table *table, const int64_t *ids, const int64_t *steps,
                            size_t count)
{
    struct rri_requests requests = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t index;
        uint64_t seq;
        if (!rri_split_id(table, ids[i], &index, &seq))
            continue;
        uint64_t other = seq + (uint64_t)(steps ? steps[i] : 0);
        uint64_t last = rri_max(seq, other);
        /* A step knows how many precede it, but each plain row between must be looked at. */
        uint64_t before = rri_settings_of(table)->episodes
                              ? 0
                              : rri_min(last - rri_min(seq, other), RRI_HEADERS_AHEAD);
        bool damaged;
        for (uint64_t back = before + 1; back-- > 0;)
            rri_request(&requests, rri_ring_row(&table->rings[index], last - back, &damaged), 1);
    }
    rri_requests_end(&requests);
}

void rri_ask_for_headers(const struct rri_ring *ring, uint64_t from, uint64_t to)
{
    struct rri_requests requests = {0};
    bool damaged;
    for (uint64_t seq = from; seq < to && to - from >= FEWEST_HEADERS; seq++)
        rri_request(&requests, rri_ring_row(ring, seq, &damaged),
                    rri_min(ring->row_bytes, HEADER_BYTES));
    rri_requests_end(&requests);
}
