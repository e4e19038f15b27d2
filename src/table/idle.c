#include "table/idle.h"

#include "os/sleep.h"
#include "table/counts.h"

/* The record is one word: the seconds since 1970 above, and the count's low bits below. */
#define COUNT_BITS 32

static uint32_t this_second(void)
{
    return (uint32_t)(rri_coarse_wall_now() / RR_SECOND);
}

static bool records(uint64_t word, uint64_t inserts)
{
    return word != 0 && (uint32_t)word == (uint32_t)inserts;
}

void rri_watch_inserts(const rr_table *table, uint32_t *last_second)
{
    if (this_second() == *last_second)
        return;
    /* The count comes before the time. A process that was stopped between the two, in the other
     * order, would give a new count an old time. */
    uint64_t inserts = rri_inserted(table);
    *last_second = this_second();
    _Atomic uint64_t *word = &table->shared.control->inserts_seen;
    if (!records(RRI_PEEK(word), inserts))
        RRI_POKE(word, (uint64_t)*last_second << COUNT_BITS | (uint32_t)inserts);
}

double rri_idle_seconds(const rr_table *table)
{
    uint64_t word = RRI_PEEK(&table->shared.control->inserts_seen);
    uint32_t now = this_second();
    /* The count may have been seen at the very end of its second. */
    return records(word, rri_inserted(table)) ? (double)rri_sub_sat(now, (word >> COUNT_BITS) + 1)
                                              : 0;
}
