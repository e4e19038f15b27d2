/* Patches: a value as its differences from a key of the same size.
 *
 * A patch is a run of data bytes and, read backwards from its end, entries of two bytes:
 *   skip, mask   go `skip` bytes on, and XOR a data byte into each of the next 8 whose bit is set
 *   skip, 0      go `skip` times 64 bytes on, and then 8
 * It ends where the two meet. Nothing in it makes the decoder branch, and the decoder is safe on
 * any bytes, even ones that change while it runs. */
#ifndef RR_CODEC_PATCH_H
#define RR_CODEC_PATCH_H

#include "os/process.h"

#define RRI_NO_PATCH SIZE_MAX

/* Entries that are decoded together. They are in the order of their bytes, so the last comes first.
 */
#define RRI_RUN 8

struct rri_run {
    uint32_t starts[RRI_RUN]; /* of each one's window, from where the run begins in the value */
    uint32_t data[RRI_RUN];   /* and of its bytes, from where it begins in the data */
    uint32_t masks[RRI_RUN];
};

/* Every instruction set gives the same bytes. */
struct rri_patcher {
    /* Returns the patch's length, or RRI_NO_PATCH if it needs about `room` bytes or more. */
    size_t (*make)(uint8_t *patch, size_t room, const uint8_t *value, const uint8_t *key,
                   size_t size);
    /* Writes the patched key to `value`. False if these bytes are no patch. */
    bool (*apply)(uint8_t *value, const uint8_t *key, size_t size, const uint8_t *patch,
                  size_t length);
    /* A running vote on each byte's commonest recent value. */
    void (*vote)(uint8_t *winners, uint8_t *votes, const uint8_t *value, size_t size);
};

extern const struct rri_patcher rri_patcher_portable;
extern const struct rri_patcher rri_patcher_avx2;

const struct rri_patcher *rri_patcher_for(enum rri_simd simd);

#endif
