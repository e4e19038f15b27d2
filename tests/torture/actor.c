#include "actor.h"

#include "support/options.h"

#include <inttypes.h>

#define TURNS_PER_OPENING 300

size_t actor_room(const struct actor *actor)
{
    return actor->checked.config.frame_words > 256 ? 4 : MOST_VIEWS;
}

static void writer_open(struct actor *actor)
{
    actor->writer = (struct checked_writer){
        .checked = &actor->checked,
        .seat = actor->seat,
        .autoreset = (rr_autoreset)(RR_AUTORESET_NEXT_STEP + actor_pick(actor, 3)),
        .timeout_ns = actor->write_timeout_ns,
    };
    checked_writer_open(&actor->writer);
}

static uint64_t writer_turn(struct actor *actor)
{
    uint64_t written = 0;
    for (uint64_t calls = 1 + actor_pick(actor, 16); calls > 0; calls--) {
        if (checked_writer_write(&actor->writer, (uint16_t)actor_pick(actor, 1 << 16), &written) !=
            RR_OK) {
            CHECKF(actor->write_timeout_ns, "hang: a writer had to wait: %s", rr_last_error());
            /* So that takeovers often find a reader in the way. */
            if (actor_pick(actor, 4) == 0)
                actor_close(actor);
            break;
        }
    }
    return written;
}

static void open_with_shape(struct actor *actor, rr_sampler_opts shape)
{
    shape.seed = actor->random;
    OK(rr_sampler_open(actor->checked.table, &shape, &actor->sampler));
    views_of_sampler(&actor->views, &actor->checked, &shape, actor->sampler, actor_room(actor));
}

static void sampler_open(struct actor *actor)
{
    rr_sampler_opts shape;
    do {
        shape = views_shape(&actor->checked, (uint16_t)actor_pick(actor, 1 << 16));
    } while (views_rows(&actor->checked, &shape) > actor->checked.config.ring_rows);
    open_with_shape(actor, shape);
}

bool may_be_gone(const struct checked_table *checked, struct moment at, uint32_t behind)
{
    return checked->ledgers[at.ring].attempted + behind > at.seq + checked->config.ring_rows ||
           checked_tail(checked, at.ring) + behind > at.seq;
}

/* A row of priority 0 keeps that, unless an update that is meant for another lands on it. */
static void check_and_update_priorities(struct actor *actor, size_t count, double *probabilities,
                                        const float *weights)
{
    const struct checked_table *checked = &actor->checked;
    int64_t ids[MOST_VIEWS];
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        struct moment at = views_moment(&actor->views, i);
        CHECKF(probabilities[i] > 0 && probabilities[i] <= 1 && weights[i] > 0 && weights[i] <= 1,
               "a probability of %g with a weight of %g", probabilities[i], weights[i]);
        if (checked_priority(checked, at) > 0) {
            probabilities[listed] = (double)(1 + (at.seq + actor->random) % 9);
            ids[listed++] = actor->views.ids[i];
        } else {
            CHECKF(may_be_gone(checked, at, 0), "row %" PRIu64 " was drawn at priority 0", at.seq);
        }
    }
    OK(rr_update_priorities(checked->table, ids, probabilities, listed, NULL));
}

/* The views of a kept draw are there, unless a writer has evicted them since. */
static int get_kept_draw(struct actor *actor, size_t count)
{
    struct views *views = &actor->views;
    int status =
        rr_get(actor->sampler, views->ids, count, views_for(views, count), views->output_count);
    uint32_t behind = (uint32_t)rri_max(checked_behind(&actor->checked), views->shape.stack);
    bool may_fail = false;
    for (size_t i = 0; status == RR_EVICTED && i < count; i++) {
        struct moment at = {0};
        CHECK(rri_split_id(actor->checked.table, views->ids[i], &at.ring, &at.seq));
        may_fail |= may_be_gone(&actor->checked, at, behind);
    }
    CHECKF(status == RR_OK || may_fail, "lost row: %s", rr_last_error());
    return status;
}

static uint64_t sampler_turn(struct actor *actor)
{
    struct views *views = &actor->views;
    double probabilities[MOST_VIEWS];
    float weights[MOST_VIEWS];
    bool weighted = views->shape.alpha != RR_UNSET;
    size_t count = 1 + actor_pick(actor, views->room);
    bool keep_draw = views->notes && actor_pick(actor, 4) == 0;
    const rr_sample_opts *opts =
        SAMPLE(.timeout_ns = READ_TIMEOUT, .ids = views->ids, .keep_draw = keep_draw,
               .probabilities = weighted ? probabilities : NULL,
               .weights = weighted ? weights : NULL,
               .normalize = (rr_normalize)actor_pick(actor, 2));
    const rr_buf *out = keep_draw ? views_without_room(views, count) : views_for(views, count);
    int status = rr_sample(actor->sampler, count, out, views->output_count, opts);
    if (status == RR_TIMEOUT || status == RR_BUSY)
        return 0;
    if (keep_draw && status == RR_TOO_SMALL && (status = get_kept_draw(actor, count)) != RR_OK)
        return 0;
    OK(status);
    uint64_t verified = views_check(views, count);
    if (weighted)
        check_and_update_priorities(actor, count, probabilities, weights);
    return verified;
}

static void latest_open(struct actor *actor)
{
    views_of_latest(&actor->views, &actor->checked);
}

static uint64_t latest_turn(struct actor *actor)
{
    const struct checked_table *checked = &actor->checked;
    struct views *views = &actor->views;
    uint32_t ring = (uint32_t)actor_pick(actor, checked_rings(checked));
    uint64_t promised = checked->ledgers[ring].promised;
    rr_latest_opts opts =
        *LATEST(.writer = ring / checked->config.streams, .stream = ring % checked->config.streams);
    int status =
        rr_latest(checked->table, views_for(views, 1), views->output_count, &opts, views->ids);
    if (status == RR_BUSY)
        return 0;
    OK(status);
    /* Resets can push out the last step. */
    if (views->ids[0] < 0) {
        CHECKF(promised == 0 || checked->config.episodes, "lost row: ring %u has no latest", ring);
        return 0;
    }
    views_check(views, 1);
    EQ(views_moment(views, 0).ring, ring);
    CHECKF(views->actions->serial + 1 >= promised, "lost row: the latest of ring %u is old", ring);

    opts.after = views->ids[0];
    opts.timeout_ns = READ_TIMEOUT;
    status = rr_latest(checked->table, views->out, views->output_count, &opts, views->ids);
    CHECKF(status == RR_OK || status == RR_BUSY, "%s", rr_last_error());
    CHECK(views->ids[0] == -1 || views->ids[0] > opts.after);
    return 1 + views_check(views, views->ids[0] >= 0);
}

static void auditor_open(struct actor *actor)
{
    open_with_shape(actor, views_shape(&actor->checked, 0));
}

static void check_descriptions(const struct checked_table *checked)
{
    int64_t *ids;
    size_t count;
    OK(rr_ids(checked->table, &ids, &count));
    CHECK(count <= rr_table_capacity(checked->table));
    CHECK(rr_size(checked->table) <= rr_table_capacity(checked->table));
    rr_free(ids);
    char *stats;
    OK(rr_stats(checked->table, &stats));
    rr_free(stats);
    OK(rr_check(checked->table, NULL, NULL));
}

/* A row whose call has returned is there, until its turn comes. */
static uint64_t audit(struct actor *actor, uint32_t ring, size_t which)
{
    const struct checked_table *checked = &actor->checked;
    struct views *views = &actor->views;
    struct moment at = {ring, checked->ledgers[ring].recent[which] - 1, 0};
    if (at.seq == UINT64_MAX)
        return 0;
    views->ids[0] = checked_id(checked, at);
    int status = rr_get(actor->sampler, views->ids, 1, views_for(views, 1), views->output_count);
    if (status == RR_OK)
        return views_check(views, 1);
    CHECKF(status == RR_EVICTED && may_be_gone(checked, at, checked_behind(checked)),
           "lost row: %s", rr_last_error());
    return 0;
}

static uint64_t auditor_turn(struct actor *actor)
{
    uint32_t ring = (uint32_t)actor_pick(actor, checked_rings(&actor->checked));
    uint64_t verified = 0;
    for (size_t which = 0; which < RECENT; which++)
        verified += audit(actor, ring, which);
    if (actor_pick(actor, 32) == 0)
        check_descriptions(&actor->checked);
    return verified;
}

const struct part parts[ROLES] = {
    [WRITES] = {"writer", writer_open, writer_turn},
    [SAMPLES] = {"sampler", sampler_open, sampler_turn},
    [FOLLOWS] = {"follower", follower_open, follower_read},
    [CONSUMES] = {"consumer", follower_open, follower_read},
    [LEASES] = {"leaser", follower_open, follower_lease},
    [TAKES_LATEST] = {"taker of the latest", latest_open, latest_turn},
    [AUDITS] = {"auditor", auditor_open, auditor_turn},
    [REPLAYS] = {"replayer", replayer_open, replayer_turn},
    [USES_OFFSETS] = {"user of offsets", offsets_open, offsets_turn},
    [UPDATES] = {"updater", updater_open, updater_turn},
    [PACKS] = {"packer", packer_open, packer_turn},
    [UNPACKS] = {"unpacker", unpacker_open, unpacker_turn},
    [FOLLOWS_ARRIVALS] = {"follower of arrivals", arrivals_open, arrivals_follow},
    [SAMPLES_ARRIVALS] = {"sampler of arrivals", arrivals_open, arrivals_sample},
    [SAVES_ARRIVALS] = {"saver of arrivals", arrivals_open, arrivals_save},
};

size_t actors_cast(const struct table_config *config, struct actor *actors)
{
    uint32_t wanted[ROLES] = {
        [WRITES] = config->writers,
        [SAMPLES] = 3,
        [FOLLOWS] = 1,
        [CONSUMES] = config->consumer,
        [LEASES] = config->leases && !config->episodes,
        [TAKES_LATEST] = 1,
        [AUDITS] = 1,
    };
    size_t count = 0;
    for (enum role role = 0; role < ROLES; role++) {
        for (uint32_t i = 0; i < wanted[role]; i++)
            actors[count++] = (struct actor){.role = role, .seat = i};
    }
    return count;
}

void actor_turn(struct actor *actor)
{
    if (!actor->is_open)
        parts[actor->role].open(actor);
    actor->is_open = true;
    rri_tally(&actor->score->rows, parts[actor->role].turn(actor));
    rri_tally(&actor->score->turns, 1);
    if (actor_pick(actor, TURNS_PER_OPENING) == 0)
        actor_close(actor);
}

void actor_close(struct actor *actor)
{
    checked_writer_close(&actor->writer);
    rr_sampler_close(actor->sampler);
    rr_follower_close(actor->follower);
    rr_updater_close(actor->updater);
    replayer_close(actor);
    offsets_close(actor);
    relay_close(actor);
    actor->is_open = false;
    actor->sampler = NULL;
    actor->follower = NULL;
    actor->updater = NULL;
    for (size_t i = 0; i < COUNT(actor->leases); i++) {
        rr_lease_release(actor->leases[i]);
        actor->leases[i] = NULL;
    }
    views_close(&actor->views);
}

static void drain(const struct checked_table *checked, enum role role, const uint64_t *serials)
{
    struct actor actor = {.role = role, .checked = *checked};
    follower_open(&actor);
    while (rr_follower_lag(actor.follower) > 0)
        follower_read(&actor);
    for (uint32_t ring = 0; ring < checked_rings(checked); ring++) {
        uint64_t reached =
            role == CONSUMES ? checked->ledgers[ring].consumed : actor.trail.next[ring];
        CHECKF(reached == serials[ring] || (role == FOLLOWS && !actor.trail.begun[ring]),
               "lost row: the %s ends at %" PRIu64 " of %" PRIu64, parts[role].name, reached,
               serials[ring]);
    }
    actor_close(&actor);
}

void checked_check_remains(const struct checked_table *checked)
{
    uint64_t serials[MOST_RINGS];
    uint64_t held = 0;
    for (uint32_t seat = 0, ring = 0; seat < checked->config.writers; seat++) {
        struct checked_writer writer = {.checked = checked, .seat = seat};
        checked_writer_open(&writer);
        for (uint32_t i = 0; i < checked->config.streams; i++, ring++) {
            serials[ring] = writer.streams[i].serials;
            held += rri_min(serials[ring] - checked_tail(checked, ring), checked->config.ring_rows);
        }
        checked_writer_close(&writer);
    }
    CHECKF(checked->config.episodes || rr_size(checked->table) == held,
           "lost row: the table holds %" PRIu64 " of %" PRIu64, rr_size(checked->table), held);
    check_descriptions(checked);
    drain(checked, FOLLOWS, serials);
    if (checked->config.consumer)
        drain(checked, CONSUMES, serials);

    struct actor auditor = {.checked = *checked};
    auditor_open(&auditor);
    for (uint32_t i = 0; i < checked_rings(checked) * RECENT; i++)
        audit(&auditor, i / RECENT, i % RECENT);
    actor_close(&auditor);
}
