#include "table/digest.h"

#include "os/lock.h"
#include "table/counts.h"

/* Running writers spoil a try to renew the digest by advancing the epoch in the middle of it. */
#define TRIES 64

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

static bool vouches_for(uint64_t vouched, uint64_t epoch)
{
    return (vouched ^ epoch << RRI_VOUCHED_SHIFT) >> RRI_VOUCHED_SHIFT == 0;
}

/* A writer locks its seat before it advances the epoch. So each writer that has moved the epoch
 * that is read here is either seen by the kernel, or has left, and the new era covers its rows. */
void rri_digest_renew(const rr_table *table, int fd)
{
    struct rri_control *control = table->shared.control;
    uint32_t seats = rri_settings_of(table)->writers;
    for (int i = 0; i < TRIES; i++) {
        uint64_t vouched = atomic_load(&control->vouched_epoch);
        uint64_t epoch = atomic_load(&control->epoch);
        bool advancing = vouched % (UINT64_C(1) << RRI_VOUCHED_SHIFT) != 0;
        if (!advancing && vouches_for(vouched, epoch))
            return;
        if (rri_lock_any_exclusive(fd, RRI_SEAT_BYTE(0), seats))
            return;
        /* A writer that is in the middle of an advance would go on to vouch for one epoch too many,
         * and so hide a writer of the first release. With no seat held, it was killed there. */
        if (advancing && rri_lock_any_held(fd, RRI_SEAT_BYTE(0), seats))
            continue;
        rri_digest_begin_era(table);
        if (atomic_compare_exchange_strong(&control->vouched_epoch, &vouched,
                                           epoch << RRI_VOUCHED_SHIFT))
            return;
    }
}

bool rri_digest_holds(const rr_table *table, uint64_t *era)
{
    const struct rri_control *control = table->shared.control;
    /* In this order, no advance can be vouched for and yet be missing from the epoch. */
    uint64_t vouched = atomic_load(&control->vouched_epoch);
    uint64_t epoch = atomic_load(&control->epoch);
    uint64_t last_era = *era;
    *era = atomic_load(&control->digest_era);
    return vouches_for(vouched, epoch) && *era == last_era;
}

uint64_t rri_count_inserts(const rr_table *table, struct rri_insert_counter *counter, bool exact)
{
    if (!rri_has_digest(table))
        return rri_inserted(table);
    bool holds = rri_digest_holds(table, &counter->era);
    /* The digest before the rings. The other way round, rows that came between the two would be
     * missing for good. This way they count twice, until the next exact count. */
    uint64_t counted = atomic_load(&table->shared.control->digest_inserts);
    if (exact || !holds)
        counter->offset = rri_inserted(table) - counted;
    return counted + counter->offset;
}
