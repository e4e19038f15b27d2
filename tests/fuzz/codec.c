/* The decoder takes any bytes, and every instruction set makes the same of them. What the encoder
 * writes keeps to its room, and decodes to the value. */
#include "fuzz.h"

#include "codec/codec.h"

#include <string.h>

#define MOST_VALUES 80

/* Each allocation is exact, so that the sanitizer sees a step past its end. */
static uint8_t *take_block(struct input *input, size_t size)
{
    uint8_t *block = new_zeroed(size, 1);
    take_bytes(input, block, size);
    return block;
}

static void decode_anything(struct input *input, size_t size)
{
    struct rri_encoded encoded = {.key = take_bool(input) ? new_zeroed(size, 1) : NULL};
    encoded.length = input->size;
    encoded.bytes = take_block(input, encoded.length);
    uint8_t *portable = new_zeroed(size, 1);
    uint8_t *widest = new_zeroed(size, 1);
    bool decoded = rri_decode(&rri_patcher_portable, &encoded, portable, size);
    EQ(rri_decode(rri_patcher_for(rri_simd()), &encoded, widest, size), decoded);
    CHECK(!decoded || memcmp(portable, widest, size) == 0);
}

static void change(struct input *input, uint8_t *value, size_t size)
{
    for (uint64_t runs = take_below(input, 4); runs > 0; runs--) {
        size_t at = take_below(input, size);
        size_t length = rri_min(take_below(input, take_rarely(input) ? size + 1 : 12), size - at);
        uint32_t pattern = (uint32_t)take_below(input, 256);
        bool noisy = take_bool(input);
        for (size_t i = 0; i < length; i++, pattern = noisy ? pattern * 69069 + 1 : pattern)
            value[at + i] = (uint8_t)(pattern ^ pattern >> 24);
    }
}

static void encode_and_decode(struct input *input, size_t size)
{
    struct rri_encoder_scratch scratch = {0};
    struct rri_encoder encoder = {0};
    CHECK(rri_encoder_scratch_open(&scratch, size) && rri_encoder_open(&encoder, size));
    const struct rri_patcher *decoders[] = {&rri_patcher_portable, scratch.patcher};
    scratch.patcher = decoders[take_bool(input)];
    uint8_t *value = new_zeroed(size, 1);
    uint8_t *decoded = new_zeroed(size, 1);
    for (size_t i = 0; i < MOST_VALUES && input->size; i++) {
        change(input, value, size);
        if (take_rarely(input))
            encoder.key = NULL;
        uint8_t *to = new_zeroed(rri_encoding_room(size), 1);
        struct rri_encoded encoded = rri_encode(&encoder, &scratch, value, to);
        CHECK(encoded.bytes >= to &&
              encoded.bytes + encoded.length <= to + rri_encoding_room(size));
        for (size_t which = 0; which < COUNT(decoders); which++) {
            CHECK(rri_decode(decoders[which], &encoded, memset(decoded, 0x5a, size), size));
            CHECK(memcmp(decoded, value, size) == 0);
        }
    }
    rri_encoder_close(&encoder);
    rri_encoder_scratch_close(&scratch);
}

void fuzz(struct input *input)
{
    size_t size = 1 + take_below(input, take_rarely(input) ? 40000 : take_bool(input) ? 2000 : 200);
    (take_bool(input) ? decode_anything : encode_and_decode)(input, size);
}
