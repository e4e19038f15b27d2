/* Every call on a stack of 64 KiB, with a backlog of a million rows. */
#include "support/harness.h"

enum {
    BACKLOG = 1000000
};

static void on_small_stack(void (*run)(void *))
{
    thread_join(thread_start(run, NULL, 64 << 10));
}

static uint64_t drain_by_lease(rr_follower *follower)
{
    uint64_t next = 0;
    while (rr_follower_lag(follower) > 0) {
        rr_lease *lease = new_lease(follower, BACKLOG);
        EQ(*(const uint64_t *)rr_lease_data(lease, 0, &(size_t){0}), next);
        next += rr_lease_count(lease);
        release(lease);
    }
    return next;
}

static void read_a_backlog_of_rows(void *unused)
{
    (void)unused;
    rr_table *table = new_table(row_fields, 1, BACKLOG,
                                CREATE(.name = "rows", .prioritized = true, .leases = 1,
                                       .consumers = NAMES("c"), .consumer_count = 1));
    rr_sampler *ranked = new_sampler(open_table("rows", NULL), SAMPLER(.alpha = 0.6));
    rr_follower *consumer = new_follower(table, FOLLOWER(.consumer = "c"));
    batch *all = sampler_batch(ranked, BACKLOG);
    uint64_t *serials = all->out[0].data;
    for (uint64_t i = 0; i < BACKLOG; i++)
        serials[i] = i;
    OK(rr_extend(new_writer(table, NULL), all->out, 1, BACKLOG, NULL));

    OK(try_sample_weighted(ranked, all, 0.4, RR_NORMALIZE_TABLE));
    OK(rr_update_priorities(table, all->ids, all->probabilities, BACKLOG, NULL));
    EQ(available(ranked), BACKLOG);
    OK(try_sample(new_sampler(table, NULL), all, 0));
    OK(try_get(ranked, held_ids(table, &(size_t){0}), all));
    EQ(serials[BACKLOG - 1], BACKLOG - 1);
    OK(rr_id_origins(table, all->ids, BACKLOG, new_zeroed(BACKLOG, sizeof(int32_t)), NULL));
    OK(try_read(consumer, all, 0));
    EQ(all->count, BACKLOG);
    OK(rr_ack(consumer));
    EQ(drain_by_lease(new_follower(table, NULL)), BACKLOG);
    batch *newest = latest_batch(table);
    OK(try_latest(table, newest, NULL));
    HOLDS(newest, "serial", BACKLOG - 1);
    EQ(stat_number(table, "consumers.0.lag"), 0);
}

TEST(small_stack, reads_a_million_rows_through_every_call)
{
    on_small_stack(read_a_backlog_of_rows);
}

static void read_a_backlog_of_steps(void *unused)
{
    (void)unused;
    rr_table *table = episode_table(BACKLOG + 1, NULL);
    rr_sampler *sparse = new_sampler(table, SAMPLER(.length = 100000, .period = 100000));
    play(new_writer(table, NULL), 0, BACKLOG, TERMINATED);
    EQ(available(sparse), 10);
    batch *sequence = sample(sparse, 1);
    EQ(element(sequence, "next_obs", 99999), element(sequence, "obs", 0) + 100000);
    batch *deep =
        sample(new_sampler(table, SAMPLER(.stack = RR_MAX_STACK, .n_step = 5000, .gamma = 1)), 64);
    EQ(element(deep, "reward", 63), element(deep, "steps", 63));
    batch *steps = read_rows(new_follower(table, NULL), BACKLOG);
    EQ(steps->count, BACKLOG);
    EQ(element(steps, "next_obs", BACKLOG - 1), BACKLOG);
    EQ(held_ids(table, &(size_t){0})[BACKLOG - 1], steps->ids[BACKLOG - 1]);
}

TEST(small_stack, reads_a_million_steps_through_every_call)
{
    on_small_stack(read_a_backlog_of_steps);
}

static void use_the_widest_tables(void *unused)
{
    (void)unused;
    rr_field *fields = new_zeroed(RR_MAX_FIELDS, sizeof *fields);
    rr_buf *values = new_zeroed(RR_MAX_FIELDS, sizeof *values);
    float one = 1;
    for (size_t i = 0; i < RR_MAX_FIELDS; i++) {
        fields[i] = (rr_field){.name = text("obs" RR_KEY "%zu", i), .dtype = RR_FLOAT32};
        values[i] = BUF(one);
    }
    fields[RR_MAX_FIELDS - 1].name = "reward";
    rr_table *wide = new_table(fields, RR_MAX_FIELDS, 4, CREATE(.episodes = true));
    OK(rr_transition(new_writer(wide, NULL), values, RR_MAX_FIELDS - 1, values, RR_MAX_FIELDS, true,
                     false, NULL));
    HOLDS(sample(new_sampler(wide, NULL), 1), "next_obs" RR_KEY "1022", 1);

    rr_table *many = new_table(row_fields, 1, RR_MAX_RINGS, CREATE(.streams = RR_MAX_RINGS));
    OK(rr_vector_extend(new_writer(many, NULL), make_rows(0, RR_MAX_RINGS), 1, 1, NULL));
    EQ(read_rows(new_follower(many, NULL), RR_MAX_RINGS)->count, RR_MAX_RINGS);
    EQ(available(new_sampler(many, NULL)), RR_MAX_RINGS);
    EQ(stat_number(many, "size"), RR_MAX_RINGS);

    char **names = NULL;
    OK(rr_list(&names));
    rr_free(names);
    OK(rr_gc(NULL));
    FAILS(rr_create(fields, RR_MAX_FIELDS, 10000000000, NULL, &wide), RR_NO_SPACE, NULL);
}

TEST(small_stack, serves_the_most_fields_and_rings)
{
    on_small_stack(use_the_widest_tables);
}
