#include "table/remote.h"

#include "base/testing.h"
#include "os/sleep.h"

#define WORD_OF(member) (offsetof(struct rri_sources, member) / sizeof(uint64_t))

static void load_words(void *to, const _Atomic uint64_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy((char *)to + i * sizeof(uint64_t), &(uint64_t){RRI_PEEK(&from[i])},
               sizeof(uint64_t));
}

static void store_words(_Atomic uint64_t *to, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        memcpy(&word, (const char *)from + i * sizeof word, sizeof word);
        RRI_POKE(&to[i], word);
    }
}

/* Links and sources change seldom, so the fences in this file are all full ones. */

struct rri_link rri_read_link(const rr_table *table, const struct rri_ring *ring,
                              struct rri_bounds *bounds)
{
    struct rri_ring_links *words = &table->links[ring->index];
    for (;;) {
        struct rri_link link;
        uint64_t made = atomic_load(&words->made);
        load_words(&link, words->links[made & 1], RRI_WORDS_IN(link));
        RRI_CRASH_POINT("link.read");
        *bounds = rri_ring_bounds(ring);
        atomic_thread_fence(memory_order_seq_cst);
        if (atomic_load(&words->made) == made)
            return link;
    }
}

bool rri_link_is_possible(const struct rri_link *link, uint64_t head, uint64_t changes)
{
    if (link->since > head || link->change > changes)
        return false;
    uint64_t expected = rri_add_sat(link->first, head - link->since);
    return link->change < changes || (expected <= INT64_MAX && link->lost_to <= expected + 1);
}

void rri_write_link(const rr_table *table, const struct rri_ring *ring, const struct rri_link *link)
{
    struct rri_ring_links *words = &table->links[ring->index];
    uint64_t made = atomic_load(&words->made) + 1;
    /* A slow reader of the link before last may see these words. It then sees the count too. */
    atomic_thread_fence(memory_order_seq_cst);
    store_words(words->links[made & 1], link, RRI_WORDS_IN(*link));
    RRI_CRASH_POINT("link.written");
    atomic_store(&words->made, made);
    RRI_CRASH_POINT("link.made");
}

struct rri_sources rri_read_sources(const rr_table *table, uint32_t seat)
{
    _Atomic uint64_t *words = table->sources[seat].sources;
    for (;;) {
        struct rri_sources sources;
        uint64_t changes = atomic_load(&words[WORD_OF(changes)]);
        load_words(&sources, words, RRI_WORDS_IN(sources));
        atomic_thread_fence(memory_order_seq_cst);
        if (atomic_load(&words[WORD_OF(changes)]) != changes)
            continue;
        /* The next source may be in this place already, although the change was never made. */
        sources.recent[(changes + 1) % RRI_RECENT_SOURCES] = 0;
        return sources;
    }
}

uint64_t rri_source_of(const rr_table *table, uint32_t seat)
{
    if (!table->sources)
        return 0;
    struct rri_sources sources = rri_read_sources(table, seat);
    return rri_present_source(&sources);
}

void rri_change_source(const rr_table *table, uint32_t seat, uint64_t source)
{
    struct rri_seat_sources *own = &table->sources[seat];
    _Atomic uint64_t *words = own->sources;
    struct rri_sources before = rri_read_sources(table, seat);
    uint64_t changes = before.changes + 1;
    atomic_store(&words[WORD_OF(replaced) + changes % 2],
                 before.replaced[before.changes % 2] + (source && rri_present_source(&before)));
    atomic_store(&words[WORD_OF(recent) + changes % RRI_RECENT_SOURCES], source);
    RRI_POKE(&own->heard_at, rri_wall_now());
    RRI_POKE(&own->lag, 0);
    RRI_CRASH_POINT("source.written");
    atomic_store(&words[WORD_OF(changes)], changes);
    RRI_CRASH_POINT("source.changed");
}

void rri_name_source(const rr_table *table, uint32_t seat, const char host[RRI_HOST_BYTES])
{
    store_words(&table->sources[seat].sources[WORD_OF(host)], host,
                RRI_HOST_BYTES / sizeof(uint64_t));
}

void rri_adopt_sources(const rr_table *table, uint32_t seat, const struct rri_sources *sources)
{
    store_words(table->sources[seat].sources, sources, RRI_WORDS_IN(*sources));
}

double rri_silent_seconds(const rr_table *table, uint32_t seat)
{
    uint64_t heard = rri_max((uint64_t)RRI_PEEK(&table->sources[seat].heard_at),
                             (uint64_t)table->config.created);
    return (double)rri_sub_sat((uint64_t)rri_wall_now(), heard) / 1e9;
}

struct rri_remote_status rri_remote_status(const rr_table *table, uint32_t seat)
{
    struct rri_sources sources = rri_read_sources(table, seat);
    struct rri_remote_status status = {.silent = rri_silent_seconds(table, seat),
                                       .gaps = sources.replaced[sources.changes % 2]};
    memcpy(status.host, sources.host, sizeof sources.host);
    for (uint32_t i = 0; i < rri_settings_of(table)->streams; i++) {
        struct rri_bounds bounds;
        struct rri_link link = rri_read_link(table, rri_seat_rings(table, seat) + i, &bounds);
        status.gaps += link.gaps;
        status.lost += link.lost;
        status.loses_rows |= link.change == sources.changes && link.lost_to;
    }
    return status;
}
