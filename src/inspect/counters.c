/* rr_count(): the main counters, for callers that cannot afford rr_stats(). */
#include "base/sized.h"
#include "table/counts.h"
#include "table/heap.h"

int rr_count(const rr_table *table, rr_counters *counters)
{
    RRI_REQUIRE(table);
    RRI_REQUIRE(counters);
    RRI_TRY(rri_check_size(counters->size, RRI_FIRST_COUNTERS_SIZE));
    struct rri_counts counts = rri_count_rings(table, table->rings, rri_ring_count(table));
    rr_counters found = {
        .held = counts.held,
        .bytes = table->config.layout.bytes,
        .inserted = counts.inserted,
        .evicted = rri_sub_sat(counts.inserted, counts.held),
        .sampled = rri_sampled(table),
        .memory_needed = rri_count_heaps(table).needed,
    };

    for (uint32_t i = 0; i < rri_settings_of(table)->writers; i++)
        found.revocations += RRI_PEEK(&table->seats[i].revocations);
    rri_fill_sized(counters, &found, sizeof found);
    return RR_OK;
}
