/* A follower's place, as its user keeps it: a header, and then an entry for each of its rings. */
#ifndef RR_FORMAT_FOLLOWER_STATE_H
#define RR_FORMAT_FOLLOWER_STATE_H

#include "base/base.h"

#include <assert.h>

#define RRI_STATE_MAGIC "rrplace1"

struct rri_state_header {
    char magic[8];
    uint64_t checksum; /* XXH64 of all that follows it */
    uint64_t table_id;
};

/* Its members are those of struct rri_position. */
struct rri_state_entry {
    uint64_t ring;
    uint64_t cursor;
    uint64_t passed;
    uint64_t successor;
};

static_assert(sizeof(struct rri_state_header) == 24, "a follower's state");
static_assert(sizeof(struct rri_state_entry) == 32, "a follower's state");

#endif
