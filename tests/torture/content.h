/* What each row of a checked table holds. It is inline, since checking takes most of a long run's
 * time. */
#ifndef TESTS_CONTENT_H
#define TESTS_CONTENT_H

#include "checked_table.h"

#define STRIDE UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_of(const struct checked_table *checked, struct moment at,
                               int64_t aspect)
{
    uint64_t mixed = ((at.seq * MOST_RINGS + at.ring) * STRIDE ^ checked->config.salt) + aspect;
    mixed = (mixed ^ mixed >> 32) * STRIDE;
    return (mixed ^ mixed >> 29) * STRIDE;
}

/* From the high bits, which are the well mixed ones. */
static inline uint32_t lot_of(const struct checked_table *checked, struct moment at, int64_t aspect,
                              uint32_t bound)
{
    return (uint32_t)((hash_of(checked, at, -aspect * RR_MAX_STACK) >> 32) * bound >> 32);
}

/* A scene that changes now and then, with a few words of the row's own: or rarely, most or all of
 * them. That takes the encoder through short and long patches, new keys, LZ4 and raw values. */
static inline uint64_t compressible_word(struct moment at, uint64_t hash, uint32_t i)
{
    bool own = i == 0 || (i + at.seq) % 24 == 0 || hash >> 60 == 0 || (hash >> 60 == 1 && i % 2);
    return own ? hash + i * STRIDE : (at.seq / 100 + i / 8) * STRIDE;
}

static inline void checked_frame(const struct checked_table *checked, struct moment at,
                                 uint64_t *words)
{
    uint64_t hash = hash_of(checked, at, at.step);
    for (uint32_t i = 0; i < checked->config.frame_words; i++)
        words[i] = checked->config.compressed ? compressible_word(at, hash, i) : hash + i * STRIDE;
}

static inline bool checked_is_frame(const struct checked_table *checked, struct moment at,
                                    const uint64_t *words)
{
    uint64_t hash = hash_of(checked, at, at.step);
    uint32_t count = checked->config.frame_words;
    uint64_t wrong = 0;
    if (checked->config.compressed) {
        for (uint32_t i = 0; i < count; i++)
            wrong |= words[i] ^ compressible_word(at, hash, i);
    } else {
        for (uint32_t i = 0; i < count; i++, hash += STRIDE)
            wrong |= words[i] ^ hash;
    }
    return wrong == 0;
}

/* A character of two bytes, and then six of one. */
static inline uint64_t as_utf8(uint64_t word)
{
    return (word & UINT64_C(0x7f7f7f7f7f7f3f0f)) | 0x80d0;
}

/* `words` has room for LONGEST_NOTE. */
static inline rr_buf checked_note(const struct checked_table *checked, struct moment at,
                                  uint64_t *words)
{
    uint32_t count = lot_of(checked, at, 4, LONGEST_NOTE + 1);
    uint64_t hash = hash_of(checked, at, at.step);
    for (uint32_t i = 0; i < count; i++)
        words[i] = checked->config.text ? as_utf8(hash - i) : hash - i;
    return (rr_buf){words, count * sizeof *words};
}

static inline struct action checked_action(const struct checked_table *checked, struct moment at,
                                           uint64_t serial)
{
    return (struct action){checked_id(checked, at), at.step, serial,
                           ~hash_of(checked, at, at.step) ^ serial};
}

static inline uint32_t version_of(const struct action *action)
{
    return (uint32_t)((uint64_t)action->step >> 32);
}

/* It shows in two words, so that a mixture of two versions is none. */
static inline struct action with_version(struct action action, uint32_t version)
{
    uint64_t change = version_of(&action) ^ version;
    action.step = (int64_t)((uint64_t)action.step ^ change << 32);
    action.seal ^= change;
    return action;
}

static inline float checked_reward(const struct checked_table *checked, struct moment at)
{
    /* Up to that limit, a sum of discounted rewards is exact. */
    return (float)(checked->config.rising ? rri_min(at.seq / 3, 1 << 20)
                                          : lot_of(checked, at, 1, 64));
}

static inline enum ending checked_ending(const struct checked_table *checked, struct moment at)
{
    uint32_t lot = lot_of(checked, at, 2, 2 * checked->config.episode_steps);
    return !checked->config.episodes || lot > 1 ? GOES_ON : lot ? TERMINATES : TRUNCATES;
}

/* A whole number from 0 to 7. */
static inline double checked_priority(const struct checked_table *checked, struct moment at)
{
    return lot_of(checked, at, 3, 8);
}

#endif
