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
 *     the two differ once any other kind has come. They also differ if two advances cross.
 *
 * Any reader can make the two agree again, and begins a new era as it does. First it must know that
 * no writer of the first release is attached. Those hold a write lock on their seat's byte, and a
 * writer that keeps the digest turns its own into a read lock. So one question to the kernel tells.
 *
 * All accesses are sequentially consistent: whoever sees a count sees the rows that it counts. */
#ifndef RR_TABLE_DIGEST_H
#define RR_TABLE_DIGEST_H

#include "table/table.h"

RRI_INLINE bool rri_has_digest(const rr_table *table)
{
    const struct rri_settings *settings = rri_settings_of(table);
    return rri_ring_count(table) > RRI_BANDS &&
           (settings->prioritized || settings->samples_per_insert > 0);
}

/* The table has a digest. */
RRI_INLINE uint32_t rri_band_of(const rr_table *table, uint32_t ring)
{
    return ring >> (table->ring_bits - RRI_BAND_BITS);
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

/* It starts zeroed. */
struct rri_digest_reader {
    uint64_t era;
    uint32_t doubts; /* calls in a row that found the epoch not vouched for */
};

/* Whether the counts show all that writers have done since this reader's last call. If not, the
 * caller notes the counts, and then looks at every ring. */
bool rri_digest_holds(const rr_table *table, struct rri_digest_reader *reader);

/* It starts zeroed. */
struct rri_insert_counter {
    struct rri_digest_reader reader;
    uint64_t offset; /* from the digest's count to the table's */
};

/* As rri_inserted(). Unless it is to be `exact`, it may be off by one call of each writer. */
uint64_t rri_count_inserts(const rr_table *table, struct rri_insert_counter *counter, bool exact);

#endif
