/* The calls of a session that have to do with offsets, and with a step's place in its episode. */
#include "session.h"

static int32_t take_step(struct input *input)
{
    return take_rarely(input) ? (int32_t)take_edgy(input) : (int32_t)take_below(input, 7) - 3;
}

void session_take_offsets(struct session *session, rr_sampler_opts *opts)
{
    struct input *input = session->input;
    const char *const *names = session_take_names(session, &opts->offset_count);
    rr_offsets *offsets = new_zeroed(opts->offset_count, sizeof *offsets);
    rr_padding *paddings = new_zeroed(opts->offset_count, sizeof *paddings);
    for (size_t i = 0; i < opts->offset_count; i++) {
        uint32_t count = (uint32_t)take_below(input, 5);
        int32_t *steps = new_zeroed(count, sizeof *steps);
        for (uint32_t j = 0; j < count; j++)
            steps[j] = take_step(input);
        offsets[i] = (rr_offsets){names[i], steps, count, .no_axis = take_rarely(input)};
        paddings[i] = (rr_padding){names[i], .pad = (rr_pad)take_below(input, 4)};
    }
    opts->offsets = offsets;
    opts->pad = (rr_pad)take_below(input, 3);
    opts->period = 1 + take_below(input, 3);
    if (take_bool(input)) {
        opts->paddings = paddings;
        opts->padding_count = take_below(input, opts->offset_count + 1);
    }
}

static void take_call_options(struct session *session, rr_sampler *sampler, size_t count,
                              rr_get_opts *opts)
{
    struct input *input = session->input;
    size_t mask_count;
    const rr_field *masks = rr_sampler_masks(sampler, &mask_count);
    if (masks)
        opts->masks = session_buffers(session, masks, mask_count, count, true);
    opts->n_step = take_rarely(input) ? (uint32_t)take_below(input, 5) : 0;
    opts->has_gamma = take_rarely(input);
    opts->gamma = opts->has_gamma ? take_real(input) : 0;
}

/* Every view that is listed can be read, as no other process writes. */
static void get_listed(struct session *session, rr_sampler *sampler)
{
    int64_t *ids;
    size_t count, output_count;
    uint64_t available;
    if (!session_check(session, rr_sampler_ids(sampler, &ids, &count)))
        return;
    keep(ids, rr_free);
    if (session_check(session, rr_available(sampler, &available)) && !session->damaged)
        EQ(count, available);
    count = count < 8 ? count : 8;
    const rr_field *outputs = rr_sampler_outputs(sampler, &output_count);
    rr_buf *out = session_buffers(session, outputs, output_count, count, true);
    int status = rr_get(sampler, ids, count, out, output_count);
    CHECKF(status != RR_EVICTED || session->damaged, "%s", rr_last_error());
    session_check(session, status);
}

void session_view(struct session *session)
{
    struct input *input = session->input;
    rr_sampler *sampler = session_take_sampler(session);
    size_t count = take_below(input, 9);
    size_t output_count;
    const rr_field *outputs = rr_sampler_outputs(sampler, &output_count);
    rr_buf *out = session_buffers(session, outputs, output_count, count, true);
    rr_get_opts opts = *GET(.found = new_zeroed(count, sizeof(bool)));
    take_call_options(session, sampler, count, &opts);
    switch (take_below(input, 3)) {
    case 0: {
        int status = rr_get_with(sampler, session->ids, count, out, output_count, &opts);
        CHECKF(status != RR_EVICTED, "%s", rr_last_error());
        session_check(session, status);
        break;
    }
    case 1:
        session_check(session, rr_sample(sampler, count, out, output_count,
                                         SAMPLE(.timeout_ns = 0, .ids = session->ids,
                                                .newest = take_bool(input) ? take_edgy(input) : 0,
                                                .masks = opts.masks, .n_step = opts.n_step,
                                                .has_gamma = opts.has_gamma, .gamma = opts.gamma)));
        break;
    default:
        get_listed(session, sampler);
    }
}

static void list_episodes(struct session *session)
{
    rr_episode_summary *episodes;
    double *rewards;
    size_t count;
    if (!session_check(session, rr_list_episodes(session->table, &episodes, &rewards, &count)))
        return;
    uint64_t steps = 0;
    for (size_t i = 0; i < count; i++)
        steps += (uint64_t)episodes[i].steps;
    CHECK(steps == rr_size(session->table) || session->damaged);
    rr_free(episodes);
    rr_free(rewards);
}

/* rr_shift() and rr_locate() agree on where an episode ends. */
void session_look(struct session *session)
{
    struct input *input = session->input;
    const rr_table *table = session->table;
    int64_t id = session->ids[take_below(input, 4)];
    int64_t steps = take_rarely(input) ? (int64_t)take_edgy(input) : take_step(input);
    int64_t shifted;
    rr_location where;
    bool moved = session_check(session, rr_shift(table, &id, &steps, 1, &shifted));
    if (session_check(session, rr_locate(table, &id, 1, &where)) && moved && where.found)
        CHECK((shifted >= 0) == (steps >= -where.before && steps <= where.after) ||
              session->damaged);
    int64_t *ids;
    if (session_check(session, rr_episode(table, id, &ids, &(size_t){0})))
        rr_free(ids);
    session_check(session, rr_priorities(table, session->ids, 4, (double[4]){0}));
    if (take_bool(input))
        list_episodes(session);
}
