/* Compressed and variable-length fields. */
#include "support/varying.h"
#include "support/harness.h"

#include <stdlib.h>

enum {
    ROOM_EACH = 2 * MOST_TOKENS + 64
};

static rr_table *varying_table(uint64_t capacity, const rr_create_opts *opts)
{
    return new_table(varying_fields, VARYING_FIELDS, capacity, opts);
}

static void add_varying(rr_writer *writer, uint64_t first, uint64_t count)
{
    for (uint64_t serial = first; serial < first + count; serial++)
        OK(try_add_varying(writer, serial, NULL));
}

/* The table holds exactly the newest rows before `end`, all whole. Returns how many. */
static size_t check_newest(rr_table *table, uint64_t end)
{
    uint64_t mark = keep_mark();
    rr_follower *follower = new_follower(table, NULL);
    size_t held = rr_size(table);
    batch *rows = with_room(follower_batch(follower, held + 1), held * ROOM_EACH);
    OK(try_read(follower, rows, 0));
    EQ(rows->count, held);
    check_varying(rows);
    for (size_t i = 0; i < held; i++)
        EQ(element(rows, "serial", i), end - held + i);
    release_since(mark);
    return held;
}

TEST(varying, the_capacity_evicts_while_memory_lasts)
{
    rr_table *table = varying_table(500, CREATE(.memory = 1 << 20));
    add_varying(new_writer(table, NULL), 0, 30000);
    EQ(check_newest(table, 30000), 500);
    SAME_TEXT(stat_text(table, "memory.evicting"), "capacity");
    EQ(stat_number(table, "memory.needed"), 0);
    CHECK(stat_number(table, "memory.ratio") > 3);
}

TEST(varying, memory_evicts_the_oldest_and_says_what_would_be_enough)
{
    rr_table *table = varying_table(5000, CREATE(.memory = 1 << 16));
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t end = 997; end < 20000; end += 997) {
        add_varying(writer, end - 997, 997);
        size_t held = check_newest(table, end);
        CHECK(held > 300 && held < 1500);
    }
    SAME_TEXT(stat_text(table, "memory.evicting"), "memory");
    CHECK(stat_number(table, "memory.used") > 0.7 * (1 << 16));

    table = varying_table(5000, CREATE(.memory = (uint64_t)stat_number(table, "memory.needed")));
    add_varying(new_writer(table, NULL), 0, 20000);
    EQ(check_newest(table, 20000), 5000);
}

TEST(varying, every_way_to_read_gives_whole_values)
{
    rr_table *table = varying_table(
        3000, CREATE(.memory = 1 << 18, .streams = 2, .prioritized = true, .leases = 1));
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t serial = 0; serial < 9000; serial++)
        OK(try_add_varying(writer, serial, WRITE(.stream = serial % 2)));
    const rr_sampler_opts *views[] = {NULL, SAMPLER(.alpha = 0.5), SAMPLER(.length = 3)};
    for (size_t i = 0; i < COUNT(views); i++) {
        rr_sampler *sampler = new_sampler(table, views[i]);
        batch *drawn = with_room(sampler_batch(sampler, 300), 900 * ROOM_EACH);
        OK(try_sample(sampler, drawn, 0));
        check_varying(drawn);
        batch *again = with_room(sampler_batch(sampler, 300), 900 * ROOM_EACH);
        OK(try_get(sampler, drawn->ids, again));
        check_varying(again);
    }
    batch *newest = with_room(latest_batch(table), ROOM_EACH);
    OK(try_latest(table, newest, LATEST(.stream = 1)));
    HOLDS(newest, "serial", 8999);
    check_varying(newest);

    rr_lease *lease;
    FAILS(rr_lease_rows(new_follower(table, NULL), 1, 0, &lease), RR_INVALID, "leased", "fields");
    new_lease(new_follower(table, FOLLOWER(.fields = NAMES("serial"), .field_count = 1)), 1);
}

TEST(varying, too_little_room_consumes_nothing)
{
    rr_table *table = varying_table(100, CREATE(.memory = 1 << 20));
    add_varying(new_writer(table, NULL), 1, 50);
    rr_sampler *sampler = new_sampler(table, NULL);
    uint64_t state = rr_sampler_state(sampler);
    FAILS(try_sample(sampler, with_room(sampler_batch(sampler, 40), 100), 0), RR_TOO_SMALL, "room");
    CHECK(rr_sampler_state(sampler) == state);

    rr_follower *follower = new_follower(table, NULL);
    FAILS(try_read(follower, with_room(follower_batch(follower, 50), 0), 0), RR_TOO_SMALL, "room");
    batch *rows = with_room(follower_batch(follower, 50), 3 * ROOM_EACH);
    for (uint64_t next = 1; next <= 50; next += rows->count) {
        OK(try_read(follower, rows, 0));
        CHECK(rows->count > 0 && rows->count < 50);
        EQ(element(rows, "serial", 0), next);
        check_varying(rows);
    }
}

TEST(varying, memory_does_not_evict_what_a_consumer_lacks)
{
    rr_table *table = varying_table(
        100000, CREATE(.memory = 1 << 15, .consumers = NAMES("c"), .consumer_count = 1));
    rr_writer *writer = new_writer(table, NULL);
    rr_follower *follower = new_follower(table, FOLLOWER(.consumer = "c"));
    batch *rows = with_room(follower_batch(follower, 70), 70 * ROOM_EACH);
    uint64_t added = 0;
    for (uint64_t read = 0; read < 5000; read += rows->count) {
        while (try_add_varying(writer, added, WRITE(.timeout_ns = 0)) == RR_OK)
            added++;
        FAILS(try_add_varying(writer, added, WRITE(.timeout_ns = 0)), RR_TIMEOUT, "consumer");
        OK(try_read(follower, rows, 0));
        EQ(element(rows, "serial", 0), read);
        check_varying(rows);
    }
    EQ(rr_follower_lost(follower), 0);
}

TEST(varying, a_bad_value_is_refused_and_nothing_is_written)
{
    const rr_field field = {"x", RR_FLOAT32, .ndim = 2, .shape = {RR_VARIABLE, 3}, .finite = true};
    rr_table *table = new_table(&field, 1, 10, CREATE(.memory = 1 << 16, .block_bytes = 4096));
    rr_writer *writer = new_writer(table, NULL);
    float *numbers = new_zeroed(1026, sizeof *numbers);
    rr_buf values[] = {{numbers, 4092}, {numbers, 4104}};
    FAILS(rr_extend(writer, &BUF(values), 1, 2, NULL), RR_INVALID, "4,104", "4,095", "memory");
    values[1].size = 8;
    FAILS(rr_extend(writer, &BUF(values), 1, 2, NULL), RR_INVALID, "\"x\"", "12");
    values[1] = (rr_buf){NULL, 12};
    FAILS(rr_extend(writer, &BUF(values), 1, 2, NULL), RR_INVALID, "\"x\"", "NULL");
    values[1].size = 0;
    numbers[5] = NAN;
    FAILS(rr_extend(writer, &BUF(values), 1, 2, NULL), RR_INVALID, "\"x\"", "finite");
    FAILS(rr_reserve(writer, values, 1, NULL), RR_INVALID, "in place");
    EQ(rr_size(table), 0);
    numbers[5] = 0;
    OK(rr_extend(writer, &BUF(values), 1, 2, NULL));
    EQ(rr_size(table), 2);
}

TEST(varying, a_bad_schema_or_budget_is_refused)
{
    rr_table *table;
    FAILS(rr_create(varying_fields, 3, 10, NULL, &table), RR_INVALID, "picture", "memory");
    FAILS(rr_create(varying_fields, 3, 10, CREATE(.memory = 1000), &table), RR_INVALID, "too small",
          "2,048");
    EQ(rr_size(varying_table(10, CREATE(.memory = 2048))), 0);
    FAILS(rr_create(varying_fields, 1, 10, CREATE(.memory = 9999), &table), RR_INVALID, "memory");
    FAILS(rr_create(varying_fields, 3, 10, CREATE(.memory = 1 << 20, .block_bytes = 1000), &table),
          RR_INVALID, "block_bytes");
    FAILS(rr_create(varying_fields, 3, 10, CREATE(.memory = UINT64_C(1) << 45), &table),
          RR_NO_SPACE, "32.0 TiB");
    rr_field field = {"x", RR_UINT8, .ndim = 2, .shape = {2, RR_VARIABLE}};
    FAILS(rr_create(&field, 1, 10, CREATE(.memory = 9999), &table), RR_INVALID, "\"x\"", "extent");
    field = (rr_field){"x", RR_UINT8, .ndim = 1, .shape = {RR_VARIABLE}, .compress = true};
    FAILS(rr_create(&field, 1, 10, CREATE(.memory = 9999), &table), RR_INVALID, "\"x\"",
          "compressed");
}

TEST(varying, noise_takes_at_most_two_percent_more_than_raw)
{
    const rr_field field = {"x", RR_UINT64, .ndim = 1, .shape = {512}, .compress = true};
    rr_table *table = new_table(&field, 1, 3000, CREATE(.memory = 16 << 20));
    rr_writer *writer = new_writer(table, NULL);
    uint64_t noise[512];
    for (uint64_t row = 0; row < 3000; row++) {
        for (size_t i = 0; i < COUNT(noise); i++)
            noise[i] = scramble(row * COUNT(noise) + i);
        OK(rr_add(writer, &BUF(noise), 1, NULL));
    }
    double each = stat_number(table, "memory.stored") / 3000 + stat_number(table, "row_bytes");
    CHECKF(each >= sizeof noise && each <= 1.02 * sizeof noise, "%f bytes each", each);
}

TEST(varying, compression_resumes_with_the_first_value_after_noise)
{
    const rr_field field = {"x", RR_UINT64, .ndim = 1, .shape = {512}, .compress = true};
    rr_table *table = new_table(&field, 1, 100, CREATE(.memory = 64 << 20));
    rr_writer *writer = new_writer(table, NULL);
    uint64_t value[512];
    for (uint64_t row = 0; row < 12; row++) {
        bool last = row == 11;
        for (size_t i = 0; i < COUNT(value); i += last ? 2 : 1)
            value[i] = scramble(row * COUNT(value) + i);
        double before = stat_number(table, "memory.stored");
        OK(rr_add(writer, &BUF(value), 1, NULL));
        double part = (stat_number(table, "memory.stored") - before) / sizeof value;
        CHECKF(last ? part < 0.7 : part >= 1, "row %d took %f of its size", (int)row, part);
    }
}

/* Values that differ from the last in a few places or many, near the ends and far apart. */
static double round_trip(size_t size, uint64_t seed)
{
    check_context("values of %zu bytes", size);
    uint64_t mark = keep_mark();
    enum {
        ROWS = 150
    };
    const rr_field field = {"x", RR_UINT8, .ndim = 1, .shape = {(int64_t)size}, .compress = true};
    rr_table *table =
        new_table(&field, 1, ROWS, CREATE(.memory = 4 * size * ROWS + 9999, .readers = 1));
    uint8_t *values = new_zeroed(ROWS, size);
    for (size_t row = 1; row < ROWS; row++) {
        uint8_t *value =
            memcpy(values + row * size, values + chance_below(&seed, row) * size, size);
        size_t changes = chance_below(&seed, row % 30 ? 6 : size + 1);
        for (size_t i = 0; i < changes; i++) {
            size_t at = chance_below(&seed, i == 1 && size > 9 ? 9 : size);
            value[i % 2 ? size - 1 - at : at] = (uint8_t)chance_below(&seed, 256);
        }
    }
    OK(rr_extend(new_writer(table, NULL), BUFS({values, ROWS * size}), 1, ROWS, NULL));
    CHECK(memcmp(column(read_rows(new_follower(table, NULL), ROWS), "x"), values, ROWS * size) ==
          0);
    double stored = stat_number(table, "memory.stored");
    release_since(mark);
    return stored;
}

TEST(varying, values_of_any_size_come_back_and_vector_code_stores_the_same)
{
    uint64_t seed = chance_seed("round trips");
    for (size_t size = 1; size < 40000; size += size < 145 ? 1 : size) {
        setenv("REPLAYRING_SIMD", "portable", 1);
        double portable = round_trip(size, seed);
        unsetenv("REPLAYRING_SIMD");
        EQ(round_trip(size, seed), portable);
    }
}

/* The observation is three stacked pictures and some tokens; episodes start at multiples of 11. */
static int write_observation(rr_writer *writer, uint64_t serial, uint64_t error)
{
    uint64_t start = serial - serial % 11;
    uint8_t pictures[3][PICTURE_BYTES];
    uint16_t tokens[MOST_TOKENS];
    for (uint64_t age = 0; age < 3; age++)
        paint(pictures[2 - age], (serial - start < age ? start : serial - age) + error);
    rr_buf value = {tokens, make_tokens(tokens, serial) * sizeof *tokens};
    double reward = (double)serial;
    rr_buf *values = BUFS(BUF(pictures), BUF(value), BUF(reward));
    return serial == start ? rr_reset(writer, values, 2, NULL)
                           : rr_step(writer, values, 3, false, serial % 11 == 10, NULL);
}

TEST(varying, stacks_of_episodes_are_right_while_memory_evicts)
{
    const rr_field fields[] = {
        {"obs" RR_KEY "p", RR_UINT8, 2, {3, PICTURE_BYTES}, .stacked = 3, .compress = true},
        {"obs" RR_KEY "t", RR_UINT16, .ndim = 1, .shape = {RR_VARIABLE}},
        {.name = "reward", .dtype = RR_FLOAT64}};
    rr_table *table = new_table(fields, 3, 5000, CREATE(.episodes = true, .memory = 40000));
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t serial = 0; serial < 2999; serial++)
        OK(write_observation(writer, serial, 0));
    FAILS(write_observation(writer, 2999, 1), RR_INVALID, "does not continue");
    SAME_TEXT(stat_text(table, "memory.evicting"), "memory");

    const uint32_t stacks[] = {0, 2};
    rr_sampler *sampler =
        new_sampler(table, SAMPLER(.stacks = stacks, .stack_count = 2, .pad = RR_PAD_ZERO));
    batch *drawn = with_room(sampler_batch(sampler, 2000), 4000 * ROOM_EACH);
    OK(try_sample(sampler, drawn, 0));
    const uint8_t *pictures = column(drawn, "obs" RR_KEY "p");
    const rr_buf *tokens = column(drawn, "obs" RR_KEY "t");
    const rr_buf *next_tokens = column(drawn, "next_obs" RR_KEY "t");
    for (size_t i = 0; i < drawn->count; i++) {
        uint64_t from = (uint64_t)element(drawn, "reward", i) - 1;
        for (uint64_t age = 0; age < 3; age++)
            check_picture(pictures + (3 * i + 2 - age) * PICTURE_BYTES,
                          from - (from % 11 < age ? from % 11 : age));
        check_tokens(tokens[2 * i], from % 11 ? from - 1 : 0);
        check_tokens(tokens[2 * i + 1], from);
        check_tokens(next_tokens[2 * i + 1], from + 1);
    }
}

TEST(varying, a_draw_that_lacks_room_can_be_kept_and_read_by_its_ids)
{
    rr_table *table = new_table(varying_fields, VARYING_FIELDS, 100,
                                CREATE(.memory = 1 << 20, .prioritized = true));
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t serial = 0; serial < 100; serial++)
        OK(try_add_varying(writer, serial,
                           WRITE(.priorities = &(double){(double)serial}, .priority_count = 1)));
    const rr_sampler_opts *opts = SAMPLER(.alpha = 1, .seed = 1, .seeded = true);
    rr_sampler *roomy = new_sampler(table, opts);
    rr_sampler *cramped = new_sampler(table, opts);
    batch *whole = with_room(sampler_batch(roomy, 80), 1 << 16);
    batch *part = with_room(sampler_batch(cramped, 80), 100);
    OK(try_sample_weighted(roomy, whole, 0.4, RR_NORMALIZE_BATCH));
    FAILS(rr_sample(cramped, 80, part->out, VARYING_FIELDS,
                    SAMPLE(.ids = part->ids, .weights = part->weights, .keep_draw = true)),
          RR_TOO_SMALL, "room");
    CHECK(memcmp(part->ids, whole->ids, 80 * sizeof *part->ids) == 0);
    for (size_t i = 0; i < 80; i++)
        NEAR(part->weights[i], whole->weights[i]);
    EQ(rr_sampler_state(cramped), rr_sampler_state(roomy));
    EQ(stat_number(table, "sampled"), 160);
}

TEST(varying, blocks_fit_large_values_that_do_not_compress)
{
    const size_t bytes = 224 * 224 * 3;
    const rr_field photo = {"photo", RR_UINT8, .ndim = 3, .shape = {224, 224, 3}, .compress = true};
    rr_table *table = new_table(&photo, 1, 200, CREATE(.memory = 220 * bytes));
    rr_writer *writer = new_writer(table, NULL);
    uint64_t *noise = new_zeroed(bytes, 1);
    for (uint64_t row = 0, word = 0; row < 400; row++) {
        for (size_t i = 0; i < bytes / sizeof *noise; i++)
            noise[i] = scramble(word++);
        OK(rr_add(writer, BUFS({noise, bytes}), 1, NULL));
        CHECK(rr_size(table) >= (row < 170 ? row : 170));
    }
}
