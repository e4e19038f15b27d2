/* The actors that read in order, and account for every row that they are not given. */
#include "actor.h"

#include "support/options.h"
#include "support/timing.h"

#include <inttypes.h>

void follower_open(struct actor *actor)
{
    bool named = actor->role == CONSUMES;
    rr_follower_opts opts =
        *FOLLOWER(.timeout_ns = PATIENCE, .consumer = named ? CHECKED_CONSUMER : NULL,
                  .start = !named && actor->random % 2 ? RR_START_NEWEST : RR_START_OLDEST);
    if (actor->role != LEASES && actor_pick(actor, 2))
        views_ask_for_first(&actor->checked, &opts);
    OK(rr_follower_open(actor->checked.table, &opts, &actor->follower));
    views_of_follower(&actor->views, &actor->checked, actor->follower, actor_room(actor));
    actor->trail = (struct trail){0};
}

/* A consumer starts again no earlier than it acknowledged, and no later than it had come. */
static void check_resumption(const struct ledger *ledger, uint64_t serial)
{
    CHECKF(serial <= ledger->consumed,
           "lost row: the consumer resumed at %" PRIu64 ", not %" PRIu64, serial, ledger->consumed);
    CHECKF(serial >= ledger->acknowledged, "acknowledged row %" PRIu64 " came again", serial);
}

static void receive(struct actor *actor, uint32_t ring, uint64_t serial, uint64_t count)
{
    struct trail *trail = &actor->trail;
    struct ledger *ledger = &actor->checked.ledgers[ring];
    if (trail->begun[ring]) {
        CHECKF(serial >= trail->next[ring], "bad row: %" PRIu64 " came after %" PRIu64, serial,
               trail->next[ring] - 1);
        trail->skipped += serial - trail->next[ring];
    } else if (actor->role == CONSUMES) {
        check_resumption(ledger, serial);
    }
    trail->rings_begun += !trail->begun[ring];
    trail->begun[ring] = true;
    trail->next[ring] = serial + count;
    if (actor->role == CONSUMES && serial + count > ledger->consumed)
        RRI_POKE(&ledger->consumed, serial + count);
}

/* What was lost before a ring's first delivery left no gap. Nor, yet, have lost steps that only
 * resets follow. */
static void check_losses(struct actor *actor, uint32_t rings_begun_before)
{
    struct trail *trail = &actor->trail;
    uint64_t lost = trail_lost(actor);
    if (rings_begun_before < checked_rings(&actor->checked) || actor->checked.config.episodes)
        trail->lost_unseen = actor->role == CONSUMES ? 0 : rri_sub_sat(lost, trail->skipped);
    CHECKF(lost == trail->skipped + trail->lost_unseen && (actor->role != CONSUMES || lost == 0),
           "lost row: the %s skipped %" PRIu64 " and counts %" PRIu64 " as lost",
           parts[actor->role].name, trail->skipped + trail->lost_unseen, lost);
}

/* "first" is set after a gap, and on a writer's first plain row. Every episode follows a gap. */
static void check_first(struct actor *actor, size_t view)
{
    struct moment at = views_moment(&actor->views, view);
    uint64_t *successor = &actor->trail.successors[at.ring];
    uint64_t cut =
        actor->checked.config.episodes ? 0 : checked_cut_near(&actor->checked, at.ring, at.seq);
    bool is_first = at.seq != *successor || cut == at.seq;
    CHECKF(actor->views.breaks[view] == is_first || (!is_first && cut > at.seq),
           "bad row: ring %u, row %" PRIu64 " has the wrong \"first\"", at.ring, at.seq);
    *successor = at.seq + 1;
}

static void acknowledge(struct actor *actor)
{
    OK(rr_ack(actor->follower));
    for (uint32_t ring = 0; ring < checked_rings(&actor->checked); ring++) {
        if (actor->trail.begun[ring])
            actor->checked.ledgers[ring].acknowledged = actor->trail.next[ring];
    }
}

uint64_t follower_read(struct actor *actor)
{
    struct views *views = &actor->views;
    size_t most = 1 + actor_pick(actor, actor_pick(actor, 2) ? views->room : 4);
    size_t count;
    int status = rr_read(actor->follower, most, views_for(views, most), views->output_count,
                         READ_TIMEOUT, views->ids, &count);
    if (status == RR_BUSY && actor->role != CONSUMES)
        return 0;
    OK(status);
    CHECK(count <= most);
    views_check(views, count);
    uint32_t begun = actor->trail.rings_begun;
    for (size_t i = 0; i < count; i++)
        receive(actor, views_moment(views, i).ring, views->actions[i].serial, 1);
    for (size_t i = 0; views->breaks && i < count; i++)
        check_first(actor, i);
    check_losses(actor, begun);
    if (actor->role == CONSUMES && actor_pick(actor, 2))
        acknowledge(actor);
    return count;
}

/* A lease is checked when it is taken, and again at each turn while writers go round it. */
uint64_t follower_lease(struct actor *actor)
{
    for (size_t i = 0; i < COUNT(actor->leases); i++) {
        if (actor->leases[i])
            lease_check(&actor->checked, actor->leases[i]);
    }
    rr_lease **lease =
        &actor->leases[actor->checked.config.leases > 1 && actor_pick(actor, 16) == 0];
    rr_lease_release(*lease);
    int status = rr_lease_rows(actor->follower, 1 + actor_pick(actor, 8), READ_TIMEOUT, lease);
    CHECKF(status == RR_OK || status == RR_BUSY, "%s", rr_last_error());
    if (!*lease)
        return 0;
    struct moment first = lease_check(&actor->checked, *lease);
    uint32_t begun = actor->trail.rings_begun;
    receive(actor, first.ring, first.seq, rr_lease_count(*lease));
    check_losses(actor, begun);
    return rr_lease_count(*lease);
}
