/* A reader whose pin was revoked decodes bytes that a writer is changing. No fuzzer's input changes
 * while it is read, and no sanitizer sees into LZ4, so here pages that fault mark the ends. */
#include "codec/codec.h"
#include "support/harness.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SIZE 4096

struct scribbling {
    volatile uint8_t *bytes;
    size_t length;
    uint64_t seed;
};

/* Shared bytes, which touch a page that faults before their start or after their end. */
static uint8_t *fenced(size_t size, bool at_end)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t room = rri_round_up(size, page);
    uint8_t *memory = mmap(NULL, room + 2 * page, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    EQ(mprotect(memory + page, room, PROT_READ | PROT_WRITE), 0);
    return memory + page + (at_end ? room - size : 0);
}

/* Puts each byte back, so that a decoder gets far before it meets a wrong one. */
static void scribble(void *argument)
{
    struct scribbling *target = argument;
    for (;;) {
        size_t at = chance_below(&target->seed, target->length);
        uint8_t right = target->bytes[at];
        target->bytes[at] = (uint8_t)chance_below(&target->seed, 256);
        for (uint64_t reads = chance_below(&target->seed, 256); reads > 0; reads--)
            (void)target->bytes[at];
        target->bytes[at] = right;
    }
}

static void decode_while_it_changes(struct rri_encoded encoded, const uint8_t *value, uint64_t seed)
{
    const struct rri_patcher *patchers[] = {&rri_patcher_portable, rri_patcher_for(rri_simd())};
    const uint8_t *right = encoded.bytes;
    for (int at_end = 0; at_end < 2; at_end++) {
        uint8_t *bytes = memcpy(fenced(encoded.length, at_end), right, encoded.length);
        uint8_t *decoded = fenced(SIZE, at_end);
        encoded.bytes = bytes;
        CHECK(rri_decode(patchers[at_end], &encoded, decoded, SIZE));
        CHECK(memcmp(decoded, value, SIZE) == 0);
        pid_t writer = child_start(scribble, &(struct scribbling){bytes, encoded.length, seed});
        for (uint64_t turn = 0, refused = 0; refused < scaled(5000); turn++)
            refused += !rri_decode(patchers[turn % 2], &encoded, decoded, SIZE);
        child_kill(writer);
    }
}

TEST(decoding, keeps_within_its_buffers_while_the_bytes_change)
{
    static uint8_t value[SIZE], stored[2 * SIZE], key[SIZE];
    uint64_t seed = chance_seed("decoding");
    for (int i = 0; i < SIZE / 32; i++)
        value[chance_below(&seed, SIZE)] = (uint8_t)chance_below(&seed, 256);
    struct rri_encoder_scratch scratch = {0};
    struct rri_encoder encoder = {.count = 1, .lz4_wins = true}; /* with no key, nor a vote */
    CHECK(rri_encoder_scratch_open(&scratch, SIZE) && rri_encoder_open(&encoder, SIZE));

    struct rri_encoded lz4 = rri_encode(&encoder, &scratch, value, stored);
    CHECK(!lz4.key && lz4.length > 0 && lz4.length < SIZE);
    decode_while_it_changes(lz4, value, seed);

    size_t length = scratch.patcher->make(stored, SIZE, value, key, SIZE);
    CHECK(length != RRI_NO_PATCH);
    decode_while_it_changes((struct rri_encoded){stored, length, key}, value, seed);
    rri_encoder_close(&encoder);
    rri_encoder_scratch_close(&scratch);
}
