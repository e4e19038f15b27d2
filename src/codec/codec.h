/* Lossless compression of a stream of values of one size, each of which can be decoded alone.
 *
 * Most values are patches (patch.h) against a key that lies raw, earlier in the same block. The key
 * need not be any of the values. It is the commonest recent value of each byte, which for a game is
 * the screen without its sprites; so a patch holds where they are, and not also where they were.
 * A new key is written once the old one has cost, in longer patches, what a new one would.
 * Where patches lose, a value is stored by LZ4, or raw. */
#ifndef RR_CODEC_CODEC_H
#define RR_CODEC_CODEC_H

#include "codec/patch.h"

#define RRI_MAX_COMPRESSED (UINT64_C(1) << 28)

/* With a key, a patch. Without: zeros if it is empty, raw if it has the value's size, else LZ4. */
struct rri_encoded {
    const uint8_t *bytes;
    size_t length;
    const uint8_t *key;
};

/* What encoders of one thread share. */
struct rri_encoder_scratch {
    const struct rri_patcher *patcher;
    void *lz4;
    uint8_t *value; /* room for the largest */
};

/* Of one stream of values. */
struct rri_encoder {
    size_t size;
    const uint8_t *key; /* set it to NULL on entering another block */
    uint8_t *winners;   /* and after them, their votes */
    uint64_t count;
    uint64_t regret; /* bytes that the winners, as a key, would have saved */
    bool lz4_wins;
    bool was_raw;
};

/* Both start zeroed, and are to be closed also after a failure, which is for lack of memory. */
bool rri_encoder_scratch_open(struct rri_encoder_scratch *scratch, size_t largest_size);
void rri_encoder_scratch_close(struct rri_encoder_scratch *scratch);
bool rri_encoder_open(struct rri_encoder *encoder, size_t size);
void rri_encoder_close(struct rri_encoder *encoder);

/* The room that encoding a value needs: a key and a patch. */
RRI_INLINE uint64_t rri_encoding_room(uint64_t size)
{
    return size + size / 2;
}

/* Writes from `to` up to the end of the result's bytes. */
struct rri_encoded rri_encode(struct rri_encoder *encoder,
                              const struct rri_encoder_scratch *scratch, const uint8_t *value,
                              uint8_t *to);

/* Safe on any bytes; false if they are no encoding. The key has `size` bytes. */
bool rri_decode(const struct rri_patcher *patcher, const struct rri_encoded *encoded,
                uint8_t *value, size_t size);

#endif
