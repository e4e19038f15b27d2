/* The actor that gives rows new versions of their mutable fields. All the other readers would see
 * it if one were torn, or landed on another row. */
#include "actor.h"

#include "support/options.h"
#include "support/timing.h"

#define MOST_UPDATED 16

void updater_open(struct actor *actor)
{
    rr_sampler_opts shape = views_shape(&actor->checked, 0);
    shape.seed = actor->random;
    shape.paced = false;
    OK(rr_sampler_open(actor->checked.table, &shape, &actor->sampler));
    views_of_sampler(&actor->views, &actor->checked, &shape, actor->sampler, MOST_UPDATED);
    OK(rr_updater_open(actor->checked.table, UPDATER(.timeout_ns = PATIENCE), &actor->updater));
}

/* Of the rows that were last drawn. */
static void update_views(struct actor *actor, size_t count, uint32_t version)
{
    const struct checked_table *checked = &actor->checked;
    const struct views *views = &actor->views;
    struct action actions[MOST_UPDATED];
    for (size_t i = 0; i < count; i++)
        actions[i] = with_version(views->actions[i], version);
    rr_buf values[MOST_FIELDS] = {[ACTION] = {actions, count * sizeof *actions}};
    /* Otherwise the library must carry it over. */
    if (checked_reward_is_mutable(&checked->config) && version % 2)
        values[REWARD] = (rr_buf){(float *)views->rewards, count * sizeof *views->rewards};
    bool updated[MOST_UPDATED];
    OK(rr_update(actor->updater, views->ids, count, values, checked_fields(checked), updated));
    for (size_t i = 0; i < count; i++) {
        struct moment at = views_moment(views, i);
        CHECKF(updated[i] || may_be_gone(checked, at, checked->config.episodes),
               "lost row: the update of ring %u, row %" PRIu64 " came late", at.ring, at.seq);
    }
}

/* There is one updater, so no later version can have come since. */
static void check_version(struct actor *actor, struct moment at, uint32_t version)
{
    const struct checked_table *checked = &actor->checked;
    struct views *views = &actor->views;
    views->ids[0] = checked_id(checked, at);
    int status = rr_get(actor->sampler, views->ids, 1, views_for(views, 1), views->output_count);
    if (status == RR_EVICTED && may_be_gone(checked, at, checked_behind(checked)))
        return;
    OK(status);
    views_check(views, 1);
    RIGHT(version_of(views->actions) == version, at);
}

uint64_t updater_turn(struct actor *actor)
{
    struct views *views = &actor->views;
    size_t count = 1 + actor_pick(actor, MOST_UPDATED);
    int status = rr_sample(actor->sampler, count, views_for(views, count), views->output_count,
                           SAMPLE(.timeout_ns = READ_TIMEOUT, .ids = views->ids));
    if (status == RR_TIMEOUT || status == RR_BUSY)
        return 0;
    OK(status);
    views_check(views, count);
    uint32_t version = 0;
    /* Several times, so that most stops and kills come in the middle of an update. */
    for (uint64_t calls = 1 + actor_pick(actor, 32); calls > 0; calls--) {
        version = (uint32_t)actor_pick(actor, INT32_MAX);
        update_views(actor, count, version);
    }
    check_version(actor, views_moment(views, actor_pick(actor, count)), version);
    return count;
}
