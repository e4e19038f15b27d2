/* Small tools that every layer uses. */
#ifndef RR_BASE_BASE_H
#define RR_BASE_BASE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RRI_LINE 64 /* bytes in a cache line */

#define RRI_INLINE static inline __attribute__((always_inline))
#define RRI_COLD __attribute__((cold, noinline))
#define RRI_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define RRI_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define RRI_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define RRI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the calling function if `call` fails. For functions with nothing to clean up. */
#define RRI_TRY(call)                                                                              \
    do {                                                                                           \
        int try_status = (call);                                                                   \
        if (RRI_UNLIKELY(try_status < 0))                                                          \
            return try_status;                                                                     \
    } while (0)

/* Atomic loads and stores that order nothing. Each that does is spelled out, with a label such as
 * E1, which docs/ordering.md lists. */
#define RRI_PEEK(word) atomic_load_explicit(word, memory_order_relaxed)
#define RRI_POKE(word, value) atomic_store_explicit(word, value, memory_order_relaxed)

/* Adds to a counter that only one thread writes, so it needs no locked instruction. */
RRI_INLINE void rri_tally(_Atomic uint64_t *counter, uint64_t amount)
{
    RRI_POKE(counter, RRI_PEEK(counter) + amount);
}

RRI_INLINE uint64_t rri_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

RRI_INLINE uint64_t rri_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* a - b, or 0 if b is the larger. */
RRI_INLINE uint64_t rri_sub_sat(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* Sizes saturate at UINT64_MAX, so one check at the end finds an overflow anywhere. */
RRI_INLINE uint64_t rri_add_sat(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

RRI_INLINE uint64_t rri_mul_sat(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

RRI_INLINE uint64_t rri_divide_up(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

RRI_INLINE uint64_t rri_round_up(uint64_t a, uint64_t multiple)
{
    return rri_mul_sat(rri_divide_up(a, multiple), multiple);
}

RRI_INLINE unsigned rri_log2_down(uint64_t a)
{
    return 63 - (unsigned)__builtin_clzll(a | 1);
}

RRI_INLINE unsigned rri_log2_up(uint64_t a)
{
    return a <= 1 ? 0 : rri_log2_down(a - 1) + 1;
}

RRI_INLINE bool rri_is_zero(const void *memory, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        if (((const char *)memory)[i])
            return false;
    }
    return true;
}

#endif
