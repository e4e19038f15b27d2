/* Victims that create tables. */
#include "scenario.h"

static void prepare_nothing(void)
{
}

static rr_table *create_or_open(void)
{
    return row_table(8, CREATE(.name = "t", .if_exists = RR_IF_EXISTS_OPEN));
}

static void create_named(void)
{
    progress->done = rr_table_id(create_or_open());
}

static void use_the_name(bool dead)
{
    (void)dead;
    CHECK(count_entries(scratch_dir()) <= 1);
    rr_table *table = create_or_open();
    progress->begun = rr_table_id(table);
    add_rows(new_writer(table, NULL), 0, 20);
}

static void check_one_creator_won(bool dead)
{
    rr_table *table = open_table("t", NULL);
    if (!dead)
        EQ(progress->done, rr_table_id(table));
    if (progress->begun)
        check_table_holds(table, 12, 8);
    OK(rr_remove("t"));
    EQ(count_entries(scratch_dir()), 0);
}

const struct scenario creating_named = {"creating a named table", prepare_nothing, create_named,
                                        use_the_name, check_one_creator_won};

static void prepare_old_table(void)
{
    add_rows(new_writer(create_or_open(), NULL), 0, 3);
}

static void replace_table(void)
{
    row_table(4, CREATE(.name = "t", .if_exists = RR_IF_EXISTS_REPLACE));
}

static void find_old_or_new(bool dead)
{
    (void)dead;
    OK(rr_gc(NULL));
    rr_table *table = open_table("t", NULL);
    check_table_holds(table, 0, rr_table_capacity(table) == 8 ? 3 : 0);
}

static void check_replaced(bool dead)
{
    if (!dead)
        EQ(rr_table_capacity(open_table("t", NULL)), 4);
    replace_table();
    OK(rr_remove("t"));
}

const struct scenario replacing = {"replacing a table", prepare_old_table, replace_table,
                                   find_old_or_new, check_replaced};

static void create_unnamed(void)
{
    rr_table *table = row_table(8, NULL);
    EQ(rr_table_id(open_table(rr_table_name(table), NULL)), rr_table_id(table));
}

static void sweep(bool dead)
{
    size_t before = count_entries(scratch_dir());
    size_t removed = 0;
    OK(rr_gc(&removed));
    EQ(removed, dead ? before : 0);
}

static void check_the_next_create_sweeps(bool dead)
{
    (void)dead;
    row_table(8, NULL);
    EQ(count_entries(scratch_dir()), 1);
}

const struct scenario creating_unnamed = {"creating an unnamed table", prepare_nothing,
                                          create_unnamed, sweep, check_the_next_create_sweeps};
