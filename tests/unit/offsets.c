/* Offsets, a call's own options, and unrolls, as C has them. Python's tests hold the same calls to
 * a model of lists. */
#include "support/harness.h"

static const int32_t around[] = {-1, 0, 2};

/* One episode, from 10 to 13. */
static rr_table *three_steps(void)
{
    rr_table *table = episode_table(16, NULL);
    play(new_writer(table, NULL), 10, 13, TERMINATED);
    return table;
}

TEST(offsets, each_field_has_its_own_steps_padding_and_mask)
{
    rr_table *table = three_steps();
    const rr_offsets offsets[] = {
        {"obs", around, .count = 3},
        {"action", around, .count = 3},
        {"terminated", &around[2], 1, .no_axis = true},
    };
    rr_sampler *sampler =
        new_sampler(table, SAMPLER(.offsets = offsets, .offset_count = 3, .padding_count = 1,
                                   .paddings = &(rr_padding){"action", .pad = RR_PAD_EDGE}));
    int64_t *ids;
    size_t count, mask_count;
    OK(rr_sampler_ids(sampler, &ids, &count));
    keep(ids, rr_free);
    EQ(count, 3);
    const rr_field *masks = rr_sampler_masks(sampler, &mask_count);
    batch *views = sampler_batch(sampler, 3), *real = new_batch(masks, mask_count, 3);
    OK(rr_get_with(sampler, ids, 3, views->out, 3, GET(.masks = real->out)));
    views->count = real->count = 3;
    HOLDS(views, "obs", 10, 10, 12, 10, 11, 13, 11, 12, 0);
    HOLDS(real, "obs", 0, 1, 1, 1, 1, 1, 1, 1, 0);
    HOLDS(views, "action", -11, -11, -13, -11, -12, -13, -12, -13, -13);
    HOLDS(real, "action", 0, 1, 1, 1, 1, 0, 1, 1, 0);
    HOLDS(views, "terminated", 1, 0, 0);
    HOLDS(real, "terminated", 1, 0, 0);
}

TEST(offsets, what_cannot_work_is_refused_with_the_reason)
{
    rr_table *table = three_steps();
    rr_sampler *sampler;
#define REFUSED(word, ...)                                                                         \
    FAILS(rr_sampler_open(table, SAMPLER(.offset_count = 1, __VA_ARGS__), &sampler), RR_INVALID,   \
          word)
    const rr_offsets *obs = &(rr_offsets){"obs", around, .count = 3};
    REFUSED("`offsets` is NULL", .offsets = NULL);
    REFUSED("stack", .offsets = obs, .stack = 2);
    REFUSED("length", .offsets = obs, .length = 2);
    REFUSED("gamma", .offsets = obs, .gamma = 0.5);
    REFUSED("`paddings` is NULL", .offsets = obs, .padding_count = 1);
    REFUSED("pixels", .offsets = &(rr_offsets){"pixels", around, .count = 3});
    REFUSED("NULL", .offsets = &(rr_offsets){"obs", NULL, .count = 3});
    REFUSED("obs", .offsets = &(rr_offsets){"obs", around, 3, .no_axis = true});
    REFUSED("ring", .offsets = &(rr_offsets){"obs", &(int32_t){100}, .count = 1});
    REFUSED("ring", .offsets = &(rr_offsets){"obs", &(int32_t){INT32_MIN}, .count = 1});
}

TEST(offsets, masks_need_offsets)
{
    rr_sampler *sampler = new_sampler(three_steps(), NULL);
    size_t count = 1;
    CHECK(!rr_sampler_masks(sampler, &count) && count == 0);
    batch *view = sampler_batch(sampler, 1);
    FAILS(rr_sample(sampler, 1, view->out, view->output_count, SAMPLE(.masks = view->out)),
          RR_INVALID, "offsets");
}

TEST(offsets, a_view_that_is_not_found_is_zeros)
{
    rr_table *table = three_steps();
    rr_sampler *sampler = new_sampler(table, NULL);
    batch *views = sample(sampler, 2);
    const int64_t ids[] = {-1, held_ids(table, &(size_t){0})[1]};
    bool found[2];
    OK(rr_get_with(sampler, ids, 2, views->out, views->output_count, GET(.found = found)));
    CHECK(!found[0] && found[1]);
    HOLDS(views, "next_obs", 0, 12);
}

TEST(offsets, a_call_may_shorten_the_return_and_change_its_discount)
{
    rr_table *table = three_steps();
    rr_sampler *sampler =
        new_sampler(table, SAMPLER(.n_step = 3, .gamma = 1, .from_start = true, .complete = true));
    batch *view = sample(sampler, 1);
    HOLDS(view, "reward", 3);
    OK(rr_sample(sampler, 1, view->out, view->output_count,
                 SAMPLE(.n_step = 2, .has_gamma = true, .gamma = 0.5)));
    HOLDS(view, "reward", 1.5);
    HOLDS(view, "discount", 0.25);
    FAILS(rr_sample(sampler, 1, view->out, view->output_count, SAMPLE(.n_step = 4)), RR_INVALID,
          "n_step");
}

TEST(offsets, newest_draws_only_from_the_newest_rows)
{
    rr_table *table = row_table(100, NULL);
    add_rows(new_writer(table, NULL), 0, 150);
    rr_sampler *sampler = new_sampler(table, NULL);
    batch *rows = sample(sampler, 200);
    OK(rr_sample(sampler, 200, rows->out, rows->output_count, SAMPLE(.newest = 2)));
    uint64_t last = 0;
    for (size_t i = 0; i < rows->count; i++) {
        CHECK(serial_at(rows, i) >= 148);
        last += serial_at(rows, i) == 149;
    }
    CHECK(last > 50 && last < 150);
}

TEST(offsets, unrolls_cross_the_ends_of_episodes)
{
    rr_table *table = episode_table(32, NULL);
    rr_writer *writer = new_writer(table, NULL);
    play(writer, 10, 13, TERMINATED);
    play(writer, 20, 22, GOES_ON);
    rr_follower *follower = new_follower(table, FOLLOWER(.length = 2));
    batch *unrolls = follower_batch(follower, 3);
    OK(rr_read_with(follower, 3, unrolls->out, unrolls->output_count,
                    READ(.timeout_ns = MILLISECOND, .min_rows = 3), &unrolls->count));
    HOLDS(unrolls, "obs", 10, 11, 12, 20);
    HOLDS(unrolls, "first", 1, 0, 0, 1);
    FAILS(rr_read_with(follower, 3, unrolls->out, unrolls->output_count, READ(.min_rows = 4),
                       &unrolls->count),
          RR_INVALID, "min_rows");
}
