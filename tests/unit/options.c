/* An option that is given takes effect, or is refused, or warns. None is dropped in silence. */
#include "support/harness.h"
#include "support/warnings.h"

TEST(options, priorities_with_no_count_are_refused)
{
    rr_table *table = row_table(8, CREATE(.prioritized = true));
    FAILS(try_add(new_writer(table, NULL), 0, WRITE(.priorities = &(double){5})), RR_INVALID,
          "priority_count");
    EQ(rr_size(table), 0);
}

TEST(options, a_reserved_row_takes_the_priority_of_either_call)
{
    rr_table *table = row_table(8, CREATE(.prioritized = true));
    rr_writer *writer = new_writer(table, NULL);
    rr_buf row[ROW_FIELDS];
    int64_t ids[3];
    const double at_reserve[] = {5, 100, -1};
    const double at_commit[] = {-1, 2, -1};
    for (size_t i = 0; i < COUNT(ids); i++) {
        const double *first = at_reserve[i] < 0 ? NULL : &at_reserve[i];
        const double *second = at_commit[i] < 0 ? NULL : &at_commit[i];
        OK(rr_reserve(writer, row, ROW_FIELDS,
                      WRITE(.priorities = first, .priority_count = first != NULL, .ids = &ids[i])));
        OK(rr_commit(writer, WRITE(.priorities = second, .priority_count = second != NULL)));
    }
    check_draws(new_sampler(table, SAMPLER(.alpha = 1, .epsilon = 0)), ids, (double[]){5, 2, 5}, 3);
    FAILS(rr_reserve(writer, row, ROW_FIELDS,
                     WRITE(.priorities = &(double){-3}, .priority_count = 1)),
          RR_INVALID, "-3");
}

TEST(options, stream_and_streams_must_not_contradict_each_other)
{
    rr_table *table = row_table(12, CREATE(.streams = 3));
    rr_writer *writer = new_writer(table, NULL);
    const uint32_t second[] = {1};
    FAILS(try_add(writer, 0, WRITE(.streams = second, .stream_count = 1)), RR_INVALID, "`stream`");
    FAILS(try_add(writer, 0, WRITE(.streams = second)), RR_INVALID, "`stream`");
    FAILS(try_add(writer, 0, WRITE(.stream_count = 2)), RR_INVALID, "`streams` is NULL");
    FAILS(rr_vector_extend(writer, make_rows(0, 1), ROW_FIELDS, 1,
                           WRITE(.stream = 2, .streams = second, .stream_count = 1)),
          RR_INVALID, "`streams`");
    EQ(rr_size(table), 0);
    OK(try_add(writer, 0, WRITE(.stream = 1, .streams = second, .stream_count = 1)));
}

TEST(options, a_count_with_no_array_is_refused)
{
    rr_table *table = episode_table(8, NULL);
    rr_sampler *sampler;
    rr_follower *follower;
    FAILS(rr_sampler_open(table, SAMPLER(.field_count = 1), &sampler), RR_INVALID,
          "`fields` is NULL");
    FAILS(rr_sampler_open(table, SAMPLER(.stack_count = 1), &sampler), RR_INVALID,
          "`stacks` is NULL");
    FAILS(rr_sampler_open(table, SAMPLER(.writer_count = 1), &sampler), RR_INVALID,
          "`writers` is NULL");
    FAILS(rr_follower_open(table, FOLLOWER(.field_count = 1), &follower), RR_INVALID,
          "`fields` is NULL");
    FAILS(rr_follower_open(table, FOLLOWER(.writer_count = 1), &follower), RR_INVALID,
          "`writers` is NULL");
}

TEST(options, a_seed_or_a_stack_that_has_no_effect_warns)
{
    rr_table *table = episode_table(8, NULL);
    struct warnings *warnings = catch_warnings();
    new_sampler(table, SAMPLER(.seed = 1, .seeded = true, .stack = 2));
    EQ(warnings->count, 0);
    new_sampler(table, SAMPLER(.seed = 1));
    CHECK(warnings->kind == RR_WARN_UNUSED && strstr(warnings->message, "seeded"));
    new_sampler(table, SAMPLER(.stack = 2, .stacks = &(uint32_t){3}, .stack_count = 1));
    CHECK(warnings->count == 2 && strstr(warnings->message, "stacks"));
}
