/* Self-checking rows with a compressed and a variable-length field. */
#ifndef TESTS_VARYING_H
#define TESTS_VARYING_H

#include "batch.h"

enum {
    VARYING_FIELDS = 3,
    PICTURE_BYTES = 300,
    MOST_TOKENS = 40
};

/* "serial": uint64, "picture": compressed uint8[PICTURE_BYTES], and "tokens": uint16[any]. */
extern const rr_field varying_fields[VARYING_FIELDS];

/* A sprite on a background, with a change of scene, noise or a blank now and then. */
void paint(uint8_t *picture, uint64_t serial);

/* Returns how many there are, which may be none. */
size_t make_tokens(uint16_t *tokens, uint64_t serial);

int try_add_varying(rr_writer *writer, uint64_t serial, const rr_write_opts *opts);

/* Gives each variable-length output of the batch this much room for values. */
batch *with_room(batch *into, size_t bytes);

void check_picture(const uint8_t *got, uint64_t serial);
void check_tokens(rr_buf got, uint64_t serial);

/* Every row of a batch that has all three fields is whole. */
void check_varying(const batch *rows);

#endif
