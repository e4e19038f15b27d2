/* What a table with RRI_FEATURE_REMOTE keeps of the sources that its rows come from. Only the
 * holder of a seat changes that seat's words. table/remote.h says how they are read. */
#ifndef RR_FORMAT_REMOTE_H
#define RR_FORMAT_REMOTE_H

#include "base/base.h"

#include <assert.h>
#include <stdalign.h>

#define RRI_RECENT_SOURCES 16
#define RRI_HOST_BYTES 64

/* A seat's present source, and those before it. A checkpoint saves this as it is. */
struct rri_sources {
    /* How often the source has changed. The present one is at this index of `recent`, modulo their
     * number, and 0 there means none. */
    uint64_t changes;
    /* How many sources were given up for lost. The lowest bit of `changes` picks the present count,
     * so that a change and its count take one store. */
    uint64_t replaced[2];
    uint64_t recent[RRI_RECENT_SOURCES];
    char host[RRI_HOST_BYTES]; /* of the present one, for display; it need not end in a NUL */
};

/* How a ring's numbers relate to its source's. A checkpoint saves this as it is. */
struct rri_link {
    uint64_t change;  /* the seat's `changes` when it was made; with any other, the link is void */
    uint64_t since;   /* the ring's row that... */
    uint64_t first;   /* ...is this row of the source. Later ones follow, one for one */
    uint64_t gaps;    /* so far, from all sources */
    uint64_t lost;    /* the rows in them, where that is known */
    uint64_t lost_to; /* the source's row after its last that counts as lost; or 0 */
};

#define RRI_WORDS_IN(type) (sizeof(type) / sizeof(uint64_t))

struct rri_seat_sources {
    alignas(RRI_LINE) _Atomic uint64_t sources[RRI_WORDS_IN(struct rri_sources)];
    /* For display. */
    _Atomic int64_t heard_at; /* when the last parcel came, in nanoseconds since 1970 */
    _Atomic uint64_t lag;     /* the rows that the source still had to pack then */
    _Atomic uint64_t parcels;
    _Atomic uint64_t bytes;
    _Atomic uint64_t refused;
};

struct rri_ring_links {
    alignas(RRI_LINE) _Atomic uint64_t made; /* how many links; its lowest bit picks the present */
    _Atomic uint64_t links[2][RRI_WORDS_IN(struct rri_link)];
};

static_assert(sizeof(struct rri_sources) == 216, "table and checkpoint format");
static_assert(sizeof(struct rri_link) == 48, "table and checkpoint format");
static_assert(sizeof(struct rri_seat_sources) == 256, "table format");
static_assert(sizeof(struct rri_ring_links) == 128, "table format");

/* An unpacker holds this byte's lock, so that no source gets two seats. */
#define RRI_SOURCE_BYTE(source) ((UINT64_C(1) << 62) + ((source) >> 3))

#endif
