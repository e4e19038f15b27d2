/* What a progress hook may do, as when it runs a signal handler: save, load, or fork. */
#include "disk.h"

#include <errno.h>

enum {
    CAPACITY = 300,
    NEW_ROWS = 100
};

static const char *path;
static rr_table *table;
static rr_writer *writer;
static int calls_to_pass;
static void (*action)(void);

/* The checkpoint has the first rows, and the table some more. */
static void prepare(void)
{
    rri_small_stripes = true;
    path = checkpoint_path("c");
    table = row_table(CAPACITY, CREATE(.prioritized = true));
    writer = new_writer(table, NULL);
    add_rows(writer, 0, CAPACITY);
    save(table, path);
    add_rows(writer, CAPACITY, NEW_ROWS);
}

static bool act_if_due(void *unused, uint64_t done, uint64_t total)
{
    (void)unused, (void)done, (void)total;
    if (calls_to_pass-- == 0)
        action();
    return false;
}

#define ACTING(...) CHECKPOINT(.progress = act_if_due, __VA_ARGS__)

/* Runs `call` afresh for each time that it calls its hook, which then does `what`. */
static void at_each_moment(void (*what)(void), void (*call)(void))
{
    action = what;
    int pass = 0;
    do {
        check_context("after %d calls of the hook", pass);
        uint64_t mark = keep_mark();
        prepare();
        calls_to_pass = pass++;
        call();
        check_no_leftovers(path);
        release_since(mark);
    } while (calls_to_pass < 0);
    CHECK(pass > 4);
}

static rr_checkpoint_result inner_result;

static void add_and_save(void)
{
    add_rows(writer, CAPACITY + NEW_ROWS, 1);
    inner_result = save(table, text("%s/.", path));
    /* A signal handler may now end the process. */
    check_checkpoint_holds(path, NEW_ROWS + 1, CAPACITY);
    check_no_leftovers(path);
}

static void save_and_be_superseded(void)
{
    rr_checkpoint_result result = {.size = sizeof result};
    OK(rr_save(table, path, ACTING(.result = &result)));
    bool acted = calls_to_pass < 0;
    EQ(result.saved_at == inner_result.saved_at, acted);
    EQ(result.rows, CAPACITY);
    EQ(stat_number(table, "checkpoint.saves"), 2);
    check_checkpoint_holds(path, NEW_ROWS + acted, CAPACITY);
}

TEST(nesting, a_save_inside_a_save_writes_the_one_checkpoint)
{
    at_each_moment(add_and_save, save_and_be_superseded);
}

TEST(nesting, a_save_inside_a_full_save_is_full)
{
    prepare();
    action = add_and_save;
    OK(rr_save(table, path, ACTING(.full = true)));
    EQ(inner_result.transferred, inner_result.bytes);
}

static bool give_up(void *unused, uint64_t done, uint64_t total)
{
    (void)unused;
    return done == total;
}

static void call_without_saving(void)
{
    FAILS(rr_save(table, path, CHECKPOINT(.progress = give_up)), RR_INTERRUPTED, path);
    FAILS(rr_save(row_table(8, NULL), path, CHECKPOINT()), RR_BUSY, path, "another table");
    check_checkpoint_holds(path, 0, CAPACITY);
}

static void save_to_the_end(void)
{
    OK(rr_save(table, path, ACTING()));
    check_checkpoint_holds(path, NEW_ROWS, CAPACITY);
}

TEST(nesting, a_save_carries_on_after_calls_that_changed_nothing)
{
    at_each_moment(call_without_saving, save_to_the_end);
}

static void save_with_a_doubtful_rename(void)
{
    disk.rename_error = EIO;
    FAILS(rr_save(table, path, CHECKPOINT()), RR_SYSTEM, "cannot replace");
    disk.rename_error = 0;
}

TEST(nesting, a_save_ends_if_one_inside_it_may_have_renamed)
{
    prepare();
    action = save_with_a_doubtful_rename;
    FAILS(rr_save(table, path, ACTING()), RR_BUSY, path, "save again");
    check_checkpoint_holds(path, NEW_ROWS, CAPACITY);
}

static void save_here_and_elsewhere(void)
{
    FAILS(rr_save(table, path, CHECKPOINT()), RR_BUSY, path, "a load or a check");
    check_checkpoint_holds(path, 0, CAPACITY);
    save(table, checkpoint_path("elsewhere"));
}

TEST(nesting, a_save_inside_a_load_does_not_wait_for_itself)
{
    prepare();
    action = save_here_and_elsewhere;
    rr_table *copy;
    OK(rr_load(path, NULL, ACTING(), &copy));
    CHECK(calls_to_pass < 0);
    check_table_holds(copy, 0, CAPACITY);
    rr_close(copy);
}

static bool in_child;

/* The child runs first, so that whatever it breaks shows in the parent's call. */
static void fork_and_return(void)
{
    pid_t child = fork();
    in_child = child == 0;
    if (!in_child)
        child_join(child);
}

static void check_only_the_parent_finishes(int status)
{
    if (in_child)
        _exit(status != RR_CLOSED || !strstr(rr_last_error(), "fork"));
    OK(status);
}

static void save_and_fork(void)
{
    check_only_the_parent_finishes(rr_save(table, path, ACTING()));
    check_checkpoint_holds(path, NEW_ROWS, CAPACITY);
}

static void load_and_fork(void)
{
    rr_table *copy;
    check_only_the_parent_finishes(rr_load(path, NULL, ACTING(), &copy));
    check_table_holds(copy, 0, CAPACITY);
    rr_close(copy);
}

TEST(nesting, a_forked_child_leaves_the_call_to_its_parent)
{
    at_each_moment(fork_and_return, save_and_fork);
    at_each_moment(fork_and_return, load_and_fork);
}
