/* What a row holds beside its values: the header that it starts with, and spans into a heap. */
#ifndef RR_FORMAT_ROW_H
#define RR_FORMAT_ROW_H

#include "base/base.h"

#include <assert.h>

enum rri_row_flag {
    /* The row does not continue the one before. A reset wrote it, or it is a writer's first. */
    RRI_FIRST = 1,
    RRI_TERMINATED = 2,
    RRI_TRUNCATED = 4,
};

/* Of a row of episodes. A plain row has only the flags. */
struct rri_row_header {
    uint8_t flags;
    uint8_t unused[3];
    uint32_t step;  /* from 1 in each episode; 0 in a row that a reset wrote */
    uint32_t steps; /* the low bits of the ring's count of steps, this row's included */
};

/* Stands in a row for a compressed or variable-length value, which lies in the ring's heap. */
struct rri_span {
    uint64_t position;
    uint32_t length;
    uint32_t key_distance; /* back from the position; 0 if it has no key. See codec/codec.h. */
};

static_assert(sizeof(struct rri_row_header) == 12, "table format");
static_assert(sizeof(struct rri_span) == 16, "table format");

/* A writer may be overwriting the row. So each of these loads a word exactly once: a compiler that
 * loaded it again could use a value other than the one that was checked. */

RRI_INLINE unsigned rri_row_flags(const char *row)
{
    return __atomic_load_n((const uint8_t *)row, __ATOMIC_RELAXED);
}

RRI_INLINE uint32_t rri_row_step(const char *row)
{
    return __atomic_load_n(&((const struct rri_row_header *)row)->step, __ATOMIC_RELAXED);
}

RRI_INLINE uint32_t rri_row_steps(const char *row)
{
    return __atomic_load_n(&((const struct rri_row_header *)row)->steps, __ATOMIC_RELAXED);
}

RRI_INLINE struct rri_span rri_row_span(const char *row, size_t offset)
{
    const struct rri_span *span = (const struct rri_span *)(row + offset);
    return (struct rri_span){__atomic_load_n(&span->position, __ATOMIC_RELAXED),
                             __atomic_load_n(&span->length, __ATOMIC_RELAXED),
                             __atomic_load_n(&span->key_distance, __ATOMIC_RELAXED)};
}

#endif
