/* Runs a target without libFuzzer: on its corpus, which has one input a line in hexadecimal, and on
 * some noise that is the same each time. */
#include "fuzz.h"

#include "support/chance.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOISY_INPUTS 40

static void replay_line(const char *line)
{
    size_t size = strcspn(line, " #\n") / 2;
    uint8_t *bytes = malloc(size + 1);
    CHECK(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){line[2 * i], line[2 * i + 1], '\0'}, NULL, 16);
    LLVMFuzzerTestOneInput(bytes, size);
    free(bytes);
}

static void replay_corpus(const char *path)
{
    FILE *corpus = fopen(path, "r");
    CHECKF(corpus, "cannot read %s", path);
    char *line = NULL;
    size_t room = 0;
    for (int number = 1; getline(&line, &room, corpus) > 0; number++) {
        check_context("%s:%d", path, number);
        replay_line(line);
    }
    free(line);
    fclose(corpus);
}

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++)
        replay_corpus(argv[i]);
    uint64_t state = 0;
    for (uint64_t number = 0; number < scaled(NOISY_INPUTS); number++) {
        uint8_t noise[600];
        for (size_t i = 0; i < sizeof noise; i++)
            noise[i] = (uint8_t)chance_below(&state, 256);
        check_context("noise %d", (int)number);
        LLVMFuzzerTestOneInput(noise, sizeof noise);
    }
    return 0;
}
