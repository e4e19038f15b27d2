/* Victims that write rows for another table, pack them, unpack them, or save that table. */
#include "scenario.h"

#include "support/parcels.h"
#include "support/saved.h"
#include "support/varying.h"

#define RELAY PACKER(.consumer = "relay", .max_bytes = 200)

static rr_table *from, *to;

/* An observation is the two numbers up to its own. They count up by one within an episode. */
static const rr_field fields[] = {{"obs", RR_INT32, 1, {2}, .stacked = 2, .compress = true},
                                  {.name = "reward", .dtype = RR_FLOAT32}};

#define EPISODES(...)                                                                              \
    CREATE(.episodes = true, .prioritized = true, .chunk_rows = 4, .memory = 1 << 14,              \
           .block_bytes = 1024, __VA_ARGS__)

static void step_to(rr_writer *writer, int32_t first, int32_t last, bool ends)
{
    for (int32_t obs = first; obs <= last; obs++)
        OK(rr_step(writer, BUFS(BUF(((int32_t[]){obs - 1, obs})), BUF((float){1})), 2,
                   ends && obs == last, false, WRITE(.timeout_ns = 0)));
}

static void play_from(rr_writer *writer, int32_t first, int32_t last, bool ends)
{
    OK(rr_reset(writer, BUFS(BUF(((int32_t[]){first - 1, first}))), 1, WRITE(.timeout_ns = 0)));
    step_to(writer, first + 1, last, ends);
}

/* No step comes twice or out of order, and none has a frame of another episode. */
static batch *check_steps(rr_table *table)
{
    OK(rr_check(table, NULL, NULL));
    rr_sampler *sampler = new_sampler(table, NULL);
    size_t count;
    const int64_t *ids = held_ids(table, &count);
    batch *steps = get(sampler, ids, count);
    for (size_t i = 0; i < count; i++) {
        double obs = element(steps, "obs", 2 * i + 1);
        EQ(element(steps, "obs", 2 * i), obs - 1);
        EQ(element(steps, "next_obs", 2 * i + 1), obs + 1);
        CHECK(i == 0 || obs > element(steps, "obs", 2 * i - 1));
    }
    return steps;
}

static void carry_all(rr_table *source, const rr_packer_opts *opts, rr_table *table,
                      const rr_unpacker_opts *taking)
{
    uint64_t mark = keep_mark();
    rr_packer *packer = new_packer(source, opts);
    carry(packer, new_unpacker(table, packer, taking));
    release_since(mark);
}

static double lost_in(const rr_table *table)
{
    return stat_number(table, "writers.0.source.lost");
}

static void prepare_to_relay(void)
{
    from = new_table(fields, 2, 32, EPISODES(.consumers = NAMES("relay"), .consumer_count = 1));
    to = new_table(fields, 2, 64, EPISODES(.remote = true));
}

static void act(void)
{
    rr_writer *writer = new_writer(from, NULL);
    play_from(writer, 10, 12, true);
    play_from(writer, 20, 22, false);
    release(writer);
}

static void check_all_arrives(bool dead)
{
    (void)dead;
    carry_all(from, RELAY, to, NULL);
    batch *sent = check_steps(from);
    batch *arrived = check_steps(to);
    EQ(arrived->count, sent->count);
    for (size_t i = 0; i < sent->count; i++) {
        EQ(element(arrived, "obs", 2 * i), element(sent, "obs", 2 * i));
        EQ(element(arrived, "terminated", i), element(sent, "terminated", i));
        EQ(element(arrived, "truncated", i), element(sent, "truncated", i));
    }
    EQ(stat_number(to, "writers.0.source.gaps"), 0);
}

static void go_on_acting(bool dead)
{
    play_from(new_writer(from, NULL), 30, 32, false);
    check_all_arrives(dead);
}

const struct scenario acting_for_a_packer = {"acting for a packer", prepare_to_relay, act,
                                             check_all_arrives, go_on_acting};

static void prepare_rows_to_relay(void)
{
    prepare_to_relay();
    act();
}

static void relay(void)
{
    carry_all(from, RELAY, to, NULL);
}

static void check_only_what_arrived_is_acknowledged(bool dead)
{
    (void)dead;
    uint64_t steps = check_steps(to)->count;
    /* The rows are two of a reset and two steps, twice. */
    uint64_t most_rows = steps + (steps < 2 ? 2 : 4);
    CHECK(stat_number(from, "consumers.0.lag") >= (double)(8 - most_rows));
}

const struct scenario relaying = {"relaying", prepare_rows_to_relay, relay,
                                  check_only_what_arrived_is_acknowledged, go_on_acting};

static rr_writer *writer;

static void add_varying(uint64_t first, uint64_t end)
{
    for (uint64_t serial = first; serial < end; serial++)
        OK(try_add_varying(writer, serial, NULL));
}

static void prepare_to_be_lapped(void)
{
    from = new_table(varying_fields, VARYING_FIELDS, 8,
                     CREATE(.chunk_rows = 2, .memory = 4096, .block_bytes = 1024));
    to = new_table(varying_fields, VARYING_FIELDS, 64, CREATE(.remote = true, .memory = 1 << 17));
    writer = new_writer(from, NULL);
    add_varying(0, 3);
}

static void relay_without_waiting(void)
{
    carry_all(from, PACKER(.max_bytes = 800), to, NULL);
}

static void lap_the_source(bool dead)
{
    (void)dead;
    add_varying(3, 150);
}

static void check_rows_are_whole_or_counted(bool dead)
{
    (void)dead;
    relay_without_waiting();
    batch *rows = with_room(follower_batch(new_follower(to, NULL), 64), 1 << 16);
    OK(try_read(new_follower(to, NULL), rows, 0));
    check_varying(rows);
    for (size_t i = 1; i < rows->count; i++)
        CHECK(element(rows, "serial", i) > element(rows, "serial", i - 1));
    EQ((double)rows->count + lost_in(to), stat_number(from, "inserted"));
}

const struct scenario packing_while_lapped = {"packing while lapped", prepare_to_be_lapped,
                                              relay_without_waiting, lap_the_source,
                                              check_rows_are_whole_or_counted};

static const char *path;

/* Steps 11 and 12 have arrived, and the source has since evicted those up to 15. */
static void prepare_a_gap(void)
{
    from = new_table(fields, 2, 5, EPISODES());
    to = new_table(fields, 2, 64, EPISODES(.remote = true));
    path = checkpoint_path("checkpoint");
    writer = new_writer(from, NULL);
    play_from(writer, 10, 12, false);
    carry_all(from, NULL, to, NULL);
    step_to(writer, 13, 20, false);
}

static void unpack_the_rest(void)
{
    carry_all(from, NULL, to, NULL);
}

/* A load cuts the episode. That may lose two more steps, which must then be counted. */
static void check_a_load_goes_on(void)
{
    rr_table *loaded = load(path, NULL);
    check_steps(loaded);
    carry_all(from, NULL, loaded, NULL);
    EQ((double)check_steps(loaded)->count + lost_in(loaded), 10);
    release(loaded);
}

static void save_and_load(bool dead)
{
    (void)dead;
    check_steps(to);
    save(to, path);
    check_a_load_goes_on();
}

static void check_the_gap_counts_once(bool dead)
{
    (void)dead;
    unpack_the_rest();
    batch *steps = check_steps(to);
    HOLDS(steps, "obs", 9, 10, 10, 11, 16, 17, 17, 18, 18, 19);
    HOLDS(steps, "truncated", 0, 1, 0, 0, 0);
    EQ(stat_number(to, "writers.0.source.gaps"), 1);
    EQ(lost_in(to), 5);
}

const struct scenario unpacking_across_a_gap = {"unpacking across a gap", prepare_a_gap,
                                                unpack_the_rest, save_and_load,
                                                check_the_gap_counts_once};

static void save_the_table(void)
{
    save(to, path);
}

static void unpack_meanwhile(bool dead)
{
    (void)dead;
    unpack_the_rest();
}

static void check_the_checkpoint(bool dead)
{
    if (dead)
        save(to, path);
    check_a_load_goes_on();
}

const struct scenario saving_beside_an_unpacker = {"saving beside an unpacker", prepare_a_gap,
                                                   save_the_table, unpack_meanwhile,
                                                   check_the_checkpoint};

static rr_table *successor;

static void prepare_a_successor(void)
{
    prepare_a_gap();
    successor = new_table(fields, 2, 5, EPISODES());
    play_from(new_writer(successor, NULL), 30, 32, false);
}

static void replace_in(rr_table *table)
{
    carry_all(successor, NULL, table, UNPACKER(.index = 0, .replace = true));
}

static void replace_and_drop(void)
{
    replace_in(to);
    progress->done = 1;
    OK(rr_drop_source(to, 0));
}

static void check_is_replaced(rr_table *table)
{
    if (!progress->done)
        replace_in(table);
    batch *steps = check_steps(table);
    CHECK(element(steps, "truncated", 1) && element(steps, "obs", 3) == 11);
    EQ((double)steps->count + lost_in(table), 4);
    EQ(stat_number(table, "writers.0.source.gaps") > 0, true);
    FAILS(rr_unpacker_open(table, pack(new_packer(from, NULL)), NULL, &(rr_unpacker *){NULL}),
          RR_INVALID, "replaced");
}

static void replace_in_a_copy(bool dead)
{
    (void)dead;
    save(to, path);
    check_is_replaced(load(path, NULL));
}

static void check_the_seat_can_be_freed(bool dead)
{
    (void)dead;
    check_is_replaced(to);
    EQ(lost_in(to), 0);
    EQ(stat_number(to, "writers.0.source.gaps"), 1);
    OK(rr_drop_source(to, 0));
    play_from(new_writer(to, WRITER(.timeout_ns = 0)), 40, 41, false);
    HOLDS(check_steps(to), "truncated", 0, 1, 0, 1, 0);
}

const struct scenario replacing_a_source = {"replacing a source", prepare_a_successor,
                                            replace_and_drop, replace_in_a_copy,
                                            check_the_seat_can_be_freed};
