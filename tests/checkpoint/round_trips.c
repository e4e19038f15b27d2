/* What a checkpoint holds, and what a load may change. */
#include "disk.h"

static void check_same_batches(const batch *a, const batch *b)
{
    EQ(a->count, b->count);
    CHECK(memcmp(a->ids, b->ids, a->count * sizeof *a->ids) == 0);
    for (size_t i = 0; i < a->output_count; i++)
        CHECKF(memcmp(a->out[i].data, b->out[i].data, a->count * rr_field_bytes(&a->outputs[i])) ==
                   0,
               "\"%s\" differs", a->outputs[i].name);
}

TEST(round_trips, every_fill_loads_at_every_capacity_and_carries_on)
{
    static const uint64_t fills[] = {0, 1, 99, 100, 101, 1234};
    static const uint64_t capacities[] = {0, 1, 37, 100, 1000};
    rri_small_stripes = true;
    const char *path = checkpoint_path("c");
    for (size_t i = 0; i < COUNT(fills) * COUNT(capacities); i++) {
        uint64_t added = fills[i / COUNT(capacities)];
        uint64_t wanted = capacities[i % COUNT(capacities)];
        check_context("%zu rows into %zu", (size_t)added, (size_t)wanted);
        uint64_t mark = keep_mark();
        rr_table *table = row_table(100, CREATE(.chunk_rows = 8));
        add_rows(new_writer(table, NULL), 0, added);
        EQ(save(table, path).rows, rr_size(table));
        rr_table *copy = load(path, LOAD(.capacity = wanted, .chunk_rows = 1U << i % 7));
        uint64_t capacity = rr_table_capacity(copy);
        EQ(capacity, wanted ? wanted : 100);
        uint64_t held = rr_size(table) < capacity ? rr_size(table) : capacity;
        check_table_holds(copy, added - held, held);
        rr_writer *writer = new_writer(copy, NULL);
        EQ(add_rows(writer, added, 1), added);
        held += held < capacity;
        check_table_holds(copy, added + 1 - held, held);
        add_rows(writer, added + 1, 3 * capacity);
        check_table_holds(copy, added + 1 + 2 * capacity, capacity);
        release_since(mark);
    }
}

TEST(round_trips, three_of_them_keep_the_probabilities)
{
    const char *path = checkpoint_path("c");
    const double priorities[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10};
    rr_table *table = row_table(16, CREATE(.prioritized = true));
    OK(try_extend(new_writer(table, NULL), 0, 10,
                  WRITE(.priorities = priorities, .priority_count = 10)));
    size_t count;
    for (int trip = 0; trip < 3; trip++) {
        save(table, path);
        table = load(path, NULL);
        check_table_holds(table, 0, 10);
        check_draws(new_sampler(table, SAMPLER(.alpha = 1, .epsilon = 0)), held_ids(table, &count),
                    priorities, 10);
    }
    /* A row that is given none gets the largest. */
    add_rows(new_writer(table, NULL), 10, 1);
    check_draws(new_sampler(table, SAMPLER(.alpha = 1, .epsilon = 0)), held_ids(table, &count),
                priorities, 11);
}

TEST(round_trips, priorities_of_a_lapped_ring_fit_another_capacity_and_take_updates)
{
    const char *path = checkpoint_path("c");
    rr_table *table = row_table(20, CREATE(.prioritized = true, .chunk_rows = 4));
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t serial = 0; serial < 75; serial++)
        add_with_priority(writer, serial, (double)(1 + serial % 5));
    save(table, path);
    rr_table *copy = load(path, LOAD(.capacity = 7, .chunk_rows = 2));
    size_t count;
    const int64_t *ids = held_ids(copy, &count);
    OK(rr_update_priorities(copy, (int64_t[]){60, 74}, (double[]){9, 6}, 2, &count));
    EQ(count, 1);
    check_draws(new_sampler(copy, SAMPLER(.alpha = 1, .epsilon = 0)), ids,
                (double[]){4, 5, 1, 2, 3, 4, 6}, 7);
}

TEST(round_trips, uneven_writers_and_streams_keep_their_ids_and_options)
{
    rri_small_stripes = true;
    const char *path = checkpoint_path("c");
    rr_table *table = row_table(
        0, CREATE(.writers = 3, .streams = 50, .capacities = (uint64_t[]){100, 4000, 500},
                  .readers = 9, .leases = 2, .min_size = 5, .stall_timeout_ns = RR_FOREVER));
    for (int32_t seat = 0; seat < 2; seat++) {
        rr_writer *writer = new_writer(table, WRITER(.index = seat));
        for (uint32_t stream = 0; stream < 50; stream++)
            OK(try_extend(writer, 1000 * stream, 3 * stream, WRITE(.stream = stream)));
    }
    sample(new_sampler(table, NULL), 12);
    save(table, path);
    rr_table *copy = load(path, NULL);
    CHECK(rr_table_id(copy) != rr_table_id(table));
    static const char *const kept[] = {
        "size",    "capacity",           "inserted",      "evicted",
        "sampled", "min_size",           "reader_slots",  "leases.cap",
        "streams", "writers.0.capacity", "writers.1.size"};
    for (size_t i = 0; i < COUNT(kept); i++)
        EQ(stat_number(copy, kept[i]), stat_number(table, kept[i]));
    EQ(rr_table_opts(copy)->stall_timeout_ns, RR_FOREVER);
    check_same_batches(every_view(table, new_sampler(table, NULL)),
                       every_view(copy, new_sampler(copy, NULL)));

    const rr_create_opts *changed = rr_table_opts(
        load(path, LOAD(.capacities = (uint64_t[]){50, 50, 900}, .capacity_count = 3, .readers = 3,
                        .leases = 0, .min_size = 2, .stall_timeout_ns = 0, .mode = 0640)));
    CHECK(changed->capacities[2] == 900 && changed->readers == 3 && changed->leases == 0);
    CHECK(changed->min_size == 2 && changed->stall_timeout_ns == 0 && changed->mode == 0640);
    FAILS(try_load(path, LOAD(.capacities = (uint64_t[]){50}, .capacity_count = 1)), RR_INVALID,
          "3 writers");
    FAILS(try_load(path, LOAD(.min_size = 1000000)), RR_INVALID, "min_size");
}

TEST(round_trips, a_row_may_be_larger_than_a_segment)
{
    rri_small_stripes = true;
    const char *path = checkpoint_path("c");
    const rr_field field = {.name = "weights", .dtype = RR_UINT8, .ndim = 1, .shape = {70001}};
    rr_table *table = new_table(&field, 1, 2, NULL);
    uint8_t *bytes = new_zeroed(3, 70001);
    for (size_t i = 0; i < 3 * 70001; i++)
        bytes[i] = (uint8_t)scramble(i);
    OK(rr_extend(new_writer(table, NULL), &(rr_buf){bytes, 3 * 70001}, 1, 3, NULL));
    save(table, path);
    batch *rows = read_rows(new_follower(load(path, NULL), NULL), 2);
    CHECK(rows->count == 2 && memcmp(rows->out[0].data, bytes + 70001, 2 * 70001) == 0);
}

TEST(round_trips, episodes_come_back_and_an_open_one_is_cut)
{
    const char *path = checkpoint_path("c");
    rr_table *table = episode_table(12, CREATE(.prioritized = true));
    rr_writer *writer = new_writer(table, NULL);
    play(writer, 0, 9, TERMINATED);
    play(writer, 20, 23, TRUNCATED);
    play(writer, 40, 43, GOES_ON);
    save(table, path);
    rr_table *copy = load(path, NULL);
    EQ(rr_size(copy), rr_size(table));
    EQ(stat_number(copy, "inserted"), 15);
    release(writer);
    const rr_sampler_opts *returns = SAMPLER(.n_step = 3, .gamma = 0.5);
    batch *views = every_view(copy, new_sampler(copy, returns));
    check_same_batches(every_view(table, new_sampler(table, returns)), views);
    HOLDS(views, "truncated", 0, 0, 0, 1, 1, 1, 1, 1, 1);
    FAILS(rr_update_priorities(copy, &(int64_t){10}, &(double){1}, 1, NULL), RR_INVALID, "never");

    writer = new_writer(copy, NULL);
    FAILS(try_step(writer, 44, 1, GOES_ON, NULL), RR_INVALID, "reset");
    play(writer, 60, 62, GOES_ON);
    EQ(stat_number(copy, "inserted"), 17);
}

TEST(round_trips, the_balance_of_pacing_is_the_same)
{
    const char *path = checkpoint_path("c");
    rr_table *table = row_table(5000, CREATE(.samples_per_insert = 2, .error_buffer = 4096));
    add_rows(new_writer(table, NULL), 0, 1000);
    sample(new_sampler(table, NULL), 2000);
    save(table, path);
    for (uint64_t capacity = 10; capacity <= 10000; capacity *= 1000) {
        rr_table *copy = load(path, LOAD(.capacity = capacity));
        NEAR(stat_number(copy, "pacing.balance"), -2);
        EQ(stat_number(copy, "pacing.error_buffer"), 4096);
    }
}

TEST(round_trips, a_consumer_resumes_after_what_it_acknowledged)
{
    const char *path = checkpoint_path("c");
    rr_table *table =
        row_table(8, CREATE(.consumers = NAMES("gone", "server"), .consumer_count = 2));
    OK(rr_drop_consumer(table, "gone"));
    add_rows(new_writer(table, NULL), 0, 8);
    rr_follower *server = new_follower(table, FOLLOWER(.consumer = "server"));
    read_rows(server, 3);
    read_rows(server, 2);
    save(table, path);

    FAILS(try_load(path, LOAD(.capacity = 4)), RR_INVALID, "\"server\"", "capacity", "5");
    rr_table *copy = load(path, LOAD(.capacity = 6));
    EQ(stat_number(copy, "consumers.0.dropped"), true);
    size_t written = 0;
    FAILS(try_extend(new_writer(copy, NULL), 8, 5, WRITE(.timeout_ns = 0, .written = &written)),
          RR_TIMEOUT, "server");
    EQ(written, 1);
    check_serials(read_rows(new_follower(copy, FOLLOWER(.consumer = "server")), 8), 3, 6);
}

TEST(round_trips, two_resumed_runs_draw_the_same_batches)
{
    const char *path = checkpoint_path("c");
    rr_table *table = row_table(64, CREATE(.prioritized = true));
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t serial = 0; serial < 150; serial++)
        add_with_priority(writer, serial, (double)(1 + serial % 7));
    save(table, path);
    for (int weighted = 0; weighted < 2; weighted++) {
        const rr_sampler_opts *opts = SAMPLER(.alpha = weighted ? 0.6 : RR_UNSET);
        rr_sampler *samplers[] = {new_sampler(table, opts), new_sampler(load(path, NULL), opts),
                                  new_sampler(load(path, NULL), opts)};
        sample(samplers[0], 9);
        uint64_t state = rr_sampler_state(samplers[0]);
        batch *next = sample(samplers[0], 200);
        for (size_t run = 1; run < COUNT(samplers); run++) {
            rr_sampler_set_state(samplers[run], state);
            check_same_batches(next, sample(samplers[run], 200));
        }
    }
}

TEST(round_trips, a_name_in_use_is_refused_opened_or_replaced)
{
    const char *path = checkpoint_path("c");
    rr_table *table = row_table(8, CREATE(.name = "t"));
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, 3);
    save(table, path);
    add_rows(writer, 3, 2);
    FAILS(try_load(path, LOAD(.name = "t")), RR_EXISTS, "\"t\"");
    check_table_holds(load(path, LOAD(.name = "t", .if_exists = RR_IF_EXISTS_OPEN)), 0, 5);
    load(path, LOAD(.name = "t", .if_exists = RR_IF_EXISTS_REPLACE));
    check_table_holds(open_table("t", NULL), 0, 3);
}

TEST(round_trips, a_table_that_was_removed_shut_down_or_is_only_monitored_can_be_saved)
{
    const char *path = checkpoint_path("c");
    rr_table *table = row_table(8, CREATE(.name = "t", .readers = 1));
    add_rows(new_writer(table, NULL), 0, 3);
    new_sampler(table, NULL);
    rr_table *monitor = open_table("t", OPEN(.monitor = true));
    OK(rr_shutdown(table));
    OK(rr_remove("t"));
    save(monitor, path);
    check_checkpoint_holds(path, 0, 3);
    CHECK(stat_is(table, "checkpoint", "null"));

    rr_checkpoint_result result = save(table, path);
    EQ(stat_number(load(path, NULL), "shutdown"), false);
    EQ(stat_number(monitor, "checkpoint.saves"), 1);
    EQ(stat_number(monitor, "checkpoint.rows"), 3);
    CHECK(fabs(stat_number(monitor, "checkpoint.time") - (double)result.saved_at / 1e9) < 0.01);
}

TEST(round_trips, wrong_arguments_are_refused_before_anything_is_made)
{
    const char *path = checkpoint_path("c");
    rr_table *table = row_table(8, NULL);
    FAILS(rr_save(NULL, path, NULL), RR_INVALID, "table");
    FAILS(rr_save(table, NULL, NULL), RR_INVALID, "path");
    FAILS(rr_save(table, "", NULL), RR_INVALID, "empty");
    FAILS(rr_save(table, path, CHECKPOINT(.io = (rr_io)7)), RR_INVALID, "io");
    FAILS(rr_save(table, path, CHECKPOINT(.timeout_ns = -1)), RR_INVALID, "timeout");
    FAILS(rr_save(table, path, CHECKPOINT(.result = &(rr_checkpoint_result){0})), RR_INVALID,
          "size");
    FAILS(rr_load(path, NULL, NULL, NULL), RR_INVALID, "table");
    FAILS(try_load(path, NULL), RR_NOT_FOUND, path, "no checkpoint");
    FAILS(rr_check_checkpoint(scratch_dir(), NULL), RR_NOT_FOUND, "manifest");
    EQ(count_entries(scratch_dir()), 1);
}

TEST(round_trips, a_result_from_a_later_header_gets_zeros_for_what_is_not_known)
{
    struct {
        rr_checkpoint_result known;
        uint64_t added;
    } later = {{.size = sizeof later}, UINT64_MAX};
    OK(rr_save(row_table(8, NULL), checkpoint_path("c"), CHECKPOINT(.result = &later.known)));
    EQ(later.known.size, sizeof later);
    EQ(later.added, 0);
}
