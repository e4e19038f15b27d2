/* Pacing: keeping samples in proportion to inserts.
 *
 * Inserts are derived from what is published, and samples are counted after they succeed, so a kill
 * leaves no debt. A side waits only when it is already more than `error_buffer` ahead. */
#ifndef RR_FLOW_PACE_H
#define RR_FLOW_PACE_H

#include "table/digest.h"

RRI_INLINE bool rri_is_paced(const rr_table *table)
{
    return rri_settings_of(table)->samples_per_insert > 0;
}

/* Positive when the writers are ahead, in samples. */
double rri_balance(const rr_table *table, uint64_t inserts);

/* Whether the table has ever held `min_size`. Once is enough, since resets and `memory` make a full
 * table's count waver. No word records it: that somebody has sampled shows it, also after a load.
 */
bool rri_has_reached_min_size(rr_table *table);

/* The same from the shared words alone, without what this handle remembers. */
bool rri_shows_min_size(const rr_table *table);

/* How many inserts a writer may make before it asks again; 0 if it must wait. */
uint64_t rri_insert_allowance(rr_table *table, struct rri_insert_counter *counter);

/* `inserts` is the sampler's last count, which this brings up to date if that is what it takes. */
bool rri_may_sample(const rr_table *table, uint64_t *inserts);
void rri_count_samples(const rr_table *table, uint64_t count);

/* A sampler has found nothing to draw, so writers must not wait for it. */
void rri_want_inserts(const rr_table *table);

/* Appends what a paced writer or sampler waits for. */
void rri_explain_pacing(const rr_table *table, bool writer, char *text, size_t size);

#endif
