#include "follow/seek.h"

#include "follow/poll.h"
#include "follow/search.h"
#include "table/counts.h"

#include <inttypes.h>
#include <stdlib.h>

int rri_check_movable(const rr_follower *follower)
{
    RRI_TRY(rri_check_follower(follower));
    if (follower->consumer >= 0)
        return rri_fail(RR_INVALID,
                        "consumer \"%s\" reads every row once, so it cannot be moved; use a "
                        "follower with no name",
                        follower->table->config.consumers[follower->consumer]);
    return RR_OK;
}

static void finish_move(const rr_follower *follower)
{
    rri_show_positions(follower);
    rri_poll_wake(follower->poll);
}

int rri_move_all(rr_follower *follower, rri_move move, const void *context)
{
    struct rri_position *moved = malloc(follower->position_count * sizeof *moved);
    if (!moved)
        return rri_fail_memory();
    int status = RR_OK;
    for (uint32_t i = 0; i < follower->position_count && status == RR_OK; i++) {
        moved[i] = follower->positions[i];
        status = move(follower, i, &moved[i], context);
    }
    if (status == RR_OK) {
        memcpy(follower->positions, moved, follower->position_count * sizeof *moved);
        finish_move(follower);
    }
    free(moved);
    return status;
}

static int compare_with_ring(const void *ring, const void *position)
{
    uint32_t wanted = *(const uint32_t *)ring;
    uint32_t index = ((const struct rri_position *)position)->ring->index;
    return (wanted > index) - (wanted < index);
}

int rr_seek(rr_follower *follower, int64_t id)
{
    RRI_TRY(rri_check_movable(follower));
    const rr_table *table = follower->table;
    uint32_t ring;
    uint64_t seq;
    if (!rri_split_id(table, id, &ring, &seq) || seq >= rri_ring_head(&table->rings[ring]))
        return rri_fail(RR_INVALID, "no row of table \"%s\" has had the id %" PRId64, table->name,
                        id);
    struct rri_position *position = bsearch(&ring, follower->positions, follower->position_count,
                                            sizeof *position, compare_with_ring);
    if (!position)
        return rri_fail(RR_INVALID,
                        "id %" PRId64 " is of writer %u, which is not among the follower's "
                        "`writers`",
                        id, ring / rri_settings_of(table)->streams);
    struct rri_position moved = *position;
    RRI_TRY(rri_put_near(follower, &moved, seq));
    *position = moved;
    follower->lost += rri_sub_sat(moved.cursor, seq);
    finish_move(follower);
    return RR_OK;
}

static int move_to_match(const rr_follower *follower, uint32_t number,
                         struct rri_position *position, const void *search)
{
    (void)number;
    uint64_t seq;
    RRI_TRY(rri_search_ring(search, position->ring, &seq));
    return rri_put_near(follower, position, seq);
}

static int move_before_end(const rr_follower *follower, uint32_t number,
                           struct rri_position *position, const void *count)
{
    const rr_table *table = follower->table;
    uint64_t before =
        rri_sub_sat(rri_count_rings(table, position->ring, 1).inserted, *(const uint64_t *)count);
    if (!follower->view->episodes)
        return rri_put_near(follower, position, before);
    struct rri_search search = {.table = table, .at_least = before + 1};
    return move_to_match(follower, number, position, &search);
}

int rr_seek_newest(rr_follower *follower, uint64_t count)
{
    RRI_TRY(rri_check_movable(follower));
    return rri_move_all(follower, move_before_end, &count);
}

int rr_seek_value(rr_follower *follower, const char *field, rr_buf at_least)
{
    RRI_TRY(rri_check_movable(follower));
    struct rri_search search;
    RRI_TRY(rri_search_for_value(follower->table, field, at_least, &search));
    return rri_move_all(follower, move_to_match, &search);
}
