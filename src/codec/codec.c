#include "codec/codec.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>

/* The dearer alternatives are tried on one value in so many. */
#define VOTE_EVERY 8
#define LZ4_EVERY 64

/* LZ4 takes three times as long to decode as a patch, so each of its bytes counts as this many. */
#define LZ4_WEIGHT 3

/* How many windows of 8 bytes an estimate looks at. */
#define GLANCES 64

bool rri_encoder_scratch_open(struct rri_encoder_scratch *scratch, size_t largest_size)
{
    scratch->patcher = rri_patcher_for(rri_simd());
    scratch->lz4 = malloc((size_t)LZ4_sizeofState());
    scratch->value = malloc(largest_size + 1);
    return scratch->lz4 && scratch->value;
}

void rri_encoder_scratch_close(struct rri_encoder_scratch *scratch)
{
    free(scratch->lz4);
    free(scratch->value);
}

bool rri_encoder_open(struct rri_encoder *encoder, size_t size)
{
    encoder->size = size;
    encoder->winners = calloc(2, size);
    return encoder->winners;
}

void rri_encoder_close(struct rri_encoder *encoder)
{
    free(encoder->winners);
}

/* About how long a patch would be, from windows spread over the value, which move on with each
 * value. */
static size_t estimate_patch(const struct rri_encoder *encoder, const uint8_t *value,
                             const uint8_t *key)
{
    size_t stride = encoder->size / 8 / GLANCES;
    size_t length = 0;
    for (size_t glance = 0; stride > 0 && glance < GLANCES; glance++) {
        size_t at = 8 * (glance * stride + (encoder->count + glance) % stride);
        size_t differing = 0;
        for (size_t i = at; i < at + 8; i++)
            differing += value[i] != key[i];
        length += differing ? differing + 2 : 0;
    }
    return length * stride;
}

/* A patch that outgrows its room costs several copies, and with noise every one does. So after a
 * raw value, the next is patched only if an estimate gives that a chance. */
static size_t try_patch(const struct rri_encoder *encoder,
                        const struct rri_encoder_scratch *scratch, uint8_t *patch, size_t room,
                        const uint8_t *value, const uint8_t *key)
{
    if (encoder->was_raw && estimate_patch(encoder, value, key) > room + encoder->size / 8)
        return RRI_NO_PATCH;
    return scratch->patcher->make(patch, room, value, key, encoder->size);
}

/* Whether it has paid to make the winners the key. If so, the scratch holds the patch against them,
 * whose length replaces that of `best`. */
static bool wants_new_key(struct rri_encoder *encoder, const struct rri_encoder_scratch *scratch,
                          const uint8_t *value, struct rri_encoded *best)
{
    size_t size = encoder->size;
    size_t fresh = try_patch(encoder, scratch, scratch->value, size / 2, value, encoder->winners);
    if (fresh == RRI_NO_PATCH)
        return false;
    size_t cost = best->key ? best->length : rri_min(best->length * LZ4_WEIGHT, size);
    encoder->regret = rri_sub_sat(encoder->regret + VOTE_EVERY * cost, VOTE_EVERY * fresh);
    if (encoder->regret < size + size / 2)
        return false;
    best->length = fresh;
    return true;
}

static void try_lz4(struct rri_encoder *encoder, const struct rri_encoder_scratch *scratch,
                    const uint8_t *value, uint8_t *to, struct rri_encoded *best)
{
    size_t room = best->key ? best->length / LZ4_WEIGHT : best->length - best->length / 32;
    int length = room < 2 ? 0
                          : LZ4_compress_fast_extState(scratch->lz4, (const char *)value,
                                                       (char *)scratch->value, (int)encoder->size,
                                                       (int)room - 1, 1);
    encoder->lz4_wins = length > 0;
    if (length > 0)
        *best =
            (struct rri_encoded){memcpy(to, scratch->value, (size_t)length), (size_t)length, NULL};
}

struct rri_encoded rri_encode(struct rri_encoder *encoder,
                              const struct rri_encoder_scratch *scratch, const uint8_t *value,
                              uint8_t *to)
{
    size_t size = encoder->size;
    uint64_t number = encoder->count++;
    struct rri_encoded best = {to, size, NULL};
    size_t length = encoder->key
                        ? try_patch(encoder, scratch, to, size - size / 8, value, encoder->key)
                        : RRI_NO_PATCH;
    if (length != RRI_NO_PATCH)
        best = (struct rri_encoded){to, length, encoder->key};
    /* A patch that has just become long may mean a new scene. */
    if (best.length > size / 16 && (encoder->lz4_wins || number % LZ4_EVERY == 0))
        try_lz4(encoder, scratch, value, to, &best);

    if (number % VOTE_EVERY == 0) {
        if (wants_new_key(encoder, scratch, value, &best)) {
            encoder->key = best.key = memcpy(to, encoder->winners, size);
            encoder->regret = 0;
            best.bytes = memcpy(to + size, scratch->value, best.length);
        }
        scratch->patcher->vote(encoder->winners, encoder->winners + size, value, size);
    }
    encoder->was_raw = !best.key && best.length == size;
    if (encoder->was_raw) {
        encoder->key = memcpy(to, value, size);
        encoder->regret = 0;
    }
    return best;
}

bool rri_decode(const struct rri_patcher *patcher, const struct rri_encoded *encoded,
                uint8_t *value, size_t size)
{
    if (encoded->key)
        return patcher->apply(value, encoded->key, size, encoded->bytes, encoded->length);
    if (encoded->length == 0)
        memset(value, 0, size);
    else if (encoded->length == size)
        memcpy(value, encoded->bytes, size);
    else
        return encoded->length < size &&
               LZ4_decompress_safe((const char *)encoded->bytes, (char *)value,
                                   (int)encoded->length, (int)size) == (int)size;
    return true;
}
