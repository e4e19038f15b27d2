/* Victims that save and load. */
#include "scenario.h"

#include "base/testing.h"
#include "support/saved.h"

enum {
    CAPACITY = 200,
    NEW_ROWS = 150
};

static rr_table *table;
static rr_writer *writer;
static const char *path;

static void prepare(void)
{
    rri_small_stripes = true;
    path = checkpoint_path("checkpoint");
    table = row_table(CAPACITY, CREATE(.prioritized = true, .stall_timeout_ns = RR_FOREVER));
    writer = new_writer(table, NULL);
    add_rows(writer, 0, CAPACITY);
    save(table, path);
    add_rows(writer, CAPACITY, NEW_ROWS);
}

static void save_again(void)
{
    save(table, path);
}

static void check_old_or_new(bool dead)
{
    if (dead) {
        rr_table *copy = load(path, NULL);
        uint64_t first = (uint64_t)stat_number(copy, "evicted");
        CHECK(first == 0 || first == NEW_ROWS);
        check_checkpoint_holds(path, first, CAPACITY);
    } else {
        FAILS(rr_save(table, path, CHECKPOINT(.timeout_ns = 0)), RR_BUSY, "another save");
    }
    OK(try_extend(writer, CAPACITY + NEW_ROWS, 3 * CAPACITY, WRITE(.timeout_ns = 0)));
}

static void check_the_next_save_tidies_up(bool dead)
{
    (void)dead;
    rr_table *copy = load(path, NULL);
    check_table_holds(copy, (uint64_t)stat_number(copy, "evicted"), CAPACITY);
    save(table, path);
    check_checkpoint_holds(path, (uint64_t)stat_number(table, "evicted"), CAPACITY);
    check_no_leftovers(path);
}

const struct scenario saving = {"saving", prepare, save_again, check_old_or_new,
                                check_the_next_save_tidies_up};

static void load_by_name(void)
{
    load(path, LOAD(.name = "t"));
}

static void find_nothing_or_all(bool dead)
{
    (void)dead;
    rr_table *copy;
    int status = rr_open("t", NULL, &copy);
    if (status != RR_NOT_FOUND) {
        OK(status);
        check_table_holds(copy, 0, CAPACITY);
    }
    rr_close(copy);
}

static void check_the_name_is_usable(bool dead)
{
    (void)dead;
    check_table_holds(load(path, LOAD(.name = "t", .if_exists = RR_IF_EXISTS_OPEN)), 0, CAPACITY);
    OK(rr_remove("t"));
    save(table, path);
}

const struct scenario loading = {"loading", prepare, load_by_name, find_nothing_or_all,
                                 check_the_name_is_usable};
