/* What a fuzz target is made of. A target is one file that defines fuzz(), and one name in
 * meson.build.
 *
 * It runs with $REPLAYRING_DIR at a scratch directory, on the host that host.h describes. A failed
 * CHECK is a finding, and so is a file, a descriptor or a mapping that is left behind.
 * What support/handles.h keeps is closed after each input. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "support/handles.h"

/* The bytes that are left. Once they run out, every choice is 0. */
struct input {
    const uint8_t *data;
    size_t size;
};

void fuzz(struct input *input);

/* Takes as few bytes as the bound needs. */
uint64_t take_below(struct input *input, uint64_t bound);
bool take_bool(struct input *input);

/* True for one byte in 16, and never at the input's end. */
bool take_rarely(struct input *input);

/* Small, near a power of two, or anything at all. */
uint64_t take_edgy(struct input *input);

/* Small, special (NaN, infinite, denormal), or anything at all. */
double take_real(struct input *input);

/* Any bytes and a NUL, sometimes very many. It is kept until the end of the input. */
const char *take_text(struct input *input);

void take_bytes(struct input *input, void *to, size_t count);

/* libFuzzer's entry points, which replay.c calls in other builds. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
