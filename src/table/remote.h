/* Which source a seat takes rows from, and how far each of its rings has got.
 *
 * A ring's link pairs one of its rows with one of the source's, and later rows follow one for one.
 * So the store of the head that publishes a row is also its receipt, and no kill comes between the
 * two. Only a gap or a new source needs a new link. That is written beside the present one, and
 * then takes its place by one store, before any row that it covers.
 *
 * A reader, such as a save, reads the count of links before and after the link and the head. If it
 * is unchanged, the two belong together. A writer that is stopped half way holds nobody up. */
#ifndef RR_TABLE_REMOTE_H
#define RR_TABLE_REMOTE_H

#include "format/remote.h"
#include "table/table.h"

/* Gives a ring's link, and its bounds as of that link. */
struct rri_link rri_read_link(const rr_table *table, const struct rri_ring *ring,
                              struct rri_bounds *bounds);

/* Whether a ring can have this link. Read `head` and the seat's `changes` after the link. */
bool rri_link_is_possible(const struct rri_link *link, uint64_t head, uint64_t changes);

/* Only for the holder of the ring's seat, as are the calls that change and name sources. */
void rri_write_link(const rr_table *table, const struct rri_ring *ring,
                    const struct rri_link *link);

struct rri_sources rri_read_sources(const rr_table *table, uint32_t seat);

RRI_INLINE uint64_t rri_present_source(const struct rri_sources *sources)
{
    return sources->recent[sources->changes % RRI_RECENT_SOURCES];
}

/* 0 if the seat has none, also in a table that is not `remote`. */
uint64_t rri_source_of(const rr_table *table, uint32_t seat);

/* Makes `source`, which may be 0, the seat's. That voids the links of all its rings. */
void rri_change_source(const rr_table *table, uint32_t seat, uint64_t source);

/* Sets what stats call the seat's source. */
void rri_name_source(const rr_table *table, uint32_t seat, const char host[RRI_HOST_BYTES]);

/* For a table that nobody else can see yet. */
void rri_adopt_sources(const rr_table *table, uint32_t seat, const struct rri_sources *sources);

/* What stats show of a seat that has a source. */
struct rri_remote_status {
    char host[RRI_HOST_BYTES + 1];
    double silent;
    uint64_t gaps;
    uint64_t lost;
    bool loses_rows; /* some of those were the present source's */
};

/* The seconds since the seat's last parcel, or else since the table was made. */
double rri_silent_seconds(const rr_table *table, uint32_t seat);

struct rri_remote_status rri_remote_status(const rr_table *table, uint32_t seat);

#endif
