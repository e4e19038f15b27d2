/* Victims that change mutable fields, or that write or read them beside an updater. */
#include "scenario.h"

#include "base/testing.h"
#include "support/changing.h"
#include "support/parcels.h"
#include "support/saved.h"
#include "table/table.h"

enum {
    CAPACITY = 6,
    SAVED_ROWS = 32 /* of each ring, which is more than a stripe of boxes */
};

static rr_table *table;
static rr_writer *writer;

/* In a table of one ring, a row's id is its serial number. An updater that held the writer up would
 * make add_changing() fail. */
static void prepare(void)
{
    table = changing_table(CAPACITY, CREATE(.chunk_rows = 2, .stall_timeout_ns = RR_FOREVER));
    writer = new_writer(table, NULL);
    add_changing(writer, 0, CAPACITY);
}

/* Twice, so that each box has been the spare. One that a row still had would show. */
static void check_a_successor_can_change_all(void)
{
    rr_updater *updater = new_updater(table);
    for (uint32_t version = 100; version < 102; version++) {
        set_all_versions(table, updater, version);
        check_versions(table, rr_size(table), version);
    }
    release(updater);
}

static void change_each_row(void)
{
    rr_updater *updater = new_updater(table);
    for (int64_t id = 0; id < CAPACITY; id++) {
        progress->begun++;
        bool updated = set_version(updater, id, (uint64_t)id, 1);
        CHECK(updated || (uint64_t)id < stat_number(table, "evicted"));
        progress->done++;
    }
}

static void check_a_first_part_has_changed(bool dead)
{
    batch *rows = held_rows(table);
    for (size_t i = 0; i < CAPACITY; i++) {
        uint32_t version = version_at(rows, i);
        CHECK(version >= (i < progress->done) && version <= (i < progress->begun));
    }
    OK(rr_check(table, NULL, NULL));
    rr_updater *second = NULL;
    EQ(rr_updater_open(table, UPDATER(.timeout_ns = 0), &second), dead ? RR_OK : RR_BUSY);
    rr_updater_close(second);
}

static void check_no_box_is_lost(bool dead)
{
    if (!dead)
        check_versions(table, CAPACITY, 1);
    check_a_successor_can_change_all();
}

const struct scenario changing_rows = {"changing rows", prepare, change_each_row,
                                       check_a_first_part_has_changed, check_no_box_is_lost};

/* Until a live row has both the place and the directory entry of the one that the victim is at. */
static void lap_the_updater(bool dead)
{
    (void)dead;
    uint64_t period = table->boxes.places * (table->rings->directory_mask + 1);
    add_changing(writer, CAPACITY, period + progress->begun - CAPACITY);
    check_versions(table, CAPACITY, 0);
}

static void check_no_update_landed_late(bool dead)
{
    (void)dead;
    check_versions(table, CAPACITY, stat_number(table, "evicted") ? 0 : 1);
    check_a_successor_can_change_all();
}

const struct scenario changing_while_lapped = {"changing rows while lapped", prepare,
                                               change_each_row, lap_the_updater,
                                               check_no_update_landed_late};

/* A writer is struck while an updater is stopped with a full box for row 0. */

static pid_t late_updater;

static void change_row_0_too_late(void *unused)
{
    (void)unused;
    CHECK(!set_version(new_updater(table), 0, 0, 1));
}

static void prepare_a_late_update(void)
{
    prepare();
    release(writer);
    late_updater = start_until_point("box.filled", change_row_0_too_late);
}

/* Up to and including the next row in the place of row 0. */
static void write_into_the_first_place(void)
{
    rr_writer *own = new_writer(table, NULL);
    uint64_t head = (uint64_t)stat_number(table, "inserted");
    add_changing(own, head, table->boxes.places + 1 - head);
    release(own);
}

static void check_all_are_as_written(bool dead)
{
    (void)dead;
    check_versions(table, CAPACITY, 0);
}

static void let_the_late_update_go_on(bool dead)
{
    (void)dead;
    write_into_the_first_place();
    child_resume(late_updater);
    child_join(late_updater);
    check_versions(table, CAPACITY, 0);
    check_a_successor_can_change_all();
}

const struct scenario refilling_boxes = {"refilling boxes", prepare_a_late_update,
                                         write_into_the_first_place, check_all_are_as_written,
                                         let_the_late_update_go_on};

/* Readers are struck in mid-copy, and every box then goes to another row. */

static void move_every_box(bool dead)
{
    (void)dead;
    rr_updater *updater = new_updater(table);
    set_all_versions(table, updater, 1);
    set_all_versions(table, updater, 2);
    release(updater);
}

/* Nobody can have read version 1, since the victim stood still meanwhile. */
static void check_old_or_new(const batch *rows, size_t cells)
{
    for (size_t i = 0; i < cells; i++)
        CHECK(version_at(rows, i) != 1);
}

static void read_every_way(void)
{
    check_old_or_new(sample(new_sampler(table, SAMPLER(.length = 2)), 2), 4);
    check_old_or_new(read_rows(new_follower(table, NULL), 2), 2);
    batch *newest = latest_batch(table);
    OK(try_latest(table, newest, NULL));
    check_old_or_new(newest, 1);
}

static void check_the_table_goes_on(bool dead)
{
    (void)dead;
    check_a_successor_can_change_all();
}

const struct scenario reading_boxes = {"reading boxes", prepare, read_every_way, move_every_box,
                                       check_the_table_goes_on};

/* Step i has the reward {r, r}, where r is 10^i times 1 or, once it is updated, times 2. */

enum {
    STEPS = 3
};

static int64_t step_ids[STEPS];

static void prepare_rewards(void)
{
    const rr_field fields[] = {step_fields[0], {"reward", RR_FLOAT32, 1, {2}, .is_mutable = true}};
    table = new_table(fields, COUNT(fields), 8, CREATE(.episodes = true));
    float obs[STEPS + 1] = {0};
    float rewards[STEPS][2] = {{1, 1}, {10, 10}, {100, 100}};
    OK(rr_add_episode(new_writer(table, NULL), BUFS(BUF(obs), BUF(rewards)), COUNT(fields), STEPS,
                      true, WRITE(.ids = step_ids)));
}

static void check_sum(double first, double second)
{
    int sum = (int)first;
    CHECKF(first == second, "a reward is torn: the sums are %g and %g", first, second);
    for (int i = 0; i < STEPS; i++, sum /= 10)
        CHECKF(sum % 10 == 1 || sum % 10 == 2, "%g has a reward of another step", first);
}

static void sum_rewards(void)
{
    batch *step = get(new_sampler(table, SAMPLER(.n_step = STEPS, .gamma = 1)), step_ids, 1);
    check_sum(element(step, "reward", 0), element(step, "reward", 1));
    rr_episode_summary *episodes;
    double *sums;
    OK(rr_list_episodes(table, &episodes, &sums, &(size_t){0}));
    check_sum(sums[0], sums[1]);
    rr_free(episodes);
    rr_free(sums);
}

static void double_the_rewards(bool dead)
{
    (void)dead;
    float rewards[STEPS][2] = {{2, 2}, {20, 20}, {200, 200}};
    rr_updater *updater = new_updater(table);
    OK(rr_update(updater, step_ids, STEPS, BUFS({0}, BUF(rewards)), 2, NULL));
    release(updater);
}

static void sum_them_again(bool dead)
{
    (void)dead;
    sum_rewards();
}

const struct scenario summing_boxes = {"summing boxes", prepare_rewards, sum_rewards,
                                       double_the_rewards, sum_them_again};

static const char *path;

static void prepare_to_save(void)
{
    rri_small_stripes = true;
    path = checkpoint_path("checkpoint");
    table = changing_table(2 * SAVED_ROWS, CREATE(.writers = 2, .chunk_rows = 4));
    for (uint64_t seat = 0; seat < 2; seat++)
        add_changing(new_writer(table, NULL), 1000 * seat, SAVED_ROWS);
    OK(rr_save(table, path, CHECKPOINT(.io = RR_IO_PLAIN)));
}

static void save_again(void)
{
    OK(rr_save(table, path, CHECKPOINT(.io = RR_IO_PLAIN)));
}

static void check_each_saved_row(bool dead)
{
    (void)dead;
    rr_table *loaded;
    OK(rr_load(path, LOAD(.chunk_rows = 4), CHECKPOINT(.io = RR_IO_PLAIN), &loaded));
    batch *rows = held_rows(loaded);
    rr_close(loaded);
    EQ(rows->count, 2 * SAVED_ROWS);
    check_old_or_new(rows, rows->count);
}

const struct scenario saving_boxes = {"saving boxes", prepare_to_save, save_again, move_every_box,
                                      check_each_saved_row};

static rr_table *far;

static void prepare_to_pack(void)
{
    prepare();
    far = changing_table(CAPACITY, CREATE(.remote = true, .chunk_rows = 2));
}

static void carry_the_rest(void)
{
    uint64_t mark = keep_mark();
    rr_packer *packer = new_packer(table, NULL);
    carry(packer, new_unpacker(far, packer, NULL));
    release_since(mark);
}

static void check_each_arrival(bool dead)
{
    (void)dead;
    carry_the_rest();
    batch *rows = held_rows(far);
    EQ(rows->count, CAPACITY);
    check_old_or_new(rows, CAPACITY);
}

const struct scenario packing_boxes = {"packing boxes", prepare_to_pack, carry_the_rest,
                                       move_every_box, check_each_arrival};
