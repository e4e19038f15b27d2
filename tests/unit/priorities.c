/* Priorities, probabilities and importance weights. */
#include "support/harness.h"

#include <float.h>

#define NUMBERS(...) ((const double[]){__VA_ARGS__})

struct ranked {
    rr_table *table;
    rr_writer *writer;
    rr_sampler *sampler; /* weighs each row by its priority */
    int64_t *ids;
};

static struct ranked new_ranked(uint64_t capacity, const double *priorities, size_t count)
{
    struct ranked made = {.table = row_table(capacity, CREATE(.prioritized = true)),
                          .ids = new_zeroed(count + 8, sizeof(int64_t))};
    made.writer = new_writer(made.table, NULL);
    made.sampler = new_sampler(made.table, SAMPLER(.alpha = 1, .epsilon = 0));
    OK(try_extend(made.writer, 0, count,
                  WRITE(.priorities = priorities, .priority_count = count, .ids = made.ids)));
    return made;
}

static size_t update(rr_table *table, const int64_t *ids, const double *priorities, size_t count)
{
    size_t updated = SIZE_MAX;
    OK(rr_update_priorities(table, ids, priorities, count, &updated));
    return updated;
}

TEST(priorities, a_bad_priority_names_its_position_and_changes_nothing)
{
    struct ranked rows = new_ranked(8, NUMBERS(1, 2, 3), 3);
    const double bad[] = {NAN, -1, INFINITY, -INFINITY, 1e300};
    for (size_t i = 0; i < COUNT(bad); i++) {
        const double *given = NUMBERS(5, bad[i], 5);
        FAILS(rr_update_priorities(rows.table, rows.ids, given, 3, NULL), RR_INVALID, "position 1");
        FAILS(try_extend(rows.writer, 3, 3, WRITE(.priorities = given, .priority_count = 3)),
              RR_INVALID, "position 1");
        FAILS(try_add(rows.writer, 3, WRITE(.priorities = &bad[i], .priority_count = 1)),
              RR_INVALID, "priorit");
    }
    FAILS(try_extend(rows.writer, 3, 3, WRITE(.priorities = NUMBERS(5, 5), .priority_count = 2)),
          RR_INVALID, "2", "3");
    FAILS(try_add(rows.writer, 3, WRITE(.priority_count = 1)), RR_INVALID, "priorit");
    check_draws(rows.sampler, rows.ids, NUMBERS(1, 2, 3), 3);
    EQ(stat_number(rows.table, "priorities.max"), 3);
}

TEST(priorities, an_id_that_never_existed_changes_nothing)
{
    struct ranked rows = new_ranked(8, NUMBERS(1, 2, 3), 3);
    const int64_t never[] = {-2, INT64_MAX, 2 * rows.ids[2] - rows.ids[1]};
    for (size_t i = 0; i < COUNT(never); i++)
        FAILS(rr_update_priorities(rows.table, (int64_t[]){rows.ids[0], never[i]}, NUMBERS(9, 9), 2,
                                   NULL),
              RR_INVALID, text("%lld", (long long)never[i]));
    EQ(update(rows.table, NULL, NULL, 0), 0);
    check_draws(rows.sampler, rows.ids, NUMBERS(1, 2, 3), 3);
}

TEST(priorities, need_a_prioritized_table_and_sane_exponents)
{
    rr_table *plain = row_table(8, NULL);
    rr_writer *writer = new_writer(plain, NULL);
    int64_t id = add_rows(writer, 0, 1);
    FAILS(rr_update_priorities(plain, &id, NUMBERS(1), 1, NULL), RR_INVALID, "prioritized");
    FAILS(try_add(writer, 1, WRITE(.priorities = NUMBERS(1), .priority_count = 1)), RR_INVALID,
          "prioritized");

    struct ranked rows = new_ranked(8, NUMBERS(1), 1);
    batch *drawn = sampler_batch(rows.sampler, 1);
    const double bad[] = {NAN, -0.5, INFINITY};
    for (size_t i = 0; i < COUNT(bad); i++) {
        rr_sampler *none = NULL;
        FAILS(rr_sampler_open(rows.table, SAMPLER(.alpha = bad[i]), &none), RR_INVALID, "alpha");
        FAILS(rr_sampler_open(rows.table, SAMPLER(.alpha = 1, .epsilon = bad[i]), &none),
              RR_INVALID, "epsilon");
        FAILS(try_sample_weighted(rows.sampler, drawn, bad[i], RR_NORMALIZE_NONE), RR_INVALID,
              "beta");
    }
    FAILS(try_sample_weighted(rows.sampler, drawn, 1, 9), RR_INVALID, "normalize");
}

TEST(priorities, a_late_update_misses_the_next_occupant)
{
    struct ranked rows = new_ranked(4, NUMBERS(1), 1);
    for (uint64_t lap = 0; lap < 40; lap++) {
        add_rows(rows.writer, 1 + 4 * lap, 4);
        EQ(update(rows.table, rows.ids, NUMBERS(1000), 1), 0);
        check_draws(rows.sampler, held_ids(rows.table, &(size_t){0}), NUMBERS(1, 1, 1, 1), 4);
        EQ(stat_number(rows.table, "priorities.late"), lap + 1);
    }
}

TEST(priorities, the_default_is_the_largest_ever_given)
{
    struct ranked rows = new_ranked(8, NUMBERS(1, 6.25), 2);
    rows.ids[2] = add_rows(rows.writer, 2, 1);
    rr_sampler *roots = new_sampler(rows.table, SAMPLER(.alpha = 0.5, .epsilon = 0));
    check_draws(roots, rows.ids, NUMBERS(2, 5, 5), 3);
    update(rows.table, rows.ids, NUMBERS(9), 1);
    update(rows.table, rows.ids, NUMBERS(1, 1, 1), 3);
    rows.ids[3] = add_rows(rows.writer, 3, 1);
    check_draws(roots, rows.ids, NUMBERS(1, 1, 1, 3), 4);

    struct ranked small = new_ranked(8, NUMBERS(0.25), 1);
    small.ids[1] = add_rows(small.writer, 1, 1);
    check_draws(small.sampler, small.ids, NUMBERS(0.25, 1), 2);
}

TEST(priorities, one_serves_all_rows_and_the_last_duplicate_wins)
{
    struct ranked rows = new_ranked(8, NUMBERS(1), 1);
    OK(try_extend(rows.writer, 1, 2,
                  WRITE(.priorities = NUMBERS(4), .priority_count = 1, .ids = rows.ids + 1)));
    update(rows.table, (int64_t[]){rows.ids[0], rows.ids[0], rows.ids[0]}, NUMBERS(7, 9, 2), 3);
    check_draws(rows.sampler, rows.ids, NUMBERS(2, 4, 4), 3);
}

TEST(priorities, each_sampler_has_its_own_exponent)
{
    struct ranked rows = new_ranked(8, NUMBERS(0, 1, 3), 3);
    check_draws(rows.sampler, rows.ids, NUMBERS(0, 1, 3), 3);
    check_draws(new_sampler(rows.table, SAMPLER(.alpha = 2, .epsilon = 1)), rows.ids,
                NUMBERS(1, 4, 16), 3);
    check_draws(new_sampler(rows.table, SAMPLER(.alpha = 0)), rows.ids, NUMBERS(1, 1, 1), 3);
    check_draws(new_sampler(rows.table, NULL), rows.ids, NULL, 3);
}

TEST(priorities, weights_follow_the_formula_in_each_normalization)
{
    const double *priorities = NUMBERS(0, 1e-12, 2, 3, 5);
    struct ranked rows = new_ranked(8, priorities, 5);
    EQ(available(rows.sampler), 5);
    batch *drawn = sampler_batch(rows.sampler, 301);
    const double largest[] = {pow(5 * 0.2, -0.7), pow(5 * 1e-13, -0.7), 1};
    for (rr_normalize how = RR_NORMALIZE_BATCH; how <= RR_NORMALIZE_NONE; how++) {
        OK(try_sample_weighted(rows.sampler, drawn, 0.7, how));
        for (size_t i = 0; i < drawn->count; i++) {
            double probability = priorities[serial_at(drawn, i)] / 10;
            NEAR(drawn->probabilities[i], probability);
            NEAR(drawn->weights[i], pow(5 * probability, -0.7) / largest[how]);
        }
    }
}

TEST(priorities, a_long_batch_is_normalized_as_a_whole)
{
    const double *priorities = NUMBERS(1, 0.1, 0.01, 0.001, 0.0001);
    struct ranked rows = new_ranked(8, priorities, 5);
    batch *drawn = sampler_batch(rows.sampler, 5000);
    for (int round = 0; round < 10; round++) {
        OK(try_sample_weighted(rows.sampler, drawn, 0.5, RR_NORMALIZE_BATCH));
        double least = 1;
        for (size_t i = 0; i < drawn->count; i++)
            least = fmin(least, priorities[serial_at(drawn, i)]);
        for (size_t i = 0; i < drawn->count; i++)
            NEAR(drawn->weights[i], sqrt(least / priorities[serial_at(drawn, i)]));
    }
}

TEST(priorities, the_tables_largest_weight_follows_updates_and_evictions)
{
    struct ranked rows = new_ranked(3, NUMBERS(1, 4, 4), 3);
    batch *drawn = sampler_batch(rows.sampler, 1);
    const double least[] = {1, 2, 4};
    for (size_t i = 0; i < COUNT(least); i++) {
        OK(try_sample_weighted(rows.sampler, drawn, 1, RR_NORMALIZE_TABLE));
        NEAR(drawn->weights[0], serial_at(drawn, 0) ? least[i] / 4 : 1);
        if (i == 0)
            update(rows.table, rows.ids, NUMBERS(2), 1);
        else
            add_with_priority(rows.writer, 3, 4);
    }
}

TEST(priorities, a_commit_takes_one_too)
{
    struct ranked rows = new_ranked(8, NUMBERS(1), 1);
    OK(rr_reserve(rows.writer, BUFS({0}, {0}), ROW_FIELDS, NULL));
    FAILS(rr_commit(rows.writer, WRITE(.priorities = NUMBERS(NAN), .priority_count = 1)),
          RR_INVALID, "priorit");
    OK(rr_commit(rows.writer,
                 WRITE(.priorities = NUMBERS(3), .priority_count = 1, .ids = &rows.ids[1])));
    rows.ids[2] = add_rows(rows.writer, 2, 1);
    check_draws(rows.sampler, rows.ids, NUMBERS(1, 3, 3), 3);
}

TEST(priorities, rows_that_all_weigh_nothing_are_not_drawn)
{
    struct ranked rows = new_ranked(8, NUMBERS(0, -0.0), 2);
    FAILS(try_sample(rows.sampler, sampler_batch(rows.sampler, 1), 0), RR_TIMEOUT, NULL);
    update(rows.table, rows.ids + 1, NUMBERS(1e-30), 1);
    check_draws(rows.sampler, rows.ids, NUMBERS(0, 1), 2);
}

TEST(priorities, sums_neither_drift_nor_overflow)
{
    struct ranked rows = new_ranked(5000, NUMBERS(1, 2, 3), 3);
    for (int round = 0; round < 500; round++) {
        update(rows.table, rows.ids, NUMBERS(1e30 / (round + 1), 1e-20, round * 1e9), 3);
        sample(rows.sampler, 1);
    }
    const double *extremes[] = {NUMBERS(1e-6, 0, 2e-6), NUMBERS(FLT_MAX, FLT_MAX, FLT_MAX / 2)};
    for (size_t i = 0; i < COUNT(extremes); i++) {
        update(rows.table, rows.ids, extremes[i], 3);
        check_draws(rows.sampler, rows.ids, extremes[i], 3);
    }
}

TEST(priorities, the_steepest_exponent_allowed_keeps_its_proportions)
{
    const double extremes[] = {FLT_MAX, FLT_MIN};
    for (size_t i = 0; i < COUNT(extremes); i++) {
        struct ranked rows = new_ranked(8, NUMBERS(extremes[i], extremes[i] / 2), 2);
        for (int alpha = 2; alpha <= 64; alpha *= 2) {
            check_context("priority %g, alpha %d", extremes[i], alpha);
            rr_sampler *sampler = NULL;
            int status =
                rr_sampler_open(rows.table, SAMPLER(.alpha = alpha, .epsilon = 0), &sampler);
            if (status != RR_OK && alpha > 2) {
                FAILS(status, RR_INVALID, "alpha");
                break;
            }
            batch *drawn = sampler_batch(sampler, 1);
            OK(try_sample_weighted(sampler, drawn, 1, RR_NORMALIZE_NONE));
            double rare = 1 / (1 + pow(2, alpha));
            NEAR(drawn->probabilities[0], serial_at(drawn, 0) ? rare : 1 - rare);
            rr_sampler_close(sampler);
        }
    }
}

TEST(priorities, undrawable_steps_do_not_hold_up_a_batch)
{
    rr_table *table = episode_table(256, CREATE(.prioritized = true));
    play(new_writer(table, NULL), 0, 100, GOES_ON);
    const int64_t *ids = held_ids(table, &(size_t){0});
    EQ(update(table, ids + 98, NUMBERS(1e9, 1e9), 2), 2);
    /* The row of the reset has no id. */
    FAILS(rr_update_priorities(table, &(int64_t){2 * ids[0] - ids[1]}, NUMBERS(1), 1, NULL),
          RR_INVALID, "id");
    rr_sampler *sampler = new_sampler(table, SAMPLER(.n_step = 3, .gamma = 0.9, .alpha = 1));
    double ones[98];
    for (size_t i = 0; i < 98; i++)
        ones[i] = 1;
    check_draws(sampler, ids, ones, 98);
}

TEST(priorities, an_update_longer_than_any_log_reaches_the_samplers)
{
    enum {
        ROWS = 100000
    };
    double *priorities = new_zeroed(ROWS, sizeof *priorities);
    priorities[5] = 1;
    struct ranked rows = new_ranked(ROWS, priorities, ROWS);
    check_draws(rows.sampler, &rows.ids[5], NUMBERS(1), 1);
    priorities[5] = 0;
    priorities[0] = 1;
    priorities[ROWS / 2] = 2;
    priorities[ROWS - 1] = 3;
    EQ(update(rows.table, rows.ids, priorities, ROWS), ROWS);
    check_draws(rows.sampler, (int64_t[]){rows.ids[0], rows.ids[ROWS / 2], rows.ids[ROWS - 1]},
                NUMBERS(1, 2, 3), 3);
}

enum {
    MODEL_ROWS = 2000
};

/* Every row ever added to three rings of uneven size. */
struct model {
    uint64_t chance;
    rr_table *table;
    rr_writer *writers[3];
    uint64_t capacities[3];
    uint64_t added[3];
    int64_t ids[3][MODEL_ROWS];
    double priorities[3][MODEL_ROWS];
};

static void change_at_random(struct model *model)
{
    size_t ring = chance_below(&model->chance, 3);
    double priority = (double)chance_below(&model->chance, 5);
    uint64_t added = model->added[ring];
    if (added == 0 || chance_below(&model->chance, 2)) {
        model->ids[ring][added] = add_with_priority(model->writers[ring], added, priority);
        model->priorities[ring][model->added[ring]++] = priority;
        return;
    }
    uint64_t age = chance_below(&model->chance, 2 * model->capacities[ring]) % added;
    EQ(update(model->table, &model->ids[ring][added - 1 - age], &priority, 1),
       age < model->capacities[ring]);
    model->priorities[ring][added - 1 - age] = priority;
}

static void check_against_model(const struct model *model, rr_sampler *sampler, double alpha)
{
    int64_t ids[MODEL_ROWS];
    double weights[MODEL_ROWS];
    size_t count = 0;
    for (size_t ring = 0; ring < 3; ring++) {
        for (uint64_t age = 0; age < model->capacities[ring] && age < model->added[ring]; age++) {
            ids[count] = model->ids[ring][model->added[ring] - 1 - age];
            weights[count++] =
                pow(model->priorities[ring][model->added[ring] - 1 - age] + 0.5, alpha);
        }
    }
    EQ(available(sampler), count);
    check_draws(sampler, ids, weights, count);
}

TEST(priorities, draws_agree_with_a_plain_model)
{
    uint64_t seed = chance_seed("priorities_draws_agree_with_a_plain_model");
    for (uint64_t history = 0; history < scaled(8); history++) {
        uint64_t mark = keep_mark();
        struct model *model = new_zeroed(1, sizeof *model);
        model->chance = scramble(seed + history);
        for (size_t ring = 0; ring < 3; ring++)
            model->capacities[ring] = 1 + chance_below(&model->chance, 6 << 2 * ring);
        model->table = row_table(
            0, CREATE(.writers = 3, .capacities = model->capacities, .prioritized = true));
        rr_sampler *samplers[3];
        for (int32_t i = 0; i < 3; i++) {
            model->writers[i] = new_writer(model->table, WRITER(.index = i));
            samplers[i] =
                new_sampler(model->table, SAMPLER(.alpha = 0.4 * (i + 1), .epsilon = 0.5));
        }
        for (int round = 0; round < 15; round++) {
            for (uint64_t left = 1 + chance_below(&model->chance, 130); left > 0; left--)
                change_at_random(model);
            uint64_t which = chance_below(&model->chance, 3);
            check_against_model(model, samplers[which], 0.4 * (double)(which + 1));
        }
        release_since(mark);
    }
}

TEST(priorities, an_update_of_an_evicted_row_does_not_raise_the_default)
{
    rr_table *table = row_table(4, CREATE(.prioritized = true));
    rr_writer *writer = new_writer(table, NULL);
    int64_t evicted = add_rows(writer, 0, 1);
    add_rows(writer, 1, 4);
    OK(rr_update_priorities(table, &evicted, &(double){1000}, 1, NULL));
    add_rows(writer, 5, 1);
    check_draws(new_sampler(table, SAMPLER(.alpha = 1)), held_ids(table, &(size_t){0}),
                (double[]){1, 1, 1, 1}, 4);
}

TEST(priorities, a_weight_is_right_although_the_least_probability_is_too_small_for_a_double)
{
    rr_table *table = row_table(4, CREATE(.prioritized = true));
    rr_writer *writer = new_writer(table, NULL);
    add_with_priority(writer, 0, 1e-30);
    add_with_priority(writer, 1, 1e30);
    rr_sampler *sampler = new_sampler(table, SAMPLER(.alpha = 6, .epsilon = 0));
    batch *rows = sampler_batch(sampler, 1);
    OK(try_sample_weighted(sampler, rows, 0.01, RR_NORMALIZE_TABLE));
    NEAR(rows->weights[0] * 1e4, 2.511886);
}

TEST(priorities, a_priority_too_small_for_a_float_can_still_be_drawn)
{
    rr_table *table = row_table(4, CREATE(.prioritized = true));
    add_with_priority(new_writer(table, NULL), 0, 1e-60);
    check_serials(sample(new_sampler(table, SAMPLER(.alpha = 1, .epsilon = 0)), 1), 0, 1);
}
