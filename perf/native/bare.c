/* The baseline: the same bytes as a sampler moves, with every size fixed, prefetching, and no
 * synchronisation, checks or episode boundaries. It is built for the machine that it runs on. */
#include "loops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define MOST_VIEWS 512
#define AHEAD 24 /* rows that are prefetched */
#define FRAME (84 * 84)
#define STACK 4
#define CAMERA_FRAME (96 * 96 * 3)
#define CHUNK 16 /* actions */
#define JOINTS 7
#define DREAMER_IMAGE ((size_t)64 * 64 * 3)
#define LATENT ((size_t)10240 * 4)
#define FAN 4 /* children of a node */
#define MOST_LEVELS 16
#define ALPHA 0.6F
#define BETA 0.4F

struct row {
    float obs[17], next_obs[17], action[6], reward;
    bool done;
};

/* Level 0 has the leaves, and the last is one node's worth. */
struct tree {
    size_t depth;
    float *levels[MOST_LEVELS];
};

static uint64_t draw_below(uint64_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 32) * limit >> 32;
}

static void prefetch(const struct row *row)
{
    for (size_t offset = 0; offset < sizeof *row; offset += 64)
        __builtin_prefetch((const char *)row + offset);
    __builtin_prefetch(&row->done);
}

static void gather(const struct row *rows, const uint32_t *positions, size_t count,
                   const rr_buf *out)
{
    float *obs = out[0].data, *next_obs = out[1].data, *action = out[2].data;
    float *reward = out[3].data;
    bool *done = out[4].data;
    for (size_t i = 0; i < AHEAD && i < count; i++)
        prefetch(&rows[positions[i]]);
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count)
            prefetch(&rows[positions[i + AHEAD]]);
        const struct row *row = &rows[positions[i]];
        memcpy(obs + i * 17, row->obs, sizeof row->obs);
        memcpy(next_obs + i * 17, row->next_obs, sizeof row->next_obs);
        memcpy(action + i * 6, row->action, sizeof row->action);
        reward[i] = row->reward;
        done[i] = row->done;
    }
}

int64_t bare_sample(const struct row *rows, size_t capacity, size_t count, const rr_buf *out,
                    size_t repeats)
{
    uint32_t positions[MOST_VIEWS];
    if (count > MOST_VIEWS)
        return 1;
    while (repeats--) {
        for (size_t i = 0; i < count; i++)
            positions[i] = (uint32_t)draw_below(capacity);
        gather(rows, positions, count, out);
    }
    return 0;
}

/* `to` is on a cache line. A batch that would not stay in the cache is written past it. */
static void copy_line(char *to, const char *from, bool past_cache)
{
#if defined(__AVX2__)
    for (size_t at = 0; past_cache && at < 64; at += 32)
        _mm256_stream_si256((__m256i *)(to + at), _mm256_loadu_si256((const __m256i *)(from + at)));
    if (past_cache)
        return;
#endif
    (void)past_cache;
    memcpy(to, from, 64);
}

/* Each line that is copied asks for one of the next step's frames. */
static void copy_stacks(char *obs, char *next_obs, const char *oldest, const char *coming,
                        bool past_cache)
{
    for (size_t at = 0; at < STACK * FRAME; at += 64) {
        __builtin_prefetch(coming + at, 0, 2);
        if (at < FRAME)
            __builtin_prefetch(coming + STACK * FRAME + at, 0, 2);
        copy_line(obs + at, oldest + at, past_cache);
        copy_line(next_obs + at, oldest + FRAME + at, past_cache);
    }
}

int64_t bare_stacks(const char *frames, const float *rewards, const bool *dones, size_t capacity,
                    size_t count, const rr_buf *out)
{
    uint64_t next = STACK + draw_below(capacity - STACK);
    for (size_t i = 0; i < count; i++) {
        uint64_t step = next;
        next = STACK + draw_below(capacity - STACK);
        copy_stacks((char *)out[0].data + i * STACK * FRAME,
                    (char *)out[1].data + i * STACK * FRAME, frames + (step - STACK) * FRAME,
                    frames + (next - STACK) * FRAME, count > 256);
        ((uint64_t *)out[2].data)[i] = step;
        ((float *)out[3].data)[i] = rewards[step];
        ((bool *)out[4].data)[i] = dones[step];
    }
    return 0;
}

int64_t bare_chunks(const char *frames, const float *actions, size_t capacity, size_t count,
                    const rr_buf *out)
{
    const size_t pair = (size_t)2 * CAMERA_FRAME;
    const size_t chunk = (size_t)CHUNK * JOINTS;
    uint64_t next = 1 + draw_below(capacity - CHUNK);
    for (size_t i = 0; i < count; i++) {
        uint64_t step = next;
        next = 1 + draw_below(capacity - CHUNK);
        for (size_t at = 0; at < chunk; at += 16)
            __builtin_prefetch(actions + step * JOINTS + at);
        for (size_t at = 0; at < pair; at += 64) {
            __builtin_prefetch(frames + (next - 1) * CAMERA_FRAME + at, 0, 2);
            copy_line((char *)out[0].data + i * pair + at, frames + (step - 1) * CAMERA_FRAME + at,
                      false);
        }
        memcpy((float *)out[1].data + i * chunk, actions + step * JOINTS, chunk * sizeof *actions);
    }
    return 0;
}

static void copy_past_cache(char *to, const char *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += 64)
        copy_line(to + at, from + at, true);
}

int64_t bare_dreamer(const char *images, char *latents, size_t capacity, size_t count,
                     size_t length, const rr_buf *out, const char *new_latents)
{
    uint64_t starts[MOST_VIEWS];
    for (size_t i = 0; i < count; i++) {
        starts[i] = draw_below(capacity - length);
        copy_past_cache((char *)out[0].data + i * length * DREAMER_IMAGE,
                        images + starts[i] * DREAMER_IMAGE, length * DREAMER_IMAGE);
        copy_past_cache((char *)out[1].data + i * length * LATENT, latents + starts[i] * LATENT,
                        length * LATENT);
    }
    for (size_t i = 0; i < count; i++)
        copy_past_cache(latents + starts[i] * LATENT, new_latents + i * length * LATENT,
                        length * LATENT);
    return 0;
}

/* Its rows are whole pages. The kernel may cut advice short at 128 KiB. */
int64_t bare_from_disk(char *rows, size_t capacity, size_t row_bytes, size_t count, char *out)
{
    const size_t most = 128 << 10;
    char *picks[MOST_VIEWS];
    for (size_t i = 0; i < count; i++) {
        picks[i] = rows + draw_below(capacity) * row_bytes;
        for (size_t at = 0; at < row_bytes; at += most) {
            if (madvise(picks[i] + at, row_bytes - at < most ? row_bytes - at : most,
                        MADV_WILLNEED) < 0)
                return -1;
        }
    }
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * row_bytes, picks[i], row_bytes);
    return 0;
}

static float sum_of(const float *node)
{
    return (node[0] + node[1]) + (node[2] + node[3]);
}

struct tree *bare_tree(size_t capacity)
{
    static struct tree tree;
    tree.depth = 0;
    for (size_t width = capacity; width > 1 && tree.depth < MOST_LEVELS; tree.depth++) {
        size_t nodes = (width + FAN - 1) / FAN;
        float *level = tree.levels[tree.depth] = aligned_alloc(16, nodes * FAN * sizeof *level);
        if (!level)
            return NULL;
        memset(level, 0, nodes * FAN * sizeof *level);
        for (size_t i = 0; i < width; i++)
            level[i] = tree.depth ? sum_of(tree.levels[tree.depth - 1] + i * FAN) : 1;
        width = nodes;
    }
    return &tree;
}

/* Chooses the child in which `mass` falls, and takes off what lies before it.
 * Only rounding leads to an empty one. */
static uint32_t choose(const float *node, float *mass)
{
    float before[FAN] = {0, node[0], node[0] + node[1], node[0] + node[1] + node[2]};
    uint32_t child = (before[1] <= *mass) + (before[2] <= *mass) + (before[3] <= *mass);
    while (node[child] == 0)
        child--;
    *mass -= before[child];
    return child;
}

/* A whole batch goes down a level at a time, so that its cache misses overlap. */
static void descend(const struct tree *tree, uint32_t *positions, size_t count)
{
    float masses[MOST_VIEWS], total = sum_of(tree->levels[tree->depth - 1]);
    for (size_t i = 0; i < count; i++) {
        masses[i] = (float)draw_below(1 << 24) * 0x1p-24F * total;
        positions[i] = 0;
    }
    for (size_t level = tree->depth; level-- > 0;) {
        for (size_t i = 0; i < count; i++) {
            uint32_t first = positions[i] * FAN;
            positions[i] = first + choose(tree->levels[level] + first, &masses[i]);
            if (level > 0)
                __builtin_prefetch(tree->levels[level - 1] + positions[i] * FAN);
        }
    }
}

int64_t bare_learn(const struct row *rows, size_t capacity, size_t count, const rr_buf *out,
                   size_t repeats, struct tree *tree, const double *priorities, float *weights)
{
    uint32_t positions[MOST_VIEWS];
    if (count > MOST_VIEWS || capacity < 2)
        return 1;
    while (repeats--) {
        descend(tree, positions, count);
        gather(rows, positions, count, out);
        float *leaves = tree->levels[0], least = INFINITY;
        for (size_t i = 0; i < count; i++)
            least = leaves[positions[i]] < least ? leaves[positions[i]] : least;
        for (size_t i = 0; i < count; i++)
            weights[i] = powf(least / leaves[positions[i]], BETA);
        for (size_t i = 0; i < count; i++)
            leaves[positions[i]] = powf((float)priorities[i], ALPHA);
        for (size_t level = 1; level < tree->depth; level++) {
            for (size_t i = 0; i < count; i++) {
                uint32_t node = positions[i] /= FAN;
                tree->levels[level][node] = sum_of(tree->levels[level - 1] + node * FAN);
            }
        }
    }
    return 0;
}
