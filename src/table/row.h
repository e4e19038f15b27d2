/* The header that each row starts with. Its fields follow, as the schema places them. */
#ifndef RR_TABLE_ROW_H
#define RR_TABLE_ROW_H

#include "ring/ring.h"

enum rri_row_flag {
    /* Does not continue the row before: the first of a writer's tenure, or written by a reset. */
    RRI_FIRST = 1,
    RRI_TERMINATED = 2,
    RRI_TRUNCATED = 4,
};

/* A plain row has only the flags. */
struct rri_row_header {
    uint8_t flags;
    uint8_t unused[3];
    uint32_t step;  /* from 1 in each episode; 0 in a row that a reset wrote */
    uint32_t steps; /* the low bits of the ring's count of steps, this row's included */
};

static_assert(sizeof(struct rri_row_header) == 12, "shared layout");

/* The rows in a ring of episodes. Below this, the low bits of a count give the whole of it. */
#define RRI_MAX_EPISODE_ROWS (UINT64_C(1) << 30)

/* A writer may be overwriting the row, so each of these reads its word exactly once. */

RRI_INLINE unsigned rri_row_flags(const char *row)
{
    return __atomic_load_n((const uint8_t *)row, __ATOMIC_RELAXED);
}

RRI_INLINE uint32_t rri_row_step(const char *row)
{
    return __atomic_load_n(&((const struct rri_row_header *)row)->step, __ATOMIC_RELAXED);
}

/* The steps that the ring had taken once it had this row. */
RRI_INLINE uint64_t rri_steps_through(const struct rri_ring *ring, const char *row)
{
    uint32_t low = __atomic_load_n(&((const struct rri_row_header *)row)->steps, __ATOMIC_RELAXED);
    uint64_t near = RRI_PEEK(&ring->shared->steps);
    return near + (uint64_t)(int64_t)(int32_t)(low - (uint32_t)near);
}

#endif
