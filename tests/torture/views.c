#include "views.h"

#include "support/options.h"

#include <stdlib.h>

#define GAMMA 0.5

static unsigned digit(unsigned *choice, unsigned base)
{
    unsigned value = *choice % base;
    *choice /= base;
    return value;
}

rr_sampler_opts views_shape(const struct checked_table *checked, uint16_t choice)
{
    unsigned left = choice;
    rr_sampler_opts shape = *SAMPLER(.seeded = true, .seed = choice, .epsilon = 0);
    if (digit(&left, 2) && checked->config.prioritized)
        shape.alpha = 1;
    shape.length = (uint32_t[]){0, 0, 0, 1, 2, 4}[digit(&left, 6)];
    shape.period = shape.length && digit(&left, 4) == 3 ? 2 : 1;
    shape.partial = digit(&left, 2);
    if (!checked->config.episodes)
        return shape;
    shape.n_step = 1 + digit(&left, 3);
    shape.gamma = shape.n_step > 1 || digit(&left, 2) ? GAMMA : RR_UNSET;
    shape.stack = checked->config.stacked ? 0 : digit(&left, 4);
    shape.pad = (rr_pad)digit(&left, 2);
    return shape;
}

uint32_t views_rows(const struct checked_table *checked, const rr_sampler_opts *shape)
{
    uint32_t reach = (shape->length ? shape->length : 1) + shape->n_step - 1;
    return (uint32_t)rri_max(checked_behind(checked), shape->stack) + (shape->partial ? 1 : reach);
}

void views_ask_for_first(const struct checked_table *checked, rr_follower_opts *opts)
{
    static const char *const names[] = {"note",  "obs",      "action",     "reward",
                                        "first", "next_obs", "terminated", "truncated"};
    size_t skipped = !checked->config.notes;
    opts->fields = names + skipped;
    opts->field_count = COUNT(names) - skipped - (checked->config.episodes ? 0 : 3);
}

static const void *output_named(const struct views *views, const char *name)
{
    for (size_t i = 0; i < views->output_count; i++) {
        if (strcmp(views->outputs[i].name, name) == 0)
            return views->out[i].data;
    }
    return NULL;
}

static size_t cells_of(const struct views *views)
{
    return views->shape.length ? views->shape.length : 1;
}

static size_t buffer_bytes(const struct views *views, size_t output, size_t count)
{
    const rr_field *field = &views->outputs[output];
    bool varies = field->ndim && field->shape[field->ndim - 1] == RR_VARIABLE;
    size_t room = varies ? cells_of(views) * (LONGEST_NOTE * sizeof(uint64_t) + RRI_LINE) : 0;
    return count * (rr_field_bytes(field) + room);
}

static void views_open(struct views *views, const struct checked_table *checked,
                       const rr_sampler_opts *shape, const rr_field *outputs, size_t output_count,
                       size_t room)
{
    *views = (struct views){.checked = checked,
                            .shape = shape ? *shape : views_shape(checked, 0),
                            .room = room,
                            .output_count = output_count,
                            .outputs = outputs,
                            .ids = malloc(room * sizeof *views->ids)};
    CHECK(views->ids && output_count <= MOST_OUTPUTS);
    for (size_t i = 0; i < output_count; i++) {
        views->out[i].data = malloc(buffer_bytes(views, i, room));
        CHECK(views->out[i].data);
    }
    views->obs = output_named(views, "obs");
    views->next_obs = output_named(views, "next_obs");
    views->actions = output_named(views, "action");
    views->rewards = output_named(views, "reward");
    views->discounts = output_named(views, "discount");
    views->notes = output_named(views, "note");
    views->steps = output_named(views, "steps");
    views->terminated = output_named(views, "terminated");
    views->truncated = output_named(views, "truncated");
    views->first = output_named(views, "first");
    views->mask = output_named(views, "mask");
}

void views_of_sampler(struct views *views, const struct checked_table *checked,
                      const rr_sampler_opts *shape, const rr_sampler *sampler, size_t room)
{
    size_t count;
    const rr_field *outputs = rr_sampler_outputs(sampler, &count);
    views_open(views, checked, shape, outputs, count, room);
}

void views_of_follower(struct views *views, const struct checked_table *checked,
                       const rr_follower *follower, size_t room)
{
    size_t count;
    const rr_field *outputs = rr_follower_outputs(follower, &count);
    views_open(views, checked, NULL, outputs, count, room);
    views->breaks = views->first;
    views->first = NULL;
}

void views_of_unrolls(struct views *views, const struct checked_table *checked,
                      const rr_follower *follower, uint32_t length, size_t room)
{
    size_t count;
    const rr_field *outputs = rr_follower_outputs(follower, &count);
    views_open(views, checked, SAMPLER(.length = length), outputs, count, room);
    views->breaks = views->first;
    views->first = NULL;
}

void views_of_latest(struct views *views, const struct checked_table *checked)
{
    size_t count;
    const rr_field *outputs;
    OK(rr_latest_outputs(checked->table, &outputs, &count));
    views_open(views, checked, NULL, outputs, count, 1);
}

void views_close(struct views *views)
{
    for (size_t i = 0; i < views->output_count; i++)
        free(views->out[i].data);
    free(views->ids);
    *views = (struct views){0};
}

const rr_buf *views_for(struct views *views, size_t count)
{
    CHECK(count <= views->room);
    for (size_t i = 0; i < views->output_count; i++)
        views->out[i].size = buffer_bytes(views, i, count);
    return views->out;
}

const rr_buf *views_without_room(struct views *views, size_t count)
{
    CHECK(count <= views->room);
    for (size_t i = 0; i < views->output_count; i++)
        views->out[i].size = count * rr_field_bytes(&views->outputs[i]);
    return views->out;
}

static bool is_zero(const void *data, size_t bytes)
{
    const char *start = data;
    return start[0] == 0 && memcmp(start, start + 1, bytes - 1) == 0;
}

/* Whether a cell of `column` is the observation that ends with the frame at `at`. */
static bool is_observation(const struct views *views, const uint64_t *column, size_t cell,
                           struct moment at)
{
    const struct checked_table *checked = views->checked;
    size_t words = checked->config.frame_words;
    uint32_t frames = views->shape.stack ? views->shape.stack : checked_frames(checked);
    const uint64_t *frame = column + cell * frames * words;
    bool right = true;
    for (int64_t age = frames - 1; age >= 0; age--, frame += words) {
        bool padding = views->shape.stack && age > at.step;
        if (padding && views->shape.pad == RR_PAD_ZERO)
            right &= is_zero(frame, words * sizeof *frame);
        else
            right &= checked_is_frame(checked, later(at, padding ? -at.step : -age), frame);
    }
    return right;
}

static bool is_action(const struct checked_table *checked, struct moment at,
                      const struct action *action)
{
    struct action right =
        checked_action(checked, at, checked->config.episodes ? action->serial : at.seq);
    if (checked->config.changing)
        right = with_version(right, version_of(action));
    return memcmp(action, &right, sizeof right) == 0;
}

static bool is_note(const struct checked_table *checked, struct moment at, rr_buf note)
{
    uint64_t words[LONGEST_NOTE];
    return note.size == checked_note(checked, at, words).size &&
           memcmp(note.data, words, note.size) == 0;
}

bool views_has_obs(const struct views *views, size_t cell, const struct moment *at)
{
    size_t words = (size_t)views->checked->config.frame_words * checked_frames(views->checked);
    return at ? is_observation(views, views->obs, cell, *at)
              : is_zero(views->obs + cell * words, words * sizeof *views->obs);
}

bool views_has_step(const struct views *views, size_t cell, const struct moment *at)
{
    const struct checked_table *checked = views->checked;
    if (!at)
        return is_zero(&views->actions[cell], sizeof *views->actions) &&
               views->rewards[cell] == 0 && (!views->notes || views->notes[cell].size == 0);
    return is_action(checked, *at, &views->actions[cell]) &&
           views->rewards[cell] == checked_reward(checked, *at) &&
           (!views->notes || is_note(checked, *at, views->notes[cell]));
}

static void check_row(const struct checked_table *checked, struct moment at, const uint64_t *frame,
                      const struct action *action, const float *reward)
{
    RIGHT(is_action(checked, at, action), at);
    RIGHT(checked_is_frame(checked, at, frame), at);
    RIGHT(*reward == checked_reward(checked, at), at);
}

static void check_transition(const struct views *views, size_t cell, struct moment at)
{
    const struct checked_table *checked = views->checked;
    int64_t steps = views->steps ? views->steps[cell] : 1;
    RIGHT(is_action(checked, at, &views->actions[cell]), at);
    RIGHT(at.step >= 1 && steps >= 1 && steps <= views->shape.n_step, at);
    struct moment last = later(at, steps - 1);
    RIGHT(is_observation(views, views->obs, cell, later(at, -1)), at);
    RIGHT(is_observation(views, views->next_obs, cell, last), at);

    double sum = 0;
    double discount = 1;
    for (int64_t i = 0; i < steps; i++) {
        sum += discount * checked_reward(checked, later(at, i));
        discount *= GAMMA;
    }
    RIGHT(views->rewards[cell] == sum, at);
    enum ending ending = checked_ending(checked, last);
    bool cut = ending == GOES_ON && views->truncated[cell];
    RIGHT(views->terminated[cell] == (ending == TERMINATES), at);
    RIGHT(views->truncated[cell] == (ending == TRUNCATES || cut), at);
    RIGHT(!cut || checked_cut_near(checked, at.ring, last.seq + 1) > last.seq, at);
    RIGHT(steps == views->shape.n_step || ending != GOES_ON || cut || views->shape.partial, at);
    RIGHT(!views->discounts || views->discounts[cell] == (ending == TERMINATES ? 0 : discount), at);
    RIGHT(!views->first || views->first[cell] == (at.step == 1), at);
}

/* From this cell to the end of its view. */
static bool is_padding(const struct views *views, size_t view, size_t offset)
{
    bool zero = offset > 0;
    for (size_t i = 0; i < views->output_count; i++) {
        size_t bytes = rr_field_bytes(&views->outputs[i]);
        size_t used = bytes / cells_of(views) * offset;
        if (views->out[i].data != views->notes)
            zero &= is_zero((const char *)views->out[i].data + view * bytes + used, bytes - used);
    }
    for (; views->notes && offset < cells_of(views); offset++)
        zero &= views->notes[view * cells_of(views) + offset].size == 0;
    return zero;
}

struct moment views_moment_of(const struct checked_table *checked, int64_t id, int64_t step)
{
    struct moment at = {.step = checked->config.episodes ? step & INT32_MAX : 0};
    CHECKF(rri_split_id(checked->table, id, &at.ring, &at.seq), "bad row: id %" PRId64, id);
    return at;
}

struct moment views_moment(const struct views *views, size_t view)
{
    return views_moment_of(views->checked, views->ids[view],
                           views->actions[view * cells_of(views)].step);
}

static size_t check_view(const struct views *views, size_t view)
{
    const struct checked_table *checked = views->checked;
    bool episodes = checked->config.episodes;
    struct moment at = views_moment(views, view);
    uint64_t period = views->shape.period;
    RIGHT(period == 1 || (episodes ? (uint64_t)at.step - 1 : at.seq) % period == 0, at);
    size_t length = cells_of(views);
    for (size_t offset = 0; offset < length; offset++, at.seq++, at.step += episodes) {
        size_t cell = view * length + offset;
        if (views->mask && !views->mask[cell]) {
            RIGHT(is_padding(views, view, offset), at);
            return offset;
        }
        RIGHT(!views->notes || is_note(checked, at, views->notes[cell]), at);
        if (episodes) {
            check_transition(views, cell, at);
        } else {
            check_row(checked, at, views->obs + cell * checked->config.frame_words,
                      &views->actions[cell], &views->rewards[cell]);
            RIGHT(offset == 0 || checked_cut_near(checked, at.ring, at.seq) != at.seq, at);
        }
    }
    return length;
}

uint64_t views_check_unroll(const struct views *views, size_t view)
{
    const struct checked_table *checked = views->checked;
    size_t start = view * cells_of(views);
    const struct action *actions = &views->actions[start];
    struct moment first = views_moment(views, view);
    RIGHT(actions->id == views->ids[view], first);
    for (size_t i = 0; i < cells_of(views); i++) {
        struct moment at = views_moment_of(checked, actions[i].id, actions[i].step);
        RIGHT(at.ring == first.ring && actions[i].serial == actions->serial + i, at);
        RIGHT(views_has_step(views, start + i, &at), at);
        if (checked->config.episodes) {
            check_transition(views, start + i, at);
            RIGHT(views->breaks[start + i] == (at.step == 1) || (i == 0 && at.step > 1), at);
        } else {
            RIGHT(views_has_obs(views, start + i, &at), at);
        }
    }
    return actions->serial;
}

uint64_t views_check(const struct views *views, size_t count)
{
    uint64_t cells = 0;
    for (size_t view = 0; view < count; view++)
        cells += check_view(views, view);
    return cells;
}

struct moment lease_check(const struct checked_table *checked, const rr_lease *lease)
{
    size_t stride;
    const char *frames = rr_lease_data(lease, OBS, &stride);
    const char *actions = rr_lease_data(lease, ACTION, NULL);
    const char *rewards = rr_lease_data(lease, REWARD, NULL);
    CHECK(rr_lease_count(lease) > 0);
    EQ(((uintptr_t)actions | stride) % rri_max(checked->config.align, 1), 0);
    for (size_t row = 0, at = 0; row < rr_lease_count(lease); row++, at += stride)
        check_row(checked, views_moment_of(checked, rr_lease_id(lease, row), 0),
                  (const void *)(frames + at), (const void *)(actions + at),
                  (const void *)(rewards + at));
    return views_moment_of(checked, rr_lease_id(lease, 0), 0);
}
