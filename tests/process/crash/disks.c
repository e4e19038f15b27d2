/* Victims that write, open and replace a table that has a file. */
#include "scenario.h"

enum {
    CAPACITY = 4
};

static rr_table *table;
static rr_writer *successor;

static const char *file(void)
{
    return text("%s/rows", scratch_dir());
}

static void prepare_table(void)
{
    table = row_table(CAPACITY, CREATE(.file = file(), .chunk_rows = 2));
    successor = NULL;
}

static void open_file(void)
{
    open_table(NULL, OPEN(.file = file()));
}

static uint64_t marks(void)
{
    return (uint64_t)stat_number(table, "disk.unsynced");
}

static void write_and_close(void)
{
    rr_writer *writer = new_writer(table, NULL);
    progress->begun = 1;
    for (uint64_t serial = 0; serial < 6; serial++) {
        add_rows(writer, serial, 1);
        progress->done = serial + 1;
    }
    progress->begun = 0;
    release(writer);
}

/* An opener clears the mark of a dead writer, and never that of a stopped one. */
static void open_beside_the_writer(bool dead)
{
    uint64_t before = marks();
    CHECK(before == 1 || !progress->begun);
    open_file();
    EQ(marks(), dead ? 0 : before);
}

static void check_rows_are_synced(bool dead)
{
    EQ(marks(), 0);
    rr_counters counters = {.size = sizeof counters};
    OK(rr_count(table, &counters));
    CHECK(counters.inserted >= progress->done && counters.inserted <= progress->done + dead);
    check_table_holds(table, counters.evicted, counters.held);
    OK(rr_remove_file(file()));
}

const struct scenario writing_a_file = {"writing a file", prepare_table, write_and_close,
                                        open_beside_the_writer, check_rows_are_synced};

static void take_the_seat(void *unused)
{
    (void)unused;
    new_writer(table, NULL);
}

static void prepare_a_dead_writer(void)
{
    prepare_table();
    child_kill(start_until_point("mark.set", take_the_seat));
    EQ(marks(), 1);
}

static void succeed_the_dead(bool dead)
{
    (void)dead;
    successor = new_writer(table, NULL);
    add_rows(successor, 0, 3);
}

/* The opener's sync came before those rows, so it must not clear their mark. */
static void check_the_successor_keeps_its_mark(bool dead)
{
    (void)dead;
    EQ(marks(), successor != NULL);
    if (successor)
        release(successor);
    EQ(marks(), 0);
    OK(rr_remove_file(file()));
}

const struct scenario syncing_for_the_dead = {"syncing for a dead writer", prepare_a_dead_writer,
                                              open_file, succeed_the_dead,
                                              check_the_successor_keeps_its_mark};

static void prepare_old_file(void)
{
    prepare_table();
    add_rows(new_writer(table, NULL), 0, 3);
}

static void replace_file(void)
{
    row_table(8, CREATE(.file = file(), .if_exists = RR_IF_EXISTS_REPLACE));
}

static void find_old_or_new(bool dead)
{
    (void)dead;
    rr_table *found = open_table(NULL, OPEN(.file = file()));
    check_table_holds(found, 0, rr_table_capacity(found) == CAPACITY ? 3 : 0);
}

static void check_the_next_creation_sweeps(bool dead)
{
    (void)dead;
    replace_file();
    EQ(count_entries(scratch_dir()), 1);
    OK(rr_remove_file(file()));
}

const struct scenario replacing_a_file = {"replacing a file", prepare_old_file, replace_file,
                                          find_old_or_new, check_the_next_creation_sweeps};
