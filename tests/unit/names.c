/* Finding tables by name, and how long tables and handles last. */
#include "support/harness.h"

#include <fcntl.h>
#include <sys/stat.h>

static int try_open(const char *name, const rr_open_opts *opts)
{
    rr_table *table = NULL;
    int status = rr_open(name, opts, &table);
    rr_close(table);
    return status;
}

static const char *path_of(const char *name)
{
    return text("%s/replayring.%s", scratch_dir(), name);
}

TEST(names, bad_names_are_refused_by_every_call)
{
    const char *bad[] = {"", "a/b", "../up", "line\nbreak", "\x1b[2J", "\x7f", "\xff", "\xc3"};
    rr_table *table = NULL;
    for (size_t i = 0; i < COUNT(bad); i++) {
        check_context("name %zu", i);
        FAILS(rr_create(row_fields, 2, 8, CREATE(.name = bad[i]), &table), RR_INVALID, "name");
        FAILS(try_open(bad[i], NULL), RR_INVALID, "name");
        FAILS(rr_remove(bad[i]), RR_INVALID, "name");
    }
    FAILS(try_open(NULL, NULL), RR_INVALID, "name");
    FAILS(rr_create(row_fields, 2, 8, CREATE(.name = "unnamed-0123456789abcdef"), &table),
          RR_INVALID, "unnamed-");
    EQ(count_entries(scratch_dir()), 0);
}

TEST(names, odd_names_stay_text_and_are_listed_in_order)
{
    const char *odd[] = {" ", "%s%n", "-rf", ".", "..", "a\"b\\c", "表 é"};
    for (size_t i = COUNT(odd); i-- > 0;) {
        release(row_table(8, CREATE(.name = odd[i])));
        SAME_TEXT(stat_text(open_table(odd[i], NULL), "name"), odd[i]);
    }
    write_file(text("%s/bystander", scratch_dir()), "x", 1);
    char **names = NULL;
    OK(rr_list(&names));
    keep(names, rr_free);
    for (size_t i = 0; i < COUNT(odd); i++)
        SAME_TEXT(names[i], odd[i]);
    CHECK(names[COUNT(odd)] == NULL);
}

TEST(names, a_named_table_keeps_its_rows_until_it_is_removed)
{
    uint64_t mark = keep_mark();
    add_rows(new_writer(row_table(8, CREATE(.name = "kept")), NULL), 0, 5);
    release_since(mark);
    size_t removed = 9;
    OK(rr_gc(&removed));
    EQ(removed, 0);

    rr_table *table = open_table("kept", NULL);
    OK(rr_remove("kept"));
    FAILS(rr_remove("kept"), RR_NOT_FOUND, "kept");
    FAILS(try_open("kept", NULL), RR_NOT_FOUND, "kept");
    EQ(stat_number(table, "removed"), true);
    add_rows(new_writer(table, NULL), 5, 2);
    check_table_holds(table, 0, 7);
}

TEST(names, an_unnamed_table_goes_with_its_last_user)
{
    rr_table *first = row_table(8, NULL);
    const char *name = text("%s", rr_table_name(first));
    CHECK(strncmp(name, "unnamed-", 8) == 0 && strlen(name) == 24);
    rr_table *second = open_table(name, NULL);
    rr_table *monitor = open_table(name, OPEN(.monitor = true));
    rr_writer *writer = new_writer(second, NULL);
    release(first);
    release(second);
    OK(rr_gc(NULL));
    EQ(count_entries(scratch_dir()), 1);
    add_rows(writer, 0, 3);
    release(writer);
    EQ(count_entries(scratch_dir()), 0);
    EQ(rr_size(monitor), 3);
}

TEST(names, a_name_in_use_is_refused_or_opened_if_it_matches)
{
    rr_table *table = row_table(8, CREATE(.name = "same"));
    rr_table *other = NULL;
    FAILS(rr_create(row_fields, 2, 8, CREATE(.name = "same"), &other), RR_EXISTS, "same");
#define AGAIN(...) CREATE(.name = "same", .if_exists = RR_IF_EXISTS_OPEN, __VA_ARGS__)
    EQ(rr_table_id(row_table(8, AGAIN())), rr_table_id(table));
    FAILS(rr_create(row_fields, 2, 9, AGAIN(), &other), RR_EXISTS, "same", "capacity");
    FAILS(rr_create(row_fields, 1, 8, AGAIN(), &other), RR_EXISTS, "same", "field");
    FAILS(rr_create(row_fields, 2, 8, AGAIN(.writers = 2), &other), RR_EXISTS, "same");
    FAILS(rr_create(row_fields, 2, 8, AGAIN(.prioritized = true), &other), RR_EXISTS, "same");
    rr_field changed[] = {row_fields[0], row_fields[1]};
    changed[1].dtype = RR_INT64;
    FAILS(rr_create(changed, 2, 8, AGAIN(), &other), RR_EXISTS, "same");
    EQ(count_entries(scratch_dir()), 1);
}

TEST(names, handles_on_a_replaced_table_stay_on_it)
{
    rr_table *old = row_table(8, CREATE(.name = "swap", .if_exists = RR_IF_EXISTS_REPLACE));
    rr_table *fresh = row_table(4, CREATE(.name = "swap", .if_exists = RR_IF_EXISTS_REPLACE));
    add_rows(new_writer(old, NULL), 0, 6);
    check_table_holds(old, 0, 6);
    EQ(rr_size(open_table("swap", OPEN(.table_id = rr_table_id(fresh)))), 0);
    FAILS(try_open("swap", OPEN(.table_id = rr_table_id(old))), RR_NOT_FOUND, "swap");
    EQ(count_entries(scratch_dir()), 1);
}

static bool create_while_waiting(void *made, const char *reason, int64_t waited_ns)
{
    (void)reason, (void)waited_ns;
    if (!*(rr_table **)made)
        *(rr_table **)made = row_table(8, CREATE(.name = "late"));
    return false;
}

TEST(names, open_waits_for_the_table_to_appear)
{
    FAILS(try_open("late", OPEN(.timeout_ns = MILLISECOND)), RR_NOT_FOUND, "late");
    rr_table *made = NULL;
    rr_set_wait_hook(create_while_waiting, &made);
    rr_table *found = open_table("late", OPEN(.timeout_ns = PATIENCE));
    EQ(rr_table_id(found), rr_table_id(made));
}

TEST(names, what_is_no_table_is_corrupt_and_is_left_alone)
{
    release(row_table(8, CREATE(.name = "real")));
    write_file(path_of("empty"), "", 0);
    write_file(path_of("short"), "hello", 5);
    write_file(path_of("zeros"), new_zeroed(1 << 16, 1), 1 << 16);
    EQ(mkdir(path_of("folder"), 0700), 0);
    EQ(mkfifo(path_of("pipe"), 0600), 0);
    EQ(symlink(path_of("real"), path_of("link")), 0);
    const char *names[] = {"empty", "short", "zeros", "folder", "pipe", "link"};
    for (size_t i = 0; i < COUNT(names); i++) {
        FAILS(try_open(names[i], NULL), RR_CORRUPT, names[i]);
        FAILS(try_open(names[i], OPEN(.monitor = true)), RR_CORRUPT, names[i]);
    }
    OK(rr_gc(NULL));
    EQ(count_entries(scratch_dir()), COUNT(names) + 1);
    row_table(8, CREATE(.name = "zeros", .if_exists = RR_IF_EXISTS_REPLACE));
}

TEST(names, a_damaged_or_shortened_table_is_corrupt)
{
    release(row_table(1000, CREATE(.name = "hurt")));
    int fd = open(scratch_only_file(), O_RDWR | O_CLOEXEC);
    for (off_t at = 0; at < 64; at++) {
        check_context("byte %d", (int)at);
        uint8_t byte = 0;
        EQ(pread(fd, &byte, 1, at), 1);
        EQ(pwrite(fd, &(uint8_t){byte ^ 0x10}, 1, at), 1);
        FAILS(try_open("hurt", NULL), RR_CORRUPT, "hurt");
        EQ(pwrite(fd, &byte, 1, at), 1);
    }
    OK(try_open("hurt", NULL));
    EQ(ftruncate(fd, lseek(fd, 0, SEEK_END) - 4096), 0);
    FAILS(try_open("hurt", NULL), RR_CORRUPT, "hurt");
    close(fd);
}

TEST(names, handles_close_in_any_order)
{
    for (size_t last = 0; last < 5; last++) {
        rr_table *table = row_table(8, CREATE(.leases = 1));
        rr_writer *writer = new_writer(table, NULL);
        rr_follower *follower = new_follower(table, NULL);
        add_rows(writer, 0, 1);
        void *handles[] = {table, writer, follower, new_sampler(table, NULL),
                           new_lease(follower, 1)};
        for (size_t i = 1; i <= COUNT(handles); i++) {
            EQ(count_entries(scratch_dir()), 1);
            release(handles[(last + i) % COUNT(handles)]);
        }
        EQ(count_entries(scratch_dir()), 0);
    }
}

TEST(names, a_retained_handle_outlives_the_first)
{
    rr_table *first = row_table(8, NULL);
    rr_table *second = rr_retain(first);
    release(first);
    check_table_holds(second, 0, 0);
    rr_close(second);
    EQ(count_entries(scratch_dir()), 0);
}

TEST(names, a_monitor_describes_and_can_change_nothing)
{
    rr_table *table = row_table(8, CREATE(.name = "seen", .prioritized = true,
                                          .consumers = NAMES("c"), .consumer_count = 1));
    int64_t id = add_rows(new_writer(table, NULL), 0, 3);
    rr_table *monitor = open_table("seen", OPEN(.monitor = true));
    EQ(stat_number(monitor, "size"), 3);
    EQ(stat_number(monitor, "readers"), 0);

    FAILS(rr_writer_open(monitor, NULL, &(rr_writer *){NULL}), RR_INVALID, "monitor");
    FAILS(rr_sampler_open(monitor, NULL, &(rr_sampler *){NULL}), RR_INVALID, "monitor");
    FAILS(rr_follower_open(monitor, FOLLOWER(.consumer = "c"), &(rr_follower *){NULL}), RR_INVALID,
          "monitor");
    FAILS(rr_lease_rows(new_follower(monitor, NULL), 1, 0, &(rr_lease *){NULL}), RR_INVALID,
          "monitor");
    FAILS(rr_update_priorities(monitor, &id, &(double){1}, 1, NULL), RR_INVALID, "monitor");
    FAILS(rr_drop_consumer(monitor, "c"), RR_INVALID, "monitor");
    FAILS(rr_shutdown(monitor), RR_INVALID, "monitor");
    CHECK(!rr_is_shut_down(monitor));
}
