#include "follow/poll.h"

#include "follow/position.h"
#include "os/watch.h"
#include "ring/bell.h"

#include <stdlib.h>

struct rri_poll {
    struct rri_watch watch;
    int64_t due;      /* when the timer makes it readable */
    int64_t slice;    /* 0 before the first arming */
    uint64_t cursors; /* the follower's, summed, at the last arming */
    struct rri_noise noise;
    bool deaf;
};

void rri_poll_wake(struct rri_poll *poll)
{
    if (!poll)
        return;
    rri_watch_make_readable(&poll->watch);
    poll->due = 0;
}

void rri_poll_close(struct rri_poll *poll)
{
    if (poll)
        rri_watch_close(&poll->watch);
    free(poll);
}

int rr_follower_fd(rr_follower *follower)
{
    RRI_TRY(rri_check_follower(follower));
    if (follower->poll)
        return follower->poll->watch.fd;
    const struct rri_shared_words *shared = &follower->table->shared;
    struct rri_poll *poll = calloc(1, sizeof *poll);
    if (!poll)
        return rri_fail_memory();
    int status = rri_watch_open(&poll->watch, shared->read_only ? -1 : shared->fd);
    if (status < 0) {
        rri_poll_close(poll);
        return status;
    }
    rri_poll_wake(poll);
    follower->poll = poll;
    return poll->watch.fd;
}

/* Returns how long the timer may let the follower wait. It has `moved` if it has passed any row
 * since the last arming. */
static int64_t arm_bell(const rr_follower *follower, bool moved, int64_t now)
{
    struct rri_poll *poll = follower->poll;
    /* Drained after the arming, the watch could lose the wake-up that the arming asked for. */
    bool rung = rri_watch_drain(&poll->watch);
    bool deaf = follower->seats && rung && !moved && !poll->deaf && rri_is_noisy(&poll->noise, now);
    if (deaf != poll->deaf)
        rri_watch_set_deaf(&poll->watch, deaf);
    poll->deaf = deaf;
    poll->noise.armed_at = now;
    uint64_t bell = rri_poll_bell_arm(&follower->table->shared.control->poll_bell,
                                      follower->seats ? follower->seats : RRI_BELL_ANY_SEAT);
    if (deaf)
        return RRI_DEAF_NAP;
    /* Rows that came with no wake-up may be from a writer that heeds no alert. */
    if (rung || moved || poll->slice == 0)
        return rri_first_slice(rung ? bell : 0);
    return rri_next_slice(poll->slice);
}

static bool has_news(const rr_follower *follower)
{
    bool news = RRI_PEEK(&follower->table->shared.control->shutdown);
    for (uint32_t i = 0; !news && i < follower->position_count; i++)
        news = rri_has_rows(follower, &follower->positions[i]);
    return news;
}

void rri_poll_arm(rr_follower *follower)
{
    struct rri_poll *poll = follower->poll;
    int64_t now = rri_now();
    uint64_t cursors = RRI_PEEK(&follower->slot->cursors);
    bool moved = cursors != poll->cursors;
    poll->cursors = cursors;
    poll->slice = follower->table->shared.read_only ? rri_next_nap(moved ? 0 : poll->slice)
                                                    : arm_bell(follower, moved, now);
    if (has_news(follower)) {
        rri_poll_wake(poll);
    } else if (poll->due <= now || poll->due > now + poll->slice) {
        /* A timer that is still to come, and soon enough, is left alone. That spares a call. */
        poll->due = now + poll->slice;
        rri_watch_set_timer(&poll->watch, poll->due);
    }
}
