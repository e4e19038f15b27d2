/* Asking a disk for bytes before they are read.
 *
 * A page fault reads one page and waits for it. A disk serves hundreds of reads at once in little
 * more time than one, so whoever is about to read many pages asks for them all first. */
#ifndef RR_TABLE_AHEAD_H
#define RR_TABLE_AHEAD_H

#include "table/table.h"

/* Joins ranges that follow each other into one request. It starts zeroed. */
struct rri_requests {
    const char *start;
    const char *end;
};

void rri_request(struct rri_requests *requests, const char *at, size_t bytes);

/* Requests bytes of a ring or a heap, counted from the start of row 0. */
void rri_request_run(struct rri_requests *requests, const struct rri_ring *ring, uint64_t position,
                     uint64_t bytes);

void rri_request_box(struct rri_requests *requests, const rr_table *table,
                     const struct rri_ring *ring, uint64_t seq);

/* Sends the last request. */
void rri_requests_end(struct rri_requests *requests);

/* Asks for all of the rows in [from, to), with their boxes. It does nothing in shared memory. */
void rri_ask_for_rows(const rr_table *table, const struct rri_ring *ring, uint64_t from,
                      uint64_t to);

/* The same for the first of them that have about this many bytes, with their values in the heap. */
void rri_ask_for_stored(const rr_table *table, const struct rri_ring *ring, uint64_t from,
                        uint64_t to, uint64_t bytes);

/* Asks for the header of each id's row; or with `steps`, for those that a shift by them reads. */
RRI_COLD void rri_ask_for_headers_of(const rr_table *table, const int64_t *ids,
                                     const int64_t *steps, size_t count);

RRI_COLD void rri_ask_for_headers(const struct rri_ring *ring, uint64_t from, uint64_t to);

#define RRI_HEADERS_AHEAD UINT64_C(256)

/* A loop over the headers of the rows in [from, to) calls one of these before it reads each. */
RRI_INLINE void rri_scan_up(const rr_table *table, const struct rri_ring *ring, uint64_t seq,
                            uint64_t from, uint64_t to)
{
    if (RRI_UNLIKELY(table->shared.on_disk) && (seq - from) % RRI_HEADERS_AHEAD == 0)
        rri_ask_for_headers(ring, seq == from ? seq : seq + RRI_HEADERS_AHEAD,
                            rri_min(seq + 2 * RRI_HEADERS_AHEAD, to));
}

RRI_INLINE void rri_scan_down(const rr_table *table, const struct rri_ring *ring, uint64_t seq,
                              uint64_t from, uint64_t to)
{
    if (RRI_UNLIKELY(table->shared.on_disk) && (to - 1 - seq) % RRI_HEADERS_AHEAD == 0)
        rri_ask_for_headers(ring, rri_max(rri_sub_sat(seq, RRI_HEADERS_AHEAD), from), seq + 1);
}

#endif
