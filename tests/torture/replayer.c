/* The actor that follows as a flight recorder does. It waits, polls a descriptor, seeks and resumes
 * from a state, through the table's handle or a monitor's. */
#include "actor.h"

#include "support/options.h"
#include "support/timing.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

#define TURNS_PER_MOVE 8

/* What the first row that is read of a ring after a seek must be. Zeros allow any row. */
struct landing {
    bool is_due;
    uint64_t least_serial;
    float least_reward;
    uint64_t end_serial; /* from here on, a row may be younger than the seek, and have any reward */
    bool has_limit;
    uint64_t limit; /* it is not past this row, unless writers have overtaken the follower */
};

struct landings {
    struct landing rings[MOST_RINGS];
    uint64_t lost; /* just after the seek */
};

struct replay {
    rr_table *monitor; /* or NULL */
    uint32_t seat;
    rr_follower_opts opts;
    bool polls;
    struct landings landings;

    bool has_mark; /* a row that it has read, and can go back to */
    struct moment mark;
    uint64_t mark_serial;

    rr_buf state; /* and what the follower expected then */
    struct trail saved_trail;
    struct landings saved_landings;
};

static void open_follower(struct actor *actor)
{
    struct replay *replay = actor->replay;
    rr_table *table = replay->monitor ? replay->monitor : actor->checked.table;
    OK(rr_follower_open(table, &replay->opts, &actor->follower));
    views_of_follower(&actor->views, &actor->checked, actor->follower, actor_room(actor));
}

void replayer_open(struct actor *actor)
{
    struct replay *replay = actor->replay = calloc(1, sizeof *replay);
    CHECK(replay);
    if (actor_pick(actor, 2))
        replay->monitor = checked_open(&actor->checked, true);
    replay->seat = (uint32_t)actor_pick(actor, actor->checked.config.writers);
    replay->opts = actor_pick(actor, 4) ? *FOLLOWER(.writers = NULL)
                                        : *FOLLOWER(.writers = &replay->seat, .writer_count = 1);
    views_ask_for_first(&actor->checked, &replay->opts);
    replay->polls = actor_pick(actor, 2);
    actor->trail = (struct trail){0};
    open_follower(actor);
}

void replayer_close(struct actor *actor)
{
    if (!actor->replay)
        return;
    rr_close(actor->replay->monitor);
    rr_free(actor->replay->state.data);
    free(actor->replay);
    actor->replay = NULL;
}

/* Signals interrupt an actor all the time. */
static bool becomes_readable(int fd, int64_t timeout_ns)
{
    int64_t end = now_ns() + timeout_ns;
    for (bool is_last = false; !is_last;) {
        is_last = now_ns() >= end;
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, is_last ? 0 : 1) > 0)
            return true;
    }
    return false;
}

/* The follower has just found nothing. A call that a writer begins after that, and finishes, makes
 * the descriptor readable with no timer, whatever becomes of the other writer. */
static void check_descriptor(struct actor *actor, int fd)
{
    const struct checked_table *checked = &actor->checked;
    uint64_t attempted[MOST_RINGS];
    for (uint32_t ring = 0; ring < checked_rings(checked); ring++)
        attempted[ring] = checked->ledgers[ring].attempted;
    if (becomes_readable(fd, READ_TIMEOUT))
        return;
    /* A monitor has only its timer, and so at times has a follower of one seat. */
    bool is_rung = !actor->replay->monitor && !actor->replay->opts.writers;
    for (uint32_t ring = 0; is_rung && ring < checked_rings(checked); ring++)
        CHECKF(checked->ledgers[ring].promised <= attempted[ring] || becomes_readable(fd, 0),
               "lost wake-up: a row of ring %u has left the descriptor quiet", ring);
    CHECKF(rr_follower_lag(actor->follower) == 0 || becomes_readable(fd, PATIENCE),
           "lost wake-up: the descriptor's timer never fired");
}

static void wait_for_rows(struct actor *actor)
{
    int fd = actor->replay->polls ? rr_follower_fd(actor->follower) : 0;
    CHECKF(fd >= 0, "%s", rr_last_error());
    int status = rr_follower_wait(actor->follower, actor->replay->polls ? 0 : READ_TIMEOUT);
    CHECKF(status >= 0 || status == RR_BUSY, "%s", rr_last_error());
    if (status == 0 && actor->replay->polls)
        check_descriptor(actor, fd);
}

static void check_landing(struct actor *actor, size_t view)
{
    const struct checked_table *checked = &actor->checked;
    struct landings *landings = &actor->replay->landings;
    struct moment at = views_moment(&actor->views, view);
    struct landing *landing = &landings->rings[at.ring];
    if (!landing->is_due)
        return;
    landing->is_due = false;
    uint64_t serial = actor->views.actions[view].serial;
    CHECKF(
        serial >= landing->least_serial &&
            (checked_reward(checked, at) >= landing->least_reward || serial >= landing->end_serial),
        "bad seek: row %" PRIu64 " of ring %u is too early", at.seq, at.ring);
    struct moment limit = {at.ring, landing->limit, 0};
    CHECKF(!landing->has_limit || at.seq <= limit.seq || trail_lost(actor) > landings->lost ||
               may_be_gone(checked, limit, checked_behind(checked)),
           "bad seek: row %" PRIu64 " of ring %u is past %" PRIu64, at.seq, at.ring, limit.seq);
}

static int seek_mark(struct actor *actor, struct landing *rings)
{
    const struct replay *replay = actor->replay;
    rings[replay->mark.ring] = (struct landing){.is_due = true,
                                                .least_serial = replay->mark_serial,
                                                .has_limit = true,
                                                .limit = replay->mark.seq};
    return rr_seek(actor->follower, checked_id(&actor->checked, replay->mark));
}

static int seek_newest(struct actor *actor, struct landing *rings)
{
    const struct checked_table *checked = &actor->checked;
    uint64_t count = actor_pick(actor, checked->config.ring_rows + 2);
    for (uint32_t ring = 0; ring < checked_rings(checked); ring++)
        rings[ring] =
            (struct landing){.is_due = true,
                             .least_serial = rri_sub_sat(checked->ledgers[ring].promised, count),
                             .has_limit = !checked->config.episodes};
    int status = rr_seek_newest(actor->follower, count);
    for (uint32_t ring = 0; ring < checked_rings(checked); ring++)
        rings[ring].limit = rri_sub_sat(checked->ledgers[ring].attempted, count);
    return status;
}

static int seek_reward_of_mark(struct actor *actor, struct landing *rings)
{
    const struct checked_table *checked = &actor->checked;
    struct moment mark = actor->replay->mark;
    float reward = checked_reward(checked, mark);
    for (uint32_t ring = 0; ring < checked_rings(checked); ring++)
        rings[ring] = (struct landing){.is_due = true,
                                       .least_reward = reward,
                                       .end_serial = checked->ledgers[ring].promised,
                                       .has_limit = ring == mark.ring,
                                       .limit = mark.seq};
    return rr_seek_value(actor->follower, "reward", (rr_buf){&reward, sizeof reward});
}

static void seek(struct actor *actor)
{
    struct replay *replay = actor->replay;
    struct landings landings = replay->landings;
    uint64_t way = replay->has_mark ? actor_pick(actor, 2 + actor->checked.config.rising) : 0;
    int status = way == 0   ? seek_newest(actor, landings.rings)
                 : way == 1 ? seek_mark(actor, landings.rings)
                            : seek_reward_of_mark(actor, landings.rings);
    if (status == RR_BUSY)
        return;
    OK(status);
    landings.lost = way == 1 ? rri_min(landings.lost, trail_lost(actor)) : trail_lost(actor);
    replay->landings = landings;
    /* What is lost from here on shows as gaps again, once each ring has given a row. */
    memset(actor->trail.begun, false, sizeof actor->trail.begun);
    actor->trail.rings_begun = 0;
}

static void save_state(struct actor *actor)
{
    struct replay *replay = actor->replay;
    rr_free(replay->state.data);
    OK(rr_follower_state(actor->follower, &replay->state));
    replay->saved_landings = replay->landings;
    replay->saved_trail = actor->trail;
    replay->saved_trail.lost_before = trail_lost(actor);
}

/* A new follower goes on just as the old one would have, and accounts for every row since. */
static void resume_from_state(struct actor *actor)
{
    struct replay *replay = actor->replay;
    rr_follower_close(actor->follower);
    views_close(&actor->views);
    open_follower(actor);
    OK(rr_follower_set_state(actor->follower, replay->state));
    replay->landings = replay->saved_landings;
    actor->trail = replay->saved_trail;
}

static void move(struct actor *actor)
{
    uint64_t way = actor_pick(actor, 8);
    if (way == 0 && actor->replay->state.data)
        resume_from_state(actor);
    else if (way < 3)
        save_state(actor);
    else
        seek(actor);
}

uint64_t replayer_turn(struct actor *actor)
{
    struct replay *replay = actor->replay;
    if (actor_pick(actor, TURNS_PER_MOVE) == 0)
        move(actor);
    if (actor_pick(actor, 4))
        wait_for_rows(actor);
    uint64_t count = follower_read(actor);
    for (size_t view = 0; view < count; view++)
        check_landing(actor, view);
    if (count) {
        size_t view = actor_pick(actor, count);
        replay->has_mark = true;
        replay->mark = views_moment(&actor->views, view);
        replay->mark_serial = actor->views.actions[view].serial;
    }
    return count;
}
