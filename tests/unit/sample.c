/* Drawing plain rows, singly and in sequences. */
#include "support/harness.h"

static int try_sampler(rr_table *table, const rr_sampler_opts *opts)
{
    rr_sampler *sampler = NULL;
    int status = rr_sampler_open(table, opts, &sampler);
    rr_sampler_close(sampler);
    return status;
}

static rr_table *full_table(uint64_t rows)
{
    rr_table *table = row_table(rows, NULL);
    OK(try_extend(new_writer(table, NULL), 0, rows, NULL));
    return table;
}

static bool same_ids(const batch *left, const batch *right)
{
    return memcmp(left->ids, right->ids, left->count * sizeof *left->ids) == 0;
}

TEST(sample, samplers_wait_for_min_size)
{
    rr_table *table = row_table(100, CREATE(.writers = 2, .min_size = 37));
    rr_sampler *sampler = new_sampler(table, NULL);
    batch *drawn = sampler_batch(sampler, 4);
    FAILS(try_sample(sampler, drawn, 0), RR_TIMEOUT, "37");
    add_rows(new_writer(table, NULL), 0, 20);
    rr_writer *second = new_writer(table, NULL);
    add_rows(second, 20, 16);
    FAILS(try_sample(sampler, drawn, MILLISECOND), RR_TIMEOUT, "min_size", "36", "37");
    add_rows(second, 36, 1);
    check_whole(sample(sampler, 100));
}

TEST(sample, rows_of_uneven_writers_are_drawn_equally)
{
    rr_table *table = row_table(2000, CREATE(.writers = 2));
    add_rows(new_writer(table, WRITER(.index = 0)), 0, 10);
    add_rows(new_writer(table, WRITER(.index = 1)), 10, 990);
    check_serials(every_view(table, new_sampler(table, NULL)), 0, 1000);
}

TEST(sample, draws_are_uniform_at_every_level_of_filling)
{
    rr_table *table = row_table(64 * 12, CREATE(.streams = 64));
    rr_writer *writer = new_writer(table, NULL);
    rr_sampler *sampler = new_sampler(table, NULL);
    uint64_t chance = chance_seed("draws_are_uniform_at_every_level_of_filling");
    for (uint64_t added = 0, goal = 1; goal < 3000; goal *= 3) {
        for (; added < goal; added++)
            OK(try_add(writer, added, WRITE(.stream = (uint32_t)chance_below(&chance, 64))));
        check_whole(every_view(table, sampler));
    }
}

TEST(sample, draws_are_uniform_over_a_few_rows_in_a_vast_table)
{
    rr_table *table = row_table(200000, CREATE(.streams = 1000));
    rr_writer *writer = new_writer(table, NULL);
    for (uint32_t serial = 0; serial < 7; serial++)
        OK(try_add(writer, serial, WRITE(.stream = serial < 5 ? 3 : 993 + serial)));
    check_serials(every_view(table, new_sampler(table, NULL)), 0, 7);
    EQ(every_view(table, new_sampler(table, SAMPLER(.length = 3)))->count, 3);
}

TEST(sample, neighbours_in_a_batch_are_independent)
{
    batch *drawn = sample(new_sampler(full_table(8), NULL), 40000);
    uint64_t pairs[64] = {0};
    for (size_t i = 0; i < drawn->count; i += 2)
        pairs[serial_at(drawn, i) * 8 + serial_at(drawn, i + 1)]++;
    DISTRIBUTED(pairs, NULL, 64);
}

TEST(sample, a_seed_or_a_saved_state_repeats_the_batches)
{
    rr_table *table = full_table(1000);
    rr_sampler *first = new_sampler(table, SAMPLER(.seeded = true, .seed = 0));
    batch *drawn = sample(first, 64);
    CHECK(same_ids(drawn, sample(new_sampler(table, SAMPLER(.seeded = true, .seed = 0)), 64)));
    CHECK(!same_ids(drawn, sample(new_sampler(table, SAMPLER(.seeded = true, .seed = 1)), 64)));
    rr_sampler *unseeded = new_sampler(table, NULL);
    CHECK(!same_ids(sample(unseeded, 64), sample(new_sampler(table, NULL), 64)));

    rr_sampler_set_state(unseeded, rr_sampler_state(first));
    batch *next = sample(first, 64);
    CHECK(!same_ids(next, drawn) && same_ids(next, sample(unseeded, 64)));
}

TEST(sample, writers_narrow_what_is_drawn)
{
    rr_table *table = row_table(30, CREATE(.writers = 3));
    int64_t ids[9];
    for (int32_t seat = 0; seat < 3; seat++)
        OK(try_extend(new_writer(table, WRITER(.index = seat)), seat * 3, 3,
                      WRITE(.ids = &ids[seat * 3])));
    rr_sampler *sampler =
        new_sampler(table, SAMPLER(.writers = (uint32_t[]){2, 0}, .writer_count = 2));
    EQ(available(sampler), 6);
    check_serials(get(sampler, &ids[6], 3), 6, 3);
    FAILS(try_get(sampler, &ids[2], sampler_batch(sampler, 2)), RR_EVICTED, "position 1");
    check_draws(sampler, (int64_t[]){ids[0], ids[1], ids[2], ids[6], ids[7], ids[8]}, NULL, 6);
}

TEST(sample, a_name_picks_all_that_is_nested_under_it)
{
    const rr_field fields[] = {{.name = "in" RR_KEY "a", .dtype = RR_UINT8},
                               {.name = "in" RR_KEY "b", .dtype = RR_UINT8},
                               {.name = "inn", .dtype = RR_UINT8},
                               {.name = "out", .dtype = RR_UINT8}};
    rr_table *table = new_table(fields, 4, 4, NULL);
    uint8_t row[] = {1, 2, 3, 4};
    OK(rr_add(new_writer(table, NULL), BUFS(BUF(row[0]), BUF(row[1]), BUF(row[2]), BUF(row[3])), 4,
              NULL));
    batch *drawn =
        sample(new_sampler(table, SAMPLER(.fields = NAMES("out", "in"), .field_count = 2)), 1);
    EQ(drawn->output_count, 3);
    HOLDS(drawn, fields[0].name, 1);
    HOLDS(drawn, fields[1].name, 2);
    HOLDS(drawn, "out", 4);
}

TEST(sample, bad_sampler_options_are_refused_by_name)
{
    rr_table *table = row_table(8, NULL);
#define REFUSED(word, ...) FAILS(try_sampler(table, SAMPLER(__VA_ARGS__)), RR_INVALID, word)
    REFUSED("ecko", .fields = NAMES("ecko"), .field_count = 1);
    REFUSED("writer", .writers = (uint32_t[]){1}, .writer_count = 1);
    REFUSED("writer", .writers = (uint32_t[]){0}, .writer_count = 0);
    REFUSED("episodes", .stack = 2);
    REFUSED("episodes", .n_step = 2, .gamma = 0.5);
    REFUSED("prioritized", .alpha = 0.5);
    REFUSED("9", .length = 9);
    REFUSED("period", .length = 2, .period = 0);
    REFUSED("period", .period = 2);
    REFUSED("fields", .fields = NAMES("echo"));
    REFUSED("fields", .fields = NAMES(NULL), .field_count = 1);
    REFUSED("size", .size = 0);
    EQ(stat_number(table, "readers"), 0);
}

TEST(sample, bad_buffers_and_ids_are_refused)
{
    rr_table *table = full_table(8);
    rr_sampler *sampler = new_sampler(table, NULL);
    batch *drawn = sampler_batch(sampler, 4);
    FAILS(rr_sample(sampler, 5, drawn->out, 2, NULL), RR_INVALID, "serial", "40", "32");
    FAILS(rr_sample(sampler, 3, drawn->out, 2, NULL), RR_INVALID, "serial", "24", "32");
    FAILS(rr_sample(sampler, (SIZE_MAX >> 3) + 5, drawn->out, 2, NULL), RR_INVALID, NULL);
    FAILS(rr_sample(sampler, 4, drawn->out, 1, NULL), RR_INVALID, "1", "2");
    FAILS(rr_sample(sampler, 4, NULL, 2, NULL), RR_INVALID, NULL);
    FAILS(try_sample(sampler, drawn, -1), RR_INVALID, "timeout");
    FAILS(try_sample_weighted(sampler, drawn, 0.4, RR_NORMALIZE_BATCH), RR_INVALID, "alpha");
    const int64_t *ids = held_ids(table, &(size_t){0});
    FAILS(rr_get(sampler, ids, 3, drawn->out, 2), RR_INVALID, "serial");
    const int64_t never[] = {-1, INT64_MIN, INT64_MAX, 2 * ids[7] - ids[6]};
    for (size_t i = 0; i < COUNT(never); i++)
        FAILS(try_get(sampler, &never[i], sampler_batch(sampler, 1)), RR_EVICTED, NULL);
    EQ(stat_number(table, "sampled"), 0);
}

TEST(sample, reader_slots_run_out_and_come_back)
{
    rr_table *table = row_table(8, CREATE(.readers = 2));
    rr_sampler *sampler = new_sampler(table, NULL);
    new_follower(table, NULL);
    FAILS(try_sampler(table, NULL), RR_BUSY, "2", "readers");
    release(sampler);
    OK(try_sampler(table, NULL));
}

TEST(sample, windows_of_many_environments_stay_in_one_stream)
{
    rr_table *table = new_table(row_fields, 1, 1600, CREATE(.streams = 16));
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t tick = 0; tick < 10; tick++) {
        uint64_t values[16];
        for (uint64_t stream = 0; stream < 16; stream++)
            values[stream] = 1000 * stream + tick;
        OK(rr_vector_extend(writer, BUFS(BUF(values)), 1, 1, NULL));
    }
    batch *windows = every_view(table, new_sampler(table, SAMPLER(.length = 4)));
    EQ(windows->count, 112);
    for (size_t i = 0; i < 112 * 4; i++)
        EQ(serial_at(windows, i), i / 28 * 1000 + i / 4 % 7 + i % 4);
}

TEST(sample, windows_never_join_two_tenures)
{
    rr_table *table = row_table(16, NULL);
    for (uint64_t first = 10; first <= 20; first += 10) {
        rr_writer *writer = new_writer(table, NULL);
        add_rows(writer, first, 3);
        release(writer);
    }
    HOLDS(every_view(table, new_sampler(table, SAMPLER(.length = 2))), "serial", 10, 11, 11, 12, 20,
          21, 21, 22);
    batch *padded =
        every_view(table, new_sampler(table, SAMPLER(.length = 2, .period = 2, .partial = true)));
    HOLDS(padded, "serial", 10, 11, 12, 0, 21, 22);
    HOLDS(padded, "mask", 1, 1, 1, 0, 1, 1);
}

TEST(sample, the_period_of_windows_counts_from_the_streams_first_row)
{
    rr_table *table = row_table(8, CREATE(.chunk_rows = 2));
    add_rows(new_writer(table, NULL), 0, 21);
    batch *windows = every_view(table, new_sampler(table, SAMPLER(.length = 3, .period = 3)));
    HOLDS(windows, "serial", 15, 16, 17, 18, 19, 20);
    check_whole(windows);
}
