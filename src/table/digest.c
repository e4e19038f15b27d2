#include "table/digest.h"

#include "os/lock.h"
#include "table/counts.h"

/* A single doubt is mostly a writer between its two words. Beside a writer of the first release the
 * doubts never end, so the kernel is asked about only one in this many. */
#define DOUBTS_PER_QUESTION 1024

void rri_digest_count(const rr_table *table, struct rri_uncounted *uncounted)
{
    const struct rri_settings *settings = rri_settings_of(table);
    struct rri_control *control = table->shared.control;
    if (settings->samples_per_insert > 0)
        atomic_fetch_add(&control->digest_inserts, uncounted->inserts);
    for (uint32_t bands = uncounted->bands; settings->prioritized && bands; bands &= bands - 1)
        atomic_fetch_add(&control->band_changes[__builtin_ctz(bands)], 1);
    *uncounted = (struct rri_uncounted){0};
}

void rri_digest_begin_era(const rr_table *table)
{
    atomic_fetch_add(&table->shared.control->digest_era, 1);
}

/* A writer locks its seat before it advances the epoch. So each writer that the epoch read here has
 * met is either seen by the kernel, or has left, and then the new era covers its rows. */
RRI_COLD static void try_to_vouch(const rr_table *table, uint64_t epoch)
{
    if (rri_lock_any_exclusive(table->shared.fd, RRI_SEAT_BYTE(0), rri_settings_of(table)->writers))
        return;
    rri_digest_begin_era(table);
    atomic_store(&table->shared.control->vouched_epoch, epoch);
}

bool rri_digest_holds(const rr_table *table, struct rri_digest_reader *reader)
{
    struct rri_control *control = table->shared.control;
    uint64_t vouched = atomic_load(&control->vouched_epoch);
    uint64_t epoch = atomic_load(&control->epoch);
    if (vouched == epoch)
        reader->doubts = 0;
    else if (++reader->doubts % DOUBTS_PER_QUESTION == 2)
        try_to_vouch(table, epoch);
    uint64_t last_era = reader->era;
    reader->era = atomic_load(&control->digest_era);
    return vouched == epoch && reader->era == last_era;
}

uint64_t rri_count_inserts(const rr_table *table, struct rri_insert_counter *counter, bool exact)
{
    if (!rri_has_digest(table))
        return rri_inserted(table);
    bool holds = rri_digest_holds(table, &counter->reader);
    /* The digest before the rings. The other way round, rows that came between the two would be
     * missing for good. This way they count twice, until the next exact count. */
    uint64_t counted = atomic_load(&table->shared.control->digest_inserts);
    if (exact || !holds)
        counter->offset = rri_inserted(table) - counted;
    return counted + counter->offset;
}
