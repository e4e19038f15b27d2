/* Moving one field of many rows, by a loop chosen for the field's size. */
#ifndef RR_COPY_COPY_H
#define RR_COPY_COPY_H

#include "os/process.h"

#include <string.h>

struct rri_copier {
    /* Packs the `bytes` at `offset` in each of `rows`. */
    void (*gather)(char *to, const char *const *rows, size_t offset, size_t bytes, size_t count);
    /* Spreads packed values over rows that lie `stride` apart. */
    void (*scatter)(char *to, size_t stride, const char *from, size_t bytes, size_t count);
    /* Copies one value of at least RRI_RELAY_BYTES, and meanwhile asks for the one at `next`. With
     * `past_cache` its stores may bypass the cache, and are ordered only by a full fence. */
    void (*relay)(char *to, const char *from, size_t bytes, const char *next, bool past_cache);
};

#define RRI_RELAY_BYTES 1024

/* This much, written by one call, would not stay in the cache for its reader. */
#define RRI_UNCACHED_BYTES (8U << 20)

struct rri_copier rri_copier_for(size_t bytes, enum rri_simd simd);

struct rri_copier rri_copier_portable(size_t bytes);
struct rri_copier rri_copier_avx2(size_t bytes);

/* Copies between `width` and twice as many bytes, as two pieces that may overlap. */
#define RRI_COPY_ENDS(to, from, bytes, width)                                                      \
    (memcpy(to, from, width), memcpy((to) + (bytes) - (width), (from) + (bytes) - (width), width))

/* memcpy() with no call for a small value. `bytes` is not 0. */
RRI_INLINE void rri_copy(char *to, const char *from, size_t bytes)
{
    if (bytes <= 8) {
        if (bytes >= 4)
            RRI_COPY_ENDS(to, from, bytes, 4);
        else if (bytes >= 2)
            RRI_COPY_ENDS(to, from, bytes, 2);
        else
            *to = *from;
    } else if (bytes <= 16) {
        RRI_COPY_ENDS(to, from, bytes, 8);
    } else if (bytes <= 32) {
        RRI_COPY_ENDS(to, from, bytes, 16);
    } else if (bytes <= 64) {
        RRI_COPY_ENDS(to, from, bytes, 32);
    } else if (bytes <= 128) {
        RRI_COPY_ENDS(to, from, bytes, 64);
    } else {
        memcpy(to, from, bytes);
    }
}

/* Asks for the cache lines of `bytes` bytes at `at + offset`, which need not be mapped. */
RRI_INLINE void rri_prefetch(const char *at, ptrdiff_t offset, size_t bytes)
{
    const char *start = at + offset;
    __builtin_prefetch(start);
    if (bytes > RRI_LINE)
        __builtin_prefetch(start + RRI_LINE);
    if (bytes > 2 * RRI_LINE)
        __builtin_prefetch(start + 2 * RRI_LINE);
    if (bytes > 3 * RRI_LINE)
        __builtin_prefetch(start + 3 * RRI_LINE);
    for (size_t done = 4 * RRI_LINE; RRI_UNLIKELY(done < bytes); done += RRI_LINE)
        __builtin_prefetch(start + done);
    __builtin_prefetch(start + bytes - 1);
}

/* Asks to own the cache lines of `bytes` bytes at `at`, but for one that they only run into. */
RRI_INLINE void rri_prefetch_to_write(const char *at, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += RRI_LINE) {
#if defined(__x86_64__)
        /* The builtin would only ask to share it, unless the build named a processor. */
        __asm__("prefetchw (%0)" : : "r"(at + done));
#else
        __builtin_prefetch(at + done, 1);
#endif
    }
}

#endif
