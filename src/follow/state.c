/* A follower's place as bytes, and back. */
#include "follow/seek.h"
#include "format/follower_state.h"

#include <inttypes.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static size_t state_bytes(const rr_follower *follower)
{
    return sizeof(struct rri_state_header) +
           follower->position_count * sizeof(struct rri_state_entry);
}

static uint64_t checksum_of(rr_buf state)
{
    size_t start = offsetof(struct rri_state_header, table_id);
    return XXH64((const char *)state.data + start, state.size - start, 0);
}

int rr_follower_state(const rr_follower *follower, rr_buf *state)
{
    RRI_REQUIRE(state);
    *state = (rr_buf){0};
    RRI_TRY(rri_check_follower(follower));
    struct rri_state_header *header = malloc(state_bytes(follower));
    if (!header)
        return rri_fail_memory();
    memcpy(header->magic, RRI_STATE_MAGIC, sizeof header->magic);
    header->table_id = follower->table->config.id;
    struct rri_state_entry *entries = (struct rri_state_entry *)(header + 1);
    for (uint32_t i = 0; i < follower->position_count; i++) {
        const struct rri_position *position = &follower->positions[i];
        entries[i] = (struct rri_state_entry){position->ring->index, position->cursor,
                                              position->passed, position->successor};
    }
    *state = (rr_buf){header, state_bytes(follower)};
    header->checksum = checksum_of(*state);
    return RR_OK;
}

RRI_COLD static int fail_other_writers(void)
{
    return rri_fail(RR_INVALID, "the state is of a follower with other `writers`; open this one "
                                "with the same");
}

static int move_to_entry(const rr_follower *follower, uint32_t number,
                         struct rri_position *position, const void *entries)
{
    struct rri_state_entry entry;
    memcpy(&entry, (const char *)entries + number * sizeof entry, sizeof entry);
    if (entry.ring != position->ring->index)
        return fail_other_writers();
    if (entry.cursor > rri_ring_head(position->ring))
        return rri_fail(RR_INVALID,
                        "the state is past the newest row of table \"%s\", whose file must be an "
                        "older copy",
                        follower->table->name);
    *position = (struct rri_position){position->ring, entry.cursor, entry.passed, entry.successor};
    return RR_OK;
}

int rr_follower_set_state(rr_follower *follower, rr_buf state)
{
    RRI_TRY(rri_check_movable(follower));
    struct rri_state_header header = {0};
    if (state.data && state.size >= sizeof header)
        memcpy(&header, state.data, sizeof header);
    if (!state.data || memcmp(header.magic, RRI_STATE_MAGIC, sizeof header.magic) != 0)
        return rri_fail(RR_INVALID, "these %zu bytes are not a follower's state", state.size);
    if (header.checksum != checksum_of(state))
        return rri_fail(RR_INVALID, "the follower's state is cut short or damaged");
    if (header.table_id != follower->table->config.id)
        return rri_fail(RR_INVALID,
                        "the state is of another table than \"%s\", or from before it was loaded "
                        "or replaced (id %016" PRIx64 ", not %016" PRIx64
                        "); seek by a field's value instead",
                        follower->table->name, header.table_id, follower->table->config.id);
    if (state.size != state_bytes(follower))
        return fail_other_writers();
    return rri_move_all(follower, move_to_entry, (const char *)state.data + sizeof header);
}
