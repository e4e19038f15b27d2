#include "flow/consumer.h"

#include "base/testing.h"
#include "base/text.h"
#include "ring/bell.h"
#include "ring/wait.h"

void rri_consumer_advance(const rr_table *table, uint32_t consumer, const struct rri_ring *ring,
                          uint64_t cursor)
{
    _Atomic uint64_t *word = rri_cursor(table, consumer, ring->index);
    if (RRI_PEEK(word) >= cursor)
        return;
    RRI_CRASH_POINT("consumer.acking");
    /* E8 release, pairs with the acquire in rri_consumer_limit(). */
    atomic_store_explicit(word, cursor, memory_order_release);
}

uint64_t rri_consumer_limit(const rr_table *table, const struct rri_ring *ring, uint32_t *slowest)
{
    uint64_t limit = UINT64_MAX;
    for (uint32_t i = 0; i < rri_settings_of(table)->consumer_count; i++) {
        /* E8 acquire, pairs with the release in rri_consumer_advance(): the consumer is done with
         * those rows. */
        uint64_t cursor =
            atomic_load_explicit(rri_cursor(table, i, ring->index), memory_order_acquire);
        uint64_t own =
            rri_add_sat(rri_sub_sat(cursor, rri_rows_behind(&table->config)), ring->capacity);
        if (own < limit && !RRI_PEEK(&table->consumers[i].dropped)) {
            limit = own;
            *slowest = i;
        }
    }
    return limit;
}

int rri_check_consumed(const rr_table *table, const struct rri_ring *ring, uint64_t end)
{
    for (uint32_t i = 0; i < rri_settings_of(table)->consumer_count; i++) {
        /* E8 acquire, as in rri_consumer_limit(). */
        uint64_t cursor =
            atomic_load_explicit(rri_cursor(table, i, ring->index), memory_order_acquire);
        if (cursor < end && !RRI_PEEK(&table->consumers[i].dropped))
            return rri_fail(RR_BUSY,
                            "consumer \"%s\" of table \"%s\" is %s rows behind, and would lose "
                            "them; let it read and acknowledge them first, or drop it",
                            table->config.consumers[i], table->name,
                            rri_number(rri_consumer_lag(table, i)).text);
    }
    return RR_OK;
}

uint64_t rri_consumer_lag(const rr_table *table, uint32_t consumer)
{
    uint64_t lag = 0;
    for (uint32_t i = 0; i < rri_ring_count(table); i++) {
        struct rri_bounds bounds = rri_ring_bounds(&table->rings[i]);
        lag += rri_sub_sat(bounds.head,
                           rri_max(bounds.oldest, RRI_PEEK(rri_cursor(table, consumer, i))));
    }
    return lag;
}

struct rri_owner_status rri_consumer_owner(const rr_table *table, uint32_t consumer)
{
    const struct rri_shared_words *shared = &table->shared;
    uint32_t slot = RRI_PEEK(&table->consumers[consumer].slot) - 1;
    if (slot >= shared->slot_count)
        return (struct rri_owner_status){.state = RRI_FREE};
    if (RRI_PEEK(&shared->slots[slot].consumer) == consumer + 1)
        return rri_slot_owner(shared, slot);
    /* It died, and another reader has its slot. */
    return (struct rri_owner_status){
        .state = RRI_DEAD, .pid = RRI_PEEK(&table->consumers[consumer].pid), .name = "gone"};
}

void rri_explain_consumer(const rr_table *table, const struct rri_ring *ring, char *text,
                          size_t size)
{
    uint32_t slowest = 0;
    (void)rri_consumer_limit(table, ring, &slowest);
    rri_append(text, size, "consumer \"%s\" of table \"%s\", which is %s rows behind and held by ",
               table->config.consumers[slowest], table->name,
               rri_number(rri_consumer_lag(table, slowest)).text);
    struct rri_owner_status owner = rri_consumer_owner(table, slowest);
    rri_append_owner(text, size, &owner);
    if (owner.state == RRI_FREE || owner.state == RRI_DEAD)
        rri_append(text, size, "; start it, or drop it");
}

static int find_consumer(const rr_table *table, const char *name)
{
    const char *const *names = table->config.consumers;
    char known[RRI_MESSAGE / 2] = "";
    for (uint32_t i = 0; i < rri_settings_of(table)->consumer_count; i++) {
        if (strcmp(names[i], name) == 0)
            return (int)i;
        rri_append(known, sizeof known, "%s\"%s\"", i ? ", " : "", names[i]);
    }
    return rri_fail(RR_NOT_FOUND, "table \"%s\" has no consumer \"%.200s\"; it has %s", table->name,
                    name, *known ? known : "none: name them in `consumers` when creating it");
}

/* One try to take a consumer's name. */
struct attempt {
    const rr_table *table;
    uint32_t consumer;
    int fd;
};

static int try_name(void *argument)
{
    const struct attempt *attempt = argument;
    return rri_lock_try(attempt->fd, RRI_CONSUMER_BYTE(attempt->consumer));
}

static void explain_owner(const struct rri_wait *wait, char *text, size_t size)
{
    const struct attempt *attempt = wait->context;
    struct rri_owner_status owner = rri_consumer_owner(attempt->table, attempt->consumer);
    rri_append(text, size, "consumer \"%s\" of table \"%s\", which is held by ",
               attempt->table->config.consumers[attempt->consumer], attempt->table->name);
    rri_append_owner(text, size, &owner);
    if (owner.is_caller)
        rri_append(text, size, "; close its earlier follower first, or go on using that one");
}

int rri_consumer_hold(const rr_table *table, const char *name, int64_t timeout_ns,
                      struct rri_lock *lock)
{
    int consumer = find_consumer(table, name);
    RRI_TRY(consumer);
    RRI_TRY(rri_lock_open(lock, table->shared.fd));
    struct attempt attempt = {table, (uint32_t)consumer, lock->fd};
    struct rri_wait wait = {.shared = &table->shared,
                            .timeout_ns = timeout_ns,
                            .explain = explain_owner,
                            .context = &attempt};
    RRI_TRY(rri_await_lock(&wait, try_name, &attempt));
    return consumer;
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
        rri_bell_ring(&table->shared.control->room_bell);
    }
    rri_lock_close(&lock);
    return index < 0 ? index : RR_OK;
}
