/* The actors that read a route's far table. */
#include "route.h"

#include "base/testing.h"
#include "support/saved.h"
#include "support/timing.h"
#include "table/remote.h"

/* Of one view: where it lies in the far table, and where it lay in the near one. */
struct arrival {
    uint32_t stream;
    uint64_t seq;
    struct moment origin;
};

/* A gap cuts an episode where the near table has no cut, so no ledger can know of it. */
static struct ledger *ledgers_that_allow_any_cut(void)
{
    static struct ledger ledgers[MOST_RINGS];
    for (size_t ring = 0; ring < MOST_RINGS && !ledgers[ring].cuts[0]; ring++)
        for (size_t i = 0; i < CUTS; i++)
            ledgers[ring].cuts[i] = UINT64_MAX;
    return ledgers;
}

/* Gives each view the id that it had in the near table, and checks it against that. */
static uint64_t check_arrivals(const struct route *route, const rr_table *far, struct views *views,
                               size_t count, struct arrival *arrivals)
{
    const struct checked_table *near = views->checked;
    double priorities[MOST_VIEWS];
    if (near->config.prioritized)
        OK(rr_priorities(far, views->ids, count, priorities));
    for (size_t i = 0; i < count; i++) {
        struct arrival *arrival = &arrivals[i];
        CHECK(rri_split_id(far, views->ids[i], &arrival->stream, &arrival->seq));
        views->ids[i] = views->actions[i * rri_max(views->shape.length, 1)].id;
        struct moment at = arrival->origin = views_moment(views, i);
        RIGHT(at.ring % near->config.streams == arrival->stream, at);
        RIGHT(route->may_lose || at.seq == arrival->seq, at);
        RIGHT(!near->config.prioritized || priorities[i] != priorities[i] ||
                  priorities[i] == checked_priority(near, at),
              at);
    }
    struct checked_table lenient = *near;
    if (route->may_lose) {
        lenient.ledgers = ledgers_that_allow_any_cut();
        views->checked = &lenient;
        /* After a gap, the steps are numbered anew. */
        views->first = NULL;
    }
    uint64_t verified = views_check(views, count);
    views->checked = near;
    return verified;
}

static void open_follower(struct actor *actor, rr_table *far, const char *consumer)
{
    OK(rr_follower_open(far, FOLLOWER(.timeout_ns = PATIENCE, .consumer = consumer),
                        &actor->follower));
    views_of_follower(&actor->views, &actor->checked, actor->follower, actor_room(actor));
    actor->trail = (struct trail){0};
}

/* Each row must come after the last of its ring, and after all of a source that was replaced. */
static size_t read_in_order(struct actor *actor, const rr_table *far, int64_t timeout_ns,
                            struct arrival *arrivals)
{
    struct views *views = &actor->views;
    size_t count = 0;
    int status = rr_read(actor->follower, views->room, views_for(views, views->room),
                         views->output_count, timeout_ns, views->ids, &count);
    CHECKF(status == RR_OK || status == RR_BUSY, "%s", rr_last_error());
    check_arrivals(actor->route, far, views, count, arrivals);
    for (size_t i = 0; i < count; i++) {
        struct moment at = arrivals[i].origin;
        uint64_t *successors = actor->trail.successors;
        RIGHT(at.seq >= successors[at.ring], at);
        RIGHT(at.ring != arrivals[i].stream || !successors[at.ring + actor->checked.config.streams],
              at);
        successors[at.ring] = at.seq + 1;
    }
    return count;
}

uint64_t arrivals_check_all(const struct route *route, const struct checked_table *near,
                            rr_table *far)
{
    OK(rr_check(far, NULL, NULL));
    struct actor reader = {.checked = *near, .route = (struct route *)route};
    open_follower(&reader, far, NULL);
    uint64_t verified = 0;
    while (rr_follower_lag(reader.follower) > 0) {
        struct arrival arrivals[MOST_VIEWS];
        size_t count = read_in_order(&reader, far, 0, arrivals);
        for (const struct arrival *row = arrivals; row < arrivals + count; row++) {
            struct rri_link link =
                rri_read_link(far, &far->rings[row->stream], &(struct rri_bounds){0});
            RIGHT(row->seq < link.since || row->origin.seq == link.first + row->seq - link.since,
                  row->origin);
        }
        verified += count;
    }
    actor_close(&reader);
    return verified;
}

void arrivals_open(struct actor *actor)
{
    const struct checked_table *far = &actor->route->far;
    if (actor->role == FOLLOWS_ARRIVALS)
        open_follower(actor, far->table, far->config.consumer ? CHECKED_CONSUMER : NULL);
    if (actor->role != SAMPLES_ARRIVALS)
        return;
    rr_sampler_opts shape;
    do {
        shape = views_shape(far, (uint16_t)actor_pick(actor, 1 << 16));
        /* These depend on the numbers of the rows and the steps, which a gap changes. */
        if (actor->route->may_lose) {
            shape.period = 1;
            shape.stack = 0;
        }
    } while (views_rows(far, &shape) > actor->checked.config.ring_rows / 2 + 1);
    OK(rr_sampler_open(far->table, &shape, &actor->sampler));
    views_of_sampler(&actor->views, &actor->checked, &shape, actor->sampler, actor_room(actor));
}

uint64_t arrivals_follow(struct actor *actor)
{
    struct arrival arrivals[MOST_VIEWS];
    size_t count = read_in_order(actor, actor->route->far.table, READ_TIMEOUT, arrivals);
    CHECKF(!actor->route->far.config.consumer || rr_follower_lost(actor->follower) == 0,
           "lost row: the far table's consumer was overtaken");
    return count;
}

uint64_t arrivals_sample(struct actor *actor)
{
    struct views *views = &actor->views;
    struct arrival arrivals[MOST_VIEWS];
    size_t count = 1 + actor_pick(actor, views->room);
    int status = rr_sample(actor->sampler, count, views_for(views, count), views->output_count,
                           SAMPLE(.timeout_ns = READ_TIMEOUT, .ids = views->ids));
    if (status == RR_TIMEOUT || status == RR_BUSY)
        return 0;
    OK(status);
    return check_arrivals(actor->route, actor->route->far.table, views, count, arrivals);
}

uint64_t arrivals_save(struct actor *actor)
{
    const struct route *route = actor->route;
    rri_small_stripes = true;
    int status = rr_save(route->far.table, route->checkpoint, CHECKPOINT(.io = RR_IO_PLAIN));
    if (status == RR_BUSY)
        return 0;
    OK(status);
    rr_table *loaded;
    OK(rr_load(route->checkpoint, LOAD(.chunk_rows = route->far.config.chunk_rows),
               CHECKPOINT(.io = RR_IO_PLAIN), &loaded));
    /* A load cuts the open episodes. */
    struct route cut = *route;
    cut.may_lose = true;
    uint64_t verified = arrivals_check_all(&cut, &actor->checked, loaded);
    rr_close(loaded);
    return verified;
}
