/* The loops of patch.h. Each instruction set compiles this once, after its own:
 *   differing_of_64(a, b), differing_of_8(a, b)   a bit for each byte that differs
 *   mix_in(value, key, data, mask)                one entry's XOR; may read 8 bytes of data
 *   read_run(entries, run)                        reads each byte of RRI_RUN entries just once */
#ifndef RR_CODEC_LOOPS_H
#define RR_CODEC_LOOPS_H

#include "codec/patch.h"

#include <string.h>

#define WINDOW 8
#define LONG_SKIP 64
#define MOST_VOTES 4

struct draft {
    uint8_t *data;
    uint8_t *entries;
    size_t reached; /* in the value */
};

RRI_INLINE void put_entry(struct draft *draft, size_t skip, unsigned mask)
{
    draft->entries -= 2;
    draft->entries[0] = (uint8_t)skip;
    draft->entries[1] = (uint8_t)mask;
    draft->reached += (mask ? skip : skip * LONG_SKIP) + WINDOW;
}

/* `value` and `key` point at the window, which is at `start`. False if the room has run out. */
RRI_INLINE bool put_window(struct draft *draft, size_t start, const uint8_t *value,
                           const uint8_t *key)
{
    for (;;) {
        if (RRI_UNLIKELY(draft->entries - draft->data < 2 + WINDOW))
            return false;
        if (start - draft->reached <= UINT8_MAX)
            break;
        put_entry(draft, rri_min((start - draft->reached - WINDOW) / LONG_SKIP, UINT8_MAX), 0);
    }
    unsigned mask = differing_of_8(value, key);
    uint8_t *data = draft->data;
#pragma GCC unroll 8
    for (size_t i = 0; i < WINDOW; i++) {
        *data = value[i] ^ key[i];
        data += mask >> i & 1;
    }
    draft->data = data;
    put_entry(draft, start - draft->reached, mask);
    return true;
}

/* The windows that start in the 64 bytes at `line`, where `value` and `key` point. */
RRI_INLINE bool put_line(struct draft *draft, size_t line, const uint8_t *value, const uint8_t *key)
{
    uint64_t differing = differing_of_64(value, key);
    if (differing == 0)
        return true;
    differing &= UINT64_MAX << rri_sub_sat(draft->reached, line);
    while (differing) {
        unsigned at = (unsigned)__builtin_ctzll(differing);
        if (!put_window(draft, line + at, value + at, key + at))
            return false;
        differing &= UINT64_MAX << WINDOW << at;
    }
    return true;
}

static size_t make(uint8_t *patch, size_t room, const uint8_t *value, const uint8_t *key,
                   size_t size)
{
    struct draft draft = {.data = patch, .entries = patch + room};
    size_t line = 0;
    for (; line + 64 + WINDOW <= size; line += 64) {
        if (!put_line(&draft, line, value + line, key + line))
            return RRI_NO_PATCH;
    }
    uint8_t ends[2][128 + WINDOW] = {{0}};
    memcpy(ends[0], value + line, size - line);
    memcpy(ends[1], key + line, size - line);
    for (size_t at = 0; line + at < size; at += 64) {
        if (!put_line(&draft, line + at, ends[0] + at, ends[1] + at))
            return RRI_NO_PATCH;
    }
    size_t entry_bytes = (size_t)(patch + room - draft.entries);
    memmove(draft.data, draft.entries, entry_bytes);
    return (size_t)(draft.data - patch) + entry_bytes;
}

/* Near the end of the value or of the patch, where a whole window cannot be read. */
static bool mix_in_bytes(uint8_t *value, size_t at, size_t size, const uint8_t *data, size_t left,
                         unsigned mask)
{
    for (; mask; mask >>= 1, at++) {
        if (!(mask & 1))
            continue;
        if (at >= size || left-- == 0)
            return false;
        value[at] ^= *data++;
    }
    return true;
}

/* How far a decoder is: in the value, and in the patch's data and its entries. */
struct progress {
    size_t at;
    size_t data;
    size_t entries;
};

/* Applies RRI_RUN entries at a time, with one check of the bounds, until it nears an end. */
RRI_INLINE struct progress apply_runs(uint8_t *value, const uint8_t *key, size_t size,
                                      const uint8_t *patch, size_t length)
{
    struct progress done = {.entries = length};
    while (done.data + RRI_RUN * (WINDOW + 2) <= done.entries) {
        struct rri_run run;
        read_run(patch + done.entries - 2 * RRI_RUN, &run);
        size_t reached = done.at + run.starts[0] + WINDOW;
        if (reached > size)
            break;
#pragma GCC unroll 8
        for (size_t i = 0; i < RRI_RUN; i++)
            mix_in(value + done.at + run.starts[i], key + done.at + run.starts[i],
                   patch + done.data + run.data[i], run.masks[i]);
        done.at = reached;
        done.data += run.data[0] + (unsigned)__builtin_popcount(run.masks[0]);
        done.entries -= 2 * RRI_RUN;
    }
    return done;
}

static bool apply(uint8_t *value, const uint8_t *key, size_t size, const uint8_t *patch,
                  size_t length)
{
    memcpy(value, key, size);
    struct progress done = apply_runs(value, key, size, patch, length);
    size_t data = done.data;
    size_t entries = done.entries;
    for (size_t at = done.at; data + 2 <= entries; at += WINDOW) {
        entries -= 2;
        size_t skip = *(const volatile uint8_t *)(patch + entries);
        unsigned mask = *(const volatile uint8_t *)(patch + entries + 1);
        at += skip << (mask == 0) * 6;
        if (RRI_UNLIKELY(at + WINDOW > size || data + WINDOW > length)) {
            if (!mix_in_bytes(value, at, size, patch + data, length - data, mask))
                return false;
        } else {
            mix_in(value + at, key + at, patch + data, mask);
        }
        data += (unsigned)__builtin_popcount(mask);
    }
    return data == entries;
}

/* Boyer and Moore's majority vote, with a cap so that it forgets. */
static void vote(uint8_t *restrict winners, uint8_t *restrict votes, const uint8_t *restrict value,
                 size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t held = votes[i];
        uint8_t winner = held ? winners[i] : value[i];
        uint8_t next = (uint8_t)(winner == value[i] ? held + 1 : held - 1);
        winners[i] = winner;
        votes[i] = next < MOST_VOTES ? next : MOST_VOTES;
    }
}

#endif
