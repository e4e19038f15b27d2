/* The digest: a few words that spare pacing and weighted samplers a look at every ring.
 *
 * After each call, a writer adds its inserts to one count if the table is paced. If the table is
 * prioritized, it counts a change in each band of rings that it wrote to. A reader looks at all the
 * rings once, and from then on only at how those counts have grown.
 *
 * The counts can fall behind in two ways.
 *   - A writer is killed or stopped after its rows and before its counts. They are then short by
 *     that one call. So they decide only how soon a row is noticed, never whether it is safe to
 *     read. The seat's next writer begins a new era, which sends every reader back to the rings.
 *   - A writer of the first release keeps no counts. But like any writer, it advances the epoch as
 *     it takes its seat. A writer that keeps them moves `vouched_epoch` along with the epoch, so
 *     the two differ once any other kind has come, and readers then look at every ring.
 *
 * Whoever opens a writer or a sampler makes the two agree again, and begins a new era, if no writer
 * of the first release is attached. Those hold an exclusive lock on their seat's byte, and one that
 * keeps the digest turns its own into a shared lock. So one question to the kernel tells.
 *
 * All accesses are sequentially consistent: whoever sees a count sees the rows that it counts. */
#ifndef RR_TABLE_DIGEST_H
#define RR_TABLE_DIGEST_H

#include "base/testing.h"
#include "table/table.h"

/* A look at so few rings costs no more than the digest would. This is no part of the format: a
 * writer that disagrees is taken for one of the first release. */
#define RRI_FEW_RINGS (RRI_EARLY_DIGEST ? 1U : 32U)

RRI_INLINE bool rri_has_digest(const rr_table *table)
{
    const struct rri_settings *settings = rri_settings_of(table);
    return rri_ring_count(table) > RRI_FEW_RINGS &&
           (settings->prioritized || settings->samples_per_insert > 0);
}

RRI_INLINE uint32_t rri_band_of(const rr_table *table, uint32_t ring)
{
    return ring >> rri_sub_sat(table->ring_bits, RRI_BAND_BITS);
}

/* What a writer has published, and not yet counted. */
struct rri_uncounted {
    uint64_t inserts;
    uint32_t bands; /* a bit for each */
};

/* Adds it to the digest, and zeroes it. */
void rri_digest_count(const rr_table *table, struct rri_uncounted *uncounted);

/* For a change that the counts do not show. */
void rri_digest_begin_era(const rr_table *table);

/* Makes the digest hold again, if it can. `fd` has the caller's own seat, if there is one. */
void rri_digest_renew(const rr_table *table, int fd);

/* Whether the counts show all that writers have done since the last call with this `era`, which
 * starts at 0. If not, the caller notes the counts, and then looks at every ring. */
bool rri_digest_holds(const rr_table *table, uint64_t *era);

/* It starts zeroed. */
struct rri_insert_counter {
    uint64_t era;
    uint64_t offset; /* from the digest's count to the table's */
};

/* As rri_inserted(). Unless it is to be `exact`, it may be off by one call of each writer. */
uint64_t rri_count_inserts(const rr_table *table, struct rri_insert_counter *counter, bool exact);

#endif
