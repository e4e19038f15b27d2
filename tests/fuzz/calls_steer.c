/* The calls of a follower that take no rows. The reads that follow show where they left it. */
#include "calls.h"

#include "follow/follower.h"
#include "support/batch.h"
#include "torture/content.h"

/* A follower may have passed more than it has given, but nothing that it could have given. */
static void catch_up(const struct game *game, struct reader *reader)
{
    for (uint32_t ring = 0; ring < checked_rings(game->checked); ring++) {
        uint64_t cursor = reader->follower->positions[ring].cursor;
        CHECK(cursor <= next_for(game, reader, ring));
        pass_to(game, reader, ring, cursor);
    }
    reader->lost = rr_follower_lost(reader->follower);
}

static uint64_t nearest_to(const struct game *game, uint32_t ring, uint64_t seq)
{
    uint64_t oldest = model_oldest(&game->model, ring);
    uint64_t first = oldest ? oldest + checked_behind(game->checked) : 0;
    return rri_min(rri_max(seq, first), game->model.rings[ring].head);
}

/* True if the follower has moved, as one with no name must if the call is `valid`. */
static bool has_moved(const struct game *game, const struct reader *reader, int status, bool valid)
{
    EQ(status, valid && !is_named(game, reader) ? RR_OK : RR_INVALID);
    return status == RR_OK;
}

static void seek_id(struct game *game, struct reader *reader)
{
    struct moment at = take_row(game);
    int status = rr_seek(reader->follower, checked_id(game->checked, at));
    if (!has_moved(game, reader, status, at.seq < game->model.rings[at.ring].head))
        return;
    reader->cursors[at.ring] = nearest_to(game, at.ring, at.seq);
    reader->lost += reader->cursors[at.ring] - at.seq;
}

static void seek_newest(struct game *game, struct reader *reader)
{
    uint64_t count = take_edgy(game->input);
    if (!has_moved(game, reader, rr_seek_newest(reader->follower, count), true))
        return;
    for (uint32_t ring = 0; ring < checked_rings(game->checked); ring++) {
        uint64_t seq = game->model.rings[ring].head;
        for (uint64_t left = count; left > 0 && seq > 0;)
            left -= model_counts(&game->model, ring, --seq);
        reader->cursors[ring] = nearest_to(game, ring, seq);
    }
}

static void seek_reward(struct game *game, struct reader *reader)
{
    if (!game->checked->config.rising)
        return;
    float least = checked_reward(game->checked, take_row(game));
    least += (float)take_below(game->input, 3) / 2 - 0.5F;
    int status = rr_seek_value(reader->follower, "reward", (rr_buf){&least, sizeof least});
    if (!has_moved(game, reader, status, true))
        return;
    for (uint32_t ring = 0; ring < checked_rings(game->checked); ring++) {
        struct moment at = {ring, nearest_to(game, ring, 0), 0};
        while (at.seq < game->model.rings[ring].head &&
               (!model_counts(&game->model, ring, at.seq) ||
                checked_reward(game->checked, at) < least))
            at.seq++;
        reader->cursors[ring] = at.seq;
    }
}

static struct place *place_of(struct game *game, const struct reader *reader)
{
    return &game->places[reader - game->readers];
}

static void save_state(struct game *game, struct reader *reader)
{
    struct place *place = place_of(game, reader);
    rr_free(place->state.data);
    OK(rr_follower_state(reader->follower, &place->state));
    memcpy(place->cursors, reader->cursors, sizeof place->cursors);
    memcpy(place->successors, reader->successors, sizeof place->successors);
}

static void set_state(struct game *game, struct reader *reader)
{
    const struct place *place = place_of(game, reader);
    int status = rr_follower_set_state(reader->follower, place->state);
    if (!has_moved(game, reader, status, place->state.data))
        return;
    memcpy(reader->cursors, place->cursors, sizeof place->cursors);
    memcpy(reader->successors, place->successors, sizeof place->successors);
}

/* It starts as a state does, if there is one, and goes on with any bytes. */
static void set_wrong_state(struct game *game, struct reader *reader)
{
    rr_buf right = place_of(game, reader)->state;
    size_t kept = take_below(game->input, right.size + 1);
    size_t size = take_bool(game->input) ? right.size : kept + take_below(game->input, 40);
    char *bytes = new_zeroed(size, 1);
    if (kept)
        memcpy(bytes, right.data, kept);
    take_bytes(game->input, bytes + kept, size - kept);
    if (!right.data || size != right.size || memcmp(bytes, right.data, size) != 0)
        EQ(rr_follower_set_state(reader->follower, (rr_buf){bytes, size}), RR_INVALID);
    release(bytes);
}

static void wait_for_rows(struct game *game, struct reader *reader)
{
    bool has_rows = false;
    for (uint32_t ring = 0; ring < checked_rings(game->checked); ring++)
        has_rows |= next_for(game, reader, ring) < game->model.rings[ring].head;
    /* Seldom, since closing a descriptor takes milliseconds. */
    if (take_below(game->input, 256) == 13)
        CHECK(is_readable(reader->follower, 0) || !has_rows || reader->is_monitor);
    EQ(rr_follower_wait(reader->follower, take_bool(game->input) * RR_SECOND / 5), has_rows);
    note_acknowledged(game, reader, game->acknowledged);
}

void steer_follower(struct game *game)
{
    static void (*const moves[])(struct game *, struct reader *) = {
        seek_id, seek_newest, seek_reward, save_state, set_state, set_wrong_state, wait_for_rows,
    };
    struct reader *reader = take_reader(game);
    catch_up(game, reader);
    moves[take_below(game->input, COUNT(moves))](game, reader);
}
