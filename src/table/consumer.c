#include "table/consumer.h"

#include "os/text.h"
#include "ring/bell.h"
#include "table/wait.h"

uint64_t rri_consumer_limit(const rr_table *table, const struct rri_ring *ring, uint32_t *slowest)
{
    uint64_t limit = UINT64_MAX;
    for (uint32_t i = 0; i < rri_opts_of(table)->consumer_count; i++) {
        /* E8 acquire, pairs with the release in rr_ack(): the consumer is done with those rows. */
        uint64_t cursor =
            atomic_load_explicit(rri_cursor(table, i, ring->index), memory_order_acquire);
        uint64_t own = rri_plus(rri_less(cursor, rri_rows_behind(table)), ring->capacity);
        if (own < limit && !RRI_PEEK(&table->consumers[i].dropped)) {
            limit = own;
            *slowest = i;
        }
    }
    return limit;
}

uint64_t rri_consumer_lag(const rr_table *table, uint32_t consumer)
{
    uint64_t lag = 0;
    for (uint32_t i = 0; i < rri_ring_count(table); i++) {
        struct rri_bounds bounds = rri_ring_bounds(&table->rings[i]);
        lag +=
            rri_less(bounds.head, rri_max(bounds.oldest, RRI_PEEK(rri_cursor(table, consumer, i))));
    }
    return lag;
}

struct rri_sighting rri_consumer_sight(const rr_table *table, uint32_t consumer)
{
    const struct rri_commons *commons = &table->commons;
    uint32_t slot = RRI_PEEK(&table->consumers[consumer].slot) - 1;
    if (slot >= commons->slot_count)
        return (struct rri_sighting){.state = RRI_FREE};
    if (RRI_PEEK(&commons->slots[slot].consumer) == consumer + 1)
        return rri_slot_sight(commons, slot);
    /* It died, and another reader has its slot. */
    return (struct rri_sighting){
        .state = RRI_DEAD, .pid = RRI_PEEK(&table->consumers[consumer].pid), .name = "gone"};
}

void rri_explain_consumer(const rr_table *table, const struct rri_ring *ring, char *text,
                          size_t size)
{
    uint32_t slowest = 0;
    (void)rri_consumer_limit(table, ring, &slowest);
    rri_append(text, size, "consumer \"%s\" of table \"%s\", which is %s rows behind and held by ",
               rri_opts_of(table)->consumers[slowest], table->name,
               rri_number(rri_consumer_lag(table, slowest)).text);
    struct rri_sighting sighting = rri_consumer_sight(table, slowest);
    rri_append_sighting(text, size, &sighting);
    if (sighting.state == RRI_FREE || sighting.state == RRI_DEAD)
        rri_append(text, size, "; start it, or drop it");
}

static int find_consumer(const rr_table *table, const char *name)
{
    const rr_create_opts *opts = rri_opts_of(table);
    char known[RRI_MESSAGE / 2] = "";
    for (uint32_t i = 0; i < opts->consumer_count; i++) {
        if (strcmp(opts->consumers[i], name) == 0)
            return (int)i;
        rri_append(known, sizeof known, "%s\"%s\"", i ? ", " : "", opts->consumers[i]);
    }
    return rri_fail(RR_NOT_FOUND, "table \"%s\" has no consumer \"%.200s\"; it has %s", table->name,
                    name, *known ? known : "none: name them in `consumers` when creating it");
}

static void explain_holder(const struct rri_wait *wait, char *text, size_t size)
{
    uint32_t consumer = (uint32_t)(*(const int *)wait->context);
    struct rri_sighting sighting = rri_consumer_sight(wait->table, consumer);
    rri_append(text, size, "consumer \"%s\" of table \"%s\", which is held by ",
               rri_opts_of(wait->table)->consumers[consumer], wait->table->name);
    rri_append_sighting(text, size, &sighting);
}

int rri_consumer_hold(const rr_table *table, const char *name, int64_t timeout_ns,
                      struct rri_lock *lock)
{
    int consumer = find_consumer(table, name);
    RRI_TRY(consumer);
    RRI_TRY(rri_lock_open(lock, table->commons.fd));
    struct rri_wait wait = {
        .table = table, .timeout_ns = timeout_ns, .explain = explain_holder, .context = &consumer};
    for (;;) {
        int status = rri_lock_try(lock->fd, RRI_CONSUMER_BYTE((uint32_t)consumer));
        if (status > 0)
            return consumer;
        if (status == 0)
            status = rri_nap(&wait, RRI_NOT_WAITING);
        if (status < 0)
            return status == RR_TIMEOUT ? RR_BUSY : status;
    }
}

int rr_drop_consumer(rr_table *table, const char *consumer)
{
    RRI_TRY(rri_check_usable(table));
    RRI_REQUIRE(consumer);
    struct rri_lock lock = {0};
    /* A process that was just killed keeps its lock while the kernel unmaps its memory. */
    int index = rri_consumer_hold(table, consumer, RR_SECOND / 2, &lock);
    if (index >= 0) {
        atomic_store(&table->consumers[index].dropped, 1);
        atomic_store(&table->consumers[index].slot, 0);
        rri_bell_ring(&table->commons.control->room_bell);
    }
    rri_lock_close(&lock);
    return index < 0 ? index : RR_OK;
}
