/* Victims that sample, and that update priorities. */
#include "scenario.h"

enum {
    CAPACITY = 6,
    READERS = 8,
    BATCH = 24
};

#define BY_PRIORITY SAMPLER(.alpha = 1, .epsilon = 0, .paced = false)
#define BY_WINDOW SAMPLER(.alpha = 0.5, .length = 2, .paced = false)

static rr_table *table;
static rr_writer *writer;
static int64_t ids[CAPACITY];

/* One draws while the victim is struck, and the others only afterwards. */
static rr_sampler *eager, *idle, *windows;

static void prepare(void)
{
    table = row_table(CAPACITY, CREATE(.prioritized = true, .chunk_rows = 2, .readers = READERS,
                                       .samples_per_insert = 1, .error_buffer = 1000));
    writer = new_writer(table, NULL);
    OK(try_extend(writer, 0, CAPACITY, WRITE(.ids = ids)));
    sample(eager = new_sampler(table, BY_PRIORITY), 1);
    sample(idle = new_sampler(table, BY_PRIORITY), 1);
    sample(windows = new_sampler(table, BY_WINDOW), 1);
}

static void sample_every_way(void)
{
    const rr_sampler_opts *ways[] = {SAMPLER(), SAMPLER(.length = 3), SAMPLER(.alpha = 1)};
    for (size_t i = 0; i < COUNT(ways); i++) {
        rr_sampler *sampler = new_sampler(table, ways[i]);
        progress->begun += BATCH;
        batch *drawn = sample(sampler, BATCH);
        progress->done += BATCH;
        check_whole(drawn);
        int status = try_get(sampler, drawn->ids, drawn);
        CHECK(status == RR_OK || status == RR_EVICTED);
        check_whole(drawn);
        release(sampler);
    }
}

static void write_ten_laps(bool dead)
{
    (void)dead;
    OK(try_extend(writer, CAPACITY, 10 * CAPACITY, WRITE(.timeout_ns = 0)));
    check_table_holds(table, 10 * CAPACITY, CAPACITY);
}

static void check_no_debt_and_no_slot_lost(bool dead)
{
    (void)dead;
    uint64_t counted = (uint64_t)stat_number(table, "pacing.samples");
    CHECK(counted == progress->done || counted == progress->begun);
    release(eager);
    release(idle);
    release(windows);
    /* The table's handle may keep one. */
    for (size_t i = 0; i < READERS - 1; i++)
        check_whole(sample(new_sampler(table, NULL), 1));
    CHECK(!strstr(stat_text(table, "readers"), "dead"));
}

const struct scenario sampling = {"sampling", prepare, sample_every_way, write_ten_laps,
                                  check_no_debt_and_no_slot_lost};

/* Leaves the first row at 1, as a measure for the others. */
static void update_twice(void)
{
    for (uint64_t round = 1; round <= 2; round++) {
        double priorities[CAPACITY];
        for (size_t i = 0; i < CAPACITY; i++)
            priorities[i] = (double)(1 + round * i);
        progress->begun = round;
        OK(rr_update_priorities(table, ids + 1, priorities + 1, CAPACITY - 1, NULL));
        progress->done = round;
    }
}

static void check_each_is_old_or_new(rr_sampler *sampler)
{
    double found[CAPACITY];
    find_probabilities(sampler, ids, CAPACITY, found);
    for (uint64_t i = 0; i < CAPACITY; i++) {
        uint64_t priority = (uint64_t)llround(found[i] / found[0]);
        CHECK(priority == 1 + progress->done * i || priority == 1 + progress->begun * i);
    }
}

static void draw_meanwhile(bool dead)
{
    (void)dead;
    check_each_is_old_or_new(eager);
    check_samplers_agree(table, eager, BY_PRIORITY);
}

static void check_all_agree(bool dead)
{
    (void)dead;
    /* This takes over the victim's slot, and its log. */
    OK(rr_update_priorities(table, ids, &(double){1}, 1, NULL));
    check_each_is_old_or_new(idle);
    check_samplers_agree(table, idle, BY_PRIORITY);
    check_samplers_agree(table, eager, BY_PRIORITY);
    check_samplers_agree(table, windows, BY_WINDOW);
}

const struct scenario updating = {"updating priorities", prepare, update_twice, draw_meanwhile,
                                  check_all_agree};

static void lap_with_equal_priorities(bool dead)
{
    (void)dead;
    OK(try_extend(writer, CAPACITY, 10 * CAPACITY,
                  WRITE(.priorities = &(double){0.5}, .priority_count = 1)));
    sample(eager, 1);
}

static void check_no_update_hit_a_new_row(bool dead)
{
    (void)dead;
    size_t count = 0;
    const int64_t *held = held_ids(table, &count);
    if (held[0] == ids[0])
        return;
    const double equal[CAPACITY] = {1, 1, 1, 1, 1, 1};
    check_draws(eager, held, equal, count);
    check_draws(idle, held, equal, count);
    check_draws(new_sampler(table, BY_PRIORITY), held, equal, count);
}

const struct scenario updating_while_lapped = {"updating priorities of rows that leave", prepare,
                                               update_twice, lap_with_equal_priorities,
                                               check_no_update_hit_a_new_row};
