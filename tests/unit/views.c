/* Random episodes and random views, against plain lists of what was written. */
#include "support/harness.h"

enum {
    MAX_STREAMS = 3,
    MAX_ROWS = 400,
    SAMPLERS = 3
};

struct row {
    int step; /* in its episode; 0 for a reset */
    float obs, reward;
    ending end;
    int64_t id; /* of the step that led here */
    double priority;
};

struct stream {
    struct row rows[MAX_ROWS];
    int count;
    bool open;
};

struct model {
    uint64_t chance;
    int capacity; /* of a ring */
    uint32_t stream_count;
    struct stream streams[MAX_STREAMS];
    rr_table *table;
    rr_writer *writer;
};

static int below(struct model *model, int bound)
{
    return (int)chance_below(&model->chance, (uint64_t)bound);
}

static int oldest(const struct model *model, const struct stream *stream)
{
    return stream->count > model->capacity ? stream->count - model->capacity : 0;
}

static void write_row(struct model *model, int mean_length)
{
    uint32_t index = (uint32_t)below(model, (int)model->stream_count);
    struct stream *stream = &model->streams[index];
    struct row *row = &stream->rows[stream->count++];
    *row = (struct row){.obs = (float)(1000 * index + stream->count)};
    if (!stream->open || below(model, 4 * mean_length) == 0) {
        OK(try_reset(model->writer, row->obs, WRITE(.stream = index)));
    } else {
        row->step = row[-1].step + 1;
        row->reward = (float)below(model, 8);
        row->end = below(model, mean_length) ? GOES_ON : (ending)(1 + below(model, 3));
        row->priority = 1 + below(model, 3);
        OK(try_step(model->writer, row->obs, row->reward, row->end,
                    WRITE(.stream = index, .ids = &row->id, .priorities = &row->priority,
                          .priority_count = 1)));
    }
    stream->open = row->end == GOES_ON;
}

static void change_writer(struct model *model)
{
    release(model->writer);
    model->writer = new_writer(model->table, NULL);
    for (size_t i = 0; i < MAX_STREAMS; i++)
        model->streams[i].open = false;
}

/* What lies ahead of a row in its episode. */
struct future {
    int steps;
    bool over;
};

static struct future future_of(const struct stream *stream, int at)
{
    int last = at;
    while (last + 1 < stream->count && stream->rows[last + 1].step > 0)
        last++;
    return (struct future){last - at, last + 1 < stream->count || !stream->open};
}

static bool can_draw(const struct model *model, const struct stream *stream, int at,
                     const rr_sampler_opts *view)
{
    struct future future = future_of(stream, at);
    int step = stream->rows[at].step;
    int history = view->stack ? (int)view->stack - 1 : 0;
    if (future.steps == 0 || at - (history < step ? history : step) < oldest(model, stream))
        return false;
    int length = view->length ? (int)view->length : 1;
    int successors = future.over ? 0 : (int)view->n_step - 1;
    return step % (int)view->period == 0 && (view->partial || future.steps >= length + successors);
}

static void check_stack(const batch *got, const char *output, size_t place, const struct row *row,
                        const rr_sampler_opts *view)
{
    int frames = view->stack ? (int)view->stack : 1;
    for (int frame = 0; frame < frames; frame++) {
        int back = frames - 1 - frame;
        float want = 0;
        if (row && back <= row->step)
            want = row[-back].obs;
        else if (row && view->pad == RR_PAD_RESET)
            want = row[-row->step].obs;
        NEAR(element(got, output, place * frames + frame), want);
    }
}

static void check_transition(const batch *got, size_t place, const struct row *from,
                             struct future future, const rr_sampler_opts *view)
{
    int steps = future.steps < (int)view->n_step ? future.steps : (int)view->n_step;
    double reward = 0;
    for (int i = steps; i > 0; i--)
        reward = from[i].reward + view->gamma * reward;
    bool terminated = from[steps].end & TERMINATED;
    check_stack(got, "obs", place, from, view);
    check_stack(got, "next_obs", place, from + steps, view);
    NEAR(element(got, "action", place), -from[1].obs);
    NEAR(element(got, "reward", place), reward);
    EQ(element(got, "terminated", place), terminated);
    EQ(element(got, "truncated", place), !terminated && future.over && steps == future.steps);
    if (view->gamma != RR_UNSET) {
        EQ(element(got, "steps", place), steps);
        NEAR(element(got, "discount", place), terminated ? 0 : pow(view->gamma, steps));
    }
}

static void check_view(const batch *got, size_t index, const struct stream *stream, int at,
                       const rr_sampler_opts *view)
{
    int length = view->length ? (int)view->length : 1;
    int steps = future_of(stream, at).steps;
    for (int i = 0; i < length; i++) {
        size_t place = index * length + i;
        if (view->length && view->partial)
            EQ(element(got, "mask", place), i < steps);
        if (view->length)
            EQ(element(got, "first", place), stream->rows[at].step + i == 0);
        if (i < steps) {
            check_transition(got, place, &stream->rows[at + i], future_of(stream, at + i), view);
        } else {
            check_stack(got, "obs", place, NULL, view);
            check_stack(got, "next_obs", place, NULL, view);
            CHECK(element(got, "action", place) == 0 && element(got, "reward", place) == 0);
            CHECK(!element(got, "terminated", place) && !element(got, "truncated", place));
        }
    }
}

static void check_sampler(struct model *model, rr_sampler *sampler, const rr_sampler_opts *view)
{
    int64_t ids[MAX_ROWS];
    double weights[MAX_ROWS];
    size_t count = 0;
    size_t held = 0;
    batch *one = sampler_batch(sampler, 1);
    for (uint32_t index = 0; index < model->stream_count; index++) {
        const struct stream *stream = &model->streams[index];
        for (int at = 0; at + 1 < stream->count; at++) {
            const struct row *next = &stream->rows[at + 1];
            if (next->step == 0)
                continue;
            held += at >= oldest(model, stream);
            bool drawable = can_draw(model, stream, at, view);
            FAILS(try_get(sampler, &next->id, one), drawable ? RR_OK : RR_EVICTED, NULL);
            if (drawable) {
                check_view(one, 0, stream, at, view);
                ids[count] = next->id;
                weights[count++] = next->priority;
            }
        }
    }
    EQ(rr_size(model->table), held);
    EQ(available(sampler), count);
    if (count == 0)
        EQ(try_sample(sampler, one, 0), RR_TIMEOUT);
    else
        check_draws(sampler, ids, view->alpha == RR_UNSET ? NULL : weights, count);
}

/* A batch that is drawn goes by other loops than a single view that is fetched. */
static void check_drawn_batch(struct model *model, rr_sampler *sampler, const rr_sampler_opts *view)
{
    batch *drawn = sampler_batch(sampler, 21);
    EQ(try_sample(sampler, drawn, 0), available(sampler) ? RR_OK : RR_TIMEOUT);
    for (size_t i = 0; i < drawn->count; i++) {
        int32_t index = 0;
        OK(rr_id_origins(model->table, &drawn->ids[i], 1, NULL, &index));
        const struct stream *stream = &model->streams[index];
        int next = stream->count - 1;
        while (stream->rows[next].step == 0 || stream->rows[next].id != drawn->ids[i])
            CHECK(--next > 0);
        check_view(drawn, i, stream, next - 1, view);
    }
}

static rr_sampler_opts random_view(struct model *model)
{
    rr_sampler_opts view = *SAMPLER(.epsilon = 0, .seeded = true, .seed = model->chance);
    view.stack = (uint32_t)below(model, 5);
    view.pad = (rr_pad)below(model, 2);
    view.partial = below(model, 2);
    view.alpha = below(model, 2) ? 1 : RR_UNSET;
    if (below(model, 2)) {
        view.length = 1 + (uint32_t)below(model, 4);
        view.period = 1 + (uint64_t)below(model, 3);
    }
    if (below(model, 3)) {
        view.n_step = 1 + (uint32_t)below(model, 4);
        view.gamma = below(model, 5) / 4.0;
    }
    return view;
}

static void run_history(uint64_t chance)
{
    struct model *model = new_zeroed(1, sizeof *model);
    model->chance = chance;
    model->capacity = 12 + below(model, 16);
    model->stream_count = 1 + (uint32_t)below(model, MAX_STREAMS);
    model->table = episode_table(model->capacity * model->stream_count,
                                 CREATE(.streams = model->stream_count, .prioritized = true,
                                        .chunk_rows = 1U << below(model, 4)));
    model->writer = new_writer(model->table, NULL);
    rr_sampler_opts views[SAMPLERS];
    rr_sampler *samplers[SAMPLERS];
    for (size_t i = 0; i < SAMPLERS; i++) {
        views[i] = random_view(model);
        samplers[i] = new_sampler(model->table, &views[i]);
    }
    int mean_length = 2 + below(model, 12);
    for (int round = 0; round < 9; round++) {
        for (int rows = below(model, below(model, 2) ? 3 : MAX_ROWS / 9); rows > 0; rows--)
            write_row(model, mean_length);
        if (below(model, 5) == 0)
            change_writer(model);
        for (size_t i = 0; i < SAMPLERS; i++) {
            if (below(model, 3) == 0)
                continue;
            check_drawn_batch(model, samplers[i], &views[i]);
            check_sampler(model, samplers[i], &views[i]);
        }
    }
}

TEST(views, agree_with_lists_of_episodes)
{
    uint64_t seed = chance_seed("views_agree_with_lists_of_episodes");
    for (uint64_t history = 0; history < scaled(80); history++) {
        check_context("history %d", (int)history);
        uint64_t mark = keep_mark();
        run_history(scramble(seed + history));
        release_since(mark);
    }
}
