/* The loops of copy.h. Each instruction set compiles this once, with its VECTOR_BYTES. */
#ifndef RR_COPY_LOOPS_H
#define RR_COPY_LOOPS_H

#include "copy/copy.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

typedef char vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

RRI_INLINE void move(char *to, const char *from, size_t width)
{
    if (width < VECTOR_BYTES) {
        memcpy(to, from, width);
        return;
    }
    for (size_t done = 0; done < width; done += VECTOR_BYTES)
        *(vector *)(to + done) = *(const vector *)(from + done);
}

/* `front` bytes from the start and `back` bytes up to the end cover a value between them. */
RRI_INLINE void move_ends(char *to, const char *from, size_t bytes, size_t front, size_t back)
{
    move(to, from, front);
    if (back)
        move(to + bytes - back, from + bytes - back, back);
}

RRI_INLINE void move_vectors(char *to, const char *from, size_t bytes)
{
    for (size_t done = 0; done + 64 < bytes; done += 64)
        move(to + done, from + done, 64);
    move(to + bytes - 64, from + bytes - 64, 64);
}

/* Writes a whole cache line without reading it first. */
RRI_INLINE void stream_line(char *to, const char *from)
{
    for (size_t done = 0; done < 64; done += VECTOR_BYTES) {
#if VECTOR_BYTES == 32
        _mm256_stream_si256((__m256i *)(to + done), (__m256i)(*(const vector *)(from + done)));
#elif defined(__x86_64__)
        _mm_stream_si128((__m128i *)(to + done), (__m128i)(*(const vector *)(from + done)));
#else
        move(to + done, from + done, VECTOR_BYTES);
#endif
    }
}

static void relay(char *to, const char *from, size_t bytes, const char *next, bool past_cache)
{
    /* An ordinary store reads its cache line first, so the loop takes every whole line. */
    size_t done = -(uintptr_t)to % 64;
    if (done)
        rri_copy(to, from, done);
    for (; done + 64 <= bytes; done += 64) {
        __builtin_prefetch(next + done, 0, 2);
        if (past_cache)
            stream_line(to + done, from + done);
        else
            move(to + done, from + done, 64);
    }
    if (done < bytes)
        rri_copy(to + done, from + done, bytes - done);
}

#define LOOPS(name, statement)                                                                     \
    static void gather_##name(char *to, const char *const *rows, size_t offset, size_t bytes,      \
                              size_t count)                                                        \
    {                                                                                              \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++, to += bytes)                    \
        {                                                                                          \
            const char *from = rows[i] + offset;                                                   \
            statement;                                                                             \
        }                                                                                          \
    }                                                                                              \
    static void scatter_##name(char *to, size_t stride, const char *from, size_t bytes,            \
                               size_t count)                                                       \
    {                                                                                              \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++, to += stride, from += bytes)    \
        {                                                                                          \
            statement;                                                                             \
        }                                                                                          \
    }

/* Each size class: the two widths whose sum is its largest value. In rising order. */
/* clang-format off */
#define SIZE_CLASSES(X) \
    X(1, 0) X(2, 0) X(2, 1) X(4, 0) X(4, 2) X(4, 4) X(8, 4) X(8, 8) X(16, 8) X(16, 16) \
    X(32, 16) X(32, 32) X(64, 4) X(64, 16) X(64, 32) X(64, 64) X(128, 32) X(128, 64)
/* clang-format on */

#define CLASS_LOOPS(front, back) LOOPS(front##_##back, move_ends(to, from, bytes, front, back))
SIZE_CLASSES(CLASS_LOOPS)
LOOPS(vectors, move_vectors(to, from, bytes))
LOOPS(large, memcpy(to, from, bytes))

#define CLASS_ENTRY(front, back)                                                                   \
    {(front) + (back), {gather_##front##_##back, scatter_##front##_##back, relay}},

static struct rri_copier choose_loops(size_t bytes)
{
    static const struct {
        size_t most;
        struct rri_copier loops;
    } classes[] = {SIZE_CLASSES(CLASS_ENTRY){1024, {gather_vectors, scatter_vectors, relay}},
                   {SIZE_MAX, {gather_large, scatter_large, relay}}};
    size_t i = 0;
    while (bytes > classes[i].most)
        i++;
    return classes[i].loops;
}

#endif
