/* The actor that draws by offsets, asks where its views lie in their episodes, and reads unrolls.
 */
#include "actor.h"

#include "support/options.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_BEHIND = 2,
    MOST_AHEAD = 3,
    MOST_CELLS = MOST_BEHIND + 1 + MOST_AHEAD,
    BATCH = 4
};

/* Every field has the same offsets, which are consecutive. */
struct window {
    int32_t behind, ahead;
    rr_sampler_opts shape;
    rr_buf masks[MOST_OUTPUTS];
    bool real[MOST_OUTPUTS][BATCH * MOST_CELLS];
    struct views unrolls;
    uint64_t next_serial[MOST_RINGS];
};

static size_t cells_of(const struct window *window)
{
    return (size_t)window->behind + 1 + (size_t)window->ahead;
}

static void open_unrolls(struct actor *actor)
{
    rr_follower_opts opts = *FOLLOWER(.length = 1 + (uint32_t)actor_pick(actor, 3));
    if (2 * opts.length + checked_behind(&actor->checked) > actor->checked.config.ring_rows)
        return;
    OK(rr_follower_open(actor->checked.table, &opts, &actor->follower));
    views_of_unrolls(&actor->window->unrolls, &actor->checked, actor->follower, opts.length, BATCH);
}

void offsets_open(struct actor *actor)
{
    const struct checked_table *checked = &actor->checked;
    struct window *window = actor->window = calloc(1, sizeof *window);
    CHECK(window);
    do {
        window->behind = (int32_t)actor_pick(actor, MOST_BEHIND + 1);
        window->ahead = (int32_t)actor_pick(actor, MOST_AHEAD + 1);
    } while (cells_of(window) + checked_behind(checked) > checked->config.ring_rows);
    int32_t steps[MOST_CELLS];
    for (int32_t i = 0; i < MOST_CELLS; i++)
        steps[i] = i - window->behind;
    static const char *const names[] = {"obs", "action", "reward", "note"};
    rr_offsets offsets[MOST_FIELDS];
    for (size_t i = 0; i < MOST_FIELDS; i++)
        offsets[i] = (rr_offsets){names[i], steps, .count = (uint32_t)cells_of(window)};
    bool episodes = checked->config.episodes;
    window->shape =
        *SAMPLER(.seeded = true, .seed = actor->random, .offsets = offsets,
                 .offset_count = checked_fields(checked), .pad = (rr_pad)actor_pick(actor, 3),
                 .partial = actor_pick(actor, 2), .complete = episodes && !actor_pick(actor, 4),
                 .from_start = episodes && !actor_pick(actor, 4));
    if (checked->config.prioritized && actor_pick(actor, 2))
        window->shape.alpha = 1;
    OK(rr_sampler_open(checked->table, &window->shape, &actor->sampler));
    window->shape.offsets = NULL;
    /* A window's buffers are those of a sequence that is as long. */
    views_of_sampler(&actor->views, checked, SAMPLER(.length = (uint32_t)cells_of(window)),
                     actor->sampler, BATCH);
    open_unrolls(actor);
}

void offsets_close(struct actor *actor)
{
    if (actor->window)
        views_close(&actor->window->unrolls);
    free(actor->window);
    actor->window = NULL;
}

static const rr_buf *masks_for(struct window *window, size_t count)
{
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        window->masks[i] = (rr_buf){window->real[i], count * cells_of(window)};
    return window->masks;
}

/* The offsets of a view's first and last real steps. */
struct span {
    int64_t first, last;
};

/* The mask says where the steps end, and the table's content whether they may end there. */
static struct span check_span(const struct actor *actor, struct moment at, const bool *real)
{
    const struct checked_table *checked = &actor->checked;
    const struct window *window = actor->window;
    struct span span = {0};
    RIGHT(real[0], at);
    while (span.first > -window->behind && real[span.first - 1])
        span.first--;
    while (span.last < window->ahead && real[span.last + 1]) {
        RIGHT(checked_ending(checked, later(at, span.last)) == GOES_ON, at);
        span.last++;
    }
    uint64_t start = later(at, span.first).seq;
    uint64_t end = later(at, span.last).seq + 1;
    RIGHT(span.first == -window->behind ||
              (checked->config.episodes ? at.step + span.first == 1
                                        : checked_cut_near(checked, at.ring, start) >= start),
          at);
    RIGHT(span.last == window->ahead || (window->shape.partial && !window->shape.complete) ||
              checked_ending(checked, later(at, span.last)) != GOES_ON ||
              checked_cut_near(checked, at.ring, end) >= end,
          at);
    return span;
}

static int64_t nearest(struct span span, int64_t offset)
{
    return offset < span.first ? span.first : offset > span.last ? span.last : offset;
}

static void check_window(const struct actor *actor, size_t view)
{
    const struct checked_table *checked = &actor->checked;
    const struct window *window = actor->window;
    const struct views *views = &actor->views;
    size_t own = view * cells_of(window) + (size_t)window->behind;
    struct moment at = views_moment_of(checked, views->ids[view], views->actions[own].step);
    RIGHT(!window->shape.from_start || at.step == 1, at);
    struct span span = check_span(actor, at, &window->real[ACTION][own]);
    /* An episode has one more observation than steps. */
    bool episodes = checked->config.episodes;
    struct span seen = {span.first, span.last + episodes};
    rr_pad pad = window->shape.pad;
    for (int64_t offset = -window->behind; offset <= window->ahead; offset++) {
        size_t cell = own + (size_t)offset;
        bool real = nearest(span, offset) == offset;
        RIGHT(window->real[ACTION][cell] == real && window->real[REWARD][cell] == real, at);
        struct moment step = later(at, nearest(span, offset));
        step.step *= episodes;
        RIGHT(views_has_step(views, cell, real || pad == RR_PAD_EDGE ? &step : NULL), at);

        real = nearest(seen, offset) == offset;
        RIGHT(window->real[OBS][cell] == real, at);
        step = later(at, nearest(seen, offset) - episodes);
        step.step *= episodes;
        bool repeats = pad == RR_PAD_EDGE || (pad == RR_PAD_RESET && episodes && offset < 0);
        RIGHT(views_has_obs(views, cell, real || repeats ? &step : NULL), at);
    }
}

/* Writers go on meanwhile, so only what cannot change is checked. */
static void check_place(struct actor *actor, size_t view)
{
    const struct checked_table *checked = &actor->checked;
    size_t own = view * cells_of(actor->window) + (size_t)actor->window->behind;
    int64_t id = actor->views.ids[view];
    struct moment at = views_moment_of(checked, id, actor->views.actions[own].step);
    int64_t by = (int64_t)actor_pick(actor, 5) - 2;
    int64_t shifted;
    OK(rr_shift(checked->table, &id, &by, 1, &shifted));
    RIGHT(shifted == -1 || shifted == checked_id(checked, later(at, by)), at);
    RIGHT(shifted != -1 || by != 0 || may_be_gone(checked, at, checked_behind(checked)), at);
    if (!checked->config.episodes)
        return;
    RIGHT(shifted == -1 || at.step + by >= 1, at);
    rr_location where;
    OK(rr_locate(checked->table, &id, 1, &where));
    if (!where.found) {
        RIGHT(may_be_gone(checked, at, checked_behind(checked)), at);
        return;
    }
    RIGHT(where.step == at.step - 1 && where.before <= where.step, at);
    RIGHT(where.ended || !actor->window->shape.complete, at);
    for (int64_t i = 0; i < where.after; i++)
        RIGHT(checked_ending(checked, later(at, i)) == GOES_ON, at);
    struct moment last = later(at, where.after);
    bool flagged = checked_ending(checked, last) != GOES_ON;
    RIGHT(flagged ? where.ended
                  : !where.ended || checked_cut_near(checked, at.ring, last.seq + 1) > last.seq,
          at);
}

static void check_listing(const struct checked_table *checked)
{
    rr_episode_summary *episodes;
    double *rewards;
    size_t count;
    OK(rr_list_episodes(checked->table, &episodes, &rewards, &count));
    for (size_t i = 0; i < count; i++) {
        struct moment at = views_moment_of(checked, episodes[i].id, 0);
        double sum = 0;
        for (int64_t step = 0; step < episodes[i].steps; step++)
            sum += checked_reward(checked, later(at, step));
        enum ending ending = checked_ending(checked, later(at, episodes[i].steps - 1));
        RIGHT(sum == rewards[i] && episodes[i].terminated == (ending == TERMINATES), at);
        RIGHT(episodes[i].truncated || ending != TRUNCATES, at);
    }
    rr_free(episodes);
    rr_free(rewards);
}

/* Reads the batch again by its ids, of which some may have gone by now. */
static void get_again(struct actor *actor, size_t count)
{
    struct views *views = &actor->views;
    bool found[BATCH];
    int status =
        rr_get_with(actor->sampler, views->ids, count, views_for(views, count), views->output_count,
                    GET(.found = found, .masks = masks_for(actor->window, count)));
    OK(status);
    uint32_t behind = checked_behind(&actor->checked) + (uint32_t)actor->window->behind;
    for (size_t i = 0; i < count; i++) {
        struct moment at = views_moment_of(&actor->checked, views->ids[i], 0);
        size_t own = i * cells_of(actor->window) + (size_t)actor->window->behind;
        if (found[i])
            check_window(actor, i);
        else
            RIGHT(may_be_gone(&actor->checked, at, behind + 1) &&
                      views_has_step(views, own, NULL) && !actor->window->real[ACTION][own],
                  at);
    }
}

static uint64_t read_unrolls(struct actor *actor)
{
    struct views *views = &actor->window->unrolls;
    size_t count = 0;
    int status = rr_read_with(actor->follower, BATCH, views_for(views, BATCH), views->output_count,
                              READ(.timeout_ns = 0, .ids = views->ids), &count);
    CHECKF(status == RR_OK || status == RR_BUSY, "%s", rr_last_error());
    for (size_t i = 0; i < count; i++) {
        uint64_t serial = views_check_unroll(views, i);
        struct moment at = views_moment(views, i);
        RIGHT(serial >= actor->window->next_serial[at.ring], at);
        actor->window->next_serial[at.ring] = serial + views->shape.length;
    }
    return count;
}

uint64_t offsets_turn(struct actor *actor)
{
    struct views *views = &actor->views;
    uint64_t verified = actor->follower ? read_unrolls(actor) : 0;
    if (actor->checked.config.episodes && actor_pick(actor, 32) == 0)
        check_listing(&actor->checked);
    size_t count = 1 + actor_pick(actor, BATCH);
    bool newest = actor->window->shape.alpha == RR_UNSET && actor_pick(actor, 4) == 0;
    int status = rr_sample(actor->sampler, count, views_for(views, count), views->output_count,
                           SAMPLE(.timeout_ns = READ_TIMEOUT, .ids = views->ids,
                                  .newest = newest ? 1 + actor_pick(actor, 16) : 0,
                                  .masks = masks_for(actor->window, count)));
    if (status == RR_TIMEOUT || status == RR_BUSY)
        return verified;
    OK(status);
    for (size_t i = 0; i < count; i++) {
        check_window(actor, i);
        check_place(actor, i);
    }
    get_again(actor, count);
    return verified + count;
}
