/* Tables that have a `file`. These lie in a tmpfs; tests/guest/disks.c has real disks. */
#include "support/harness.h"
#include "support/saved.h"
#include "support/warnings.h"

#include <fcntl.h>
#include <sys/resource.h>

static const char *path_of(const char *name)
{
    return text("%s/%s", scratch_dir(), name);
}

static void copy_file(const char *from, const char *to)
{
    rr_buf bytes = read_file(from);
    write_file(to, bytes.data, bytes.size);
}

TEST(disks, file_is_found_by_any_path_and_is_not_listed)
{
    const char *file = path_of("rows");
    rr_table *table = row_table(100, CREATE(.file = path_of("./rows")));
    SAME_TEXT(rr_table_name(table), file);
    SAME_TEXT(rr_table_opts(table)->file, file);
    CHECK(rr_table_opts(table)->name == NULL);
    add_rows(new_writer(table, NULL), 0, 250);
    check_table_holds(open_table(NULL, OPEN(.file = file)), 150, 100);
    char **names;
    OK(rr_list(&names));
    CHECK(names[0] == NULL);
    rr_free(names);
    OK(rr_remove_file(file));
    CHECK(rr_removed(table));
    FAILS(rr_remove_file(file), RR_NOT_FOUND, "no table at");
}

TEST(disks, options_of_shared_memory_are_refused)
{
    const char *file = path_of("rows");
    rr_table *table;
    FAILS(rr_create(row_fields, ROW_FIELDS, 8, CREATE(.file = file, .stall_timeout_ns = 1), &table),
          RR_INVALID, "`stall_timeout`", "`file`");
    FAILS(rr_create(row_fields, ROW_FIELDS, 8, CREATE(.file = path_of("")), &table), RR_INVALID,
          "path of a file");
    FAILS(rr_open("name", OPEN(.file = file), &table), RR_INVALID, "`name`");
    FAILS(rr_open("name", OPEN(.recover = true), &table), RR_INVALID, "needs its `file`");
    EQ(count_entries(scratch_dir()), 0);

    const char *saved = checkpoint_path("saved");
    save(row_table(8, CREATE(.stall_timeout_ns = RR_SECOND)), saved);
    FAILS(try_load(saved, LOAD(.file = file, .stall_timeout_ns = 1)), RR_INVALID, "stall_timeout");
    EQ(rr_table_opts(load(saved, LOAD(.file = file)))->stall_timeout_ns, 0);
}

TEST(disks, each_open_seat_has_a_mark)
{
    const rr_field field = {.name = "x", .dtype = RR_INT64, .is_mutable = true};
    rr_table *table = new_table(&field, 1, 8, CREATE(.file = path_of("rows"), .writers = 2));
    rr_writer *writers[] = {new_writer(table, NULL), new_writer(table, NULL)};
    rr_updater *updater;
    OK(rr_updater_open(table, NULL, &updater));
    EQ(stat_number(open_table(NULL, OPEN(.file = path_of("rows"))), "disk.unsynced"), 3);
    rr_updater_close(updater);
    for (size_t i = 0; i < 2; i++) {
        EQ(stat_number(table, "disk.unsynced"), 2 - i);
        release(writers[i]);
    }
    EQ(stat_number(table, "disk.unsynced"), 0);
}

TEST(disks, copy_that_was_made_under_a_writer_is_corrupt)
{
    const char *copy = path_of("copy");
    rr_writer *writer = new_writer(row_table(100, CREATE(.file = path_of("rows"))), NULL);
    add_rows(writer, 0, 30);
    copy_file(path_of("rows"), copy);
    rr_table *table;
    FAILS(rr_open(NULL, OPEN(.file = copy), &table), RR_CORRUPT, "copied", "`recover`");

    struct warnings *warnings = catch_warnings();
    warnings->refuses = true;
    EQ(rr_open(NULL, OPEN(.file = copy, .recover = true), &table), RR_INTERRUPTED);
    EQ(rr_open(NULL, OPEN(.file = copy), &table), RR_CORRUPT);
    warnings->refuses = false;
    release(open_table(NULL, OPEN(.file = copy, .recover = true)));
    EQ(warnings->kind, RR_WARN_RECOVERED);
    check_table_holds(open_table(NULL, OPEN(.file = copy)), 0, 30);

    release(writer);
    copy_file(path_of("rows"), path_of("later"));
    check_table_holds(open_table(NULL, OPEN(.file = path_of("later"))), 0, 30);
}

TEST(disks, table_with_a_torn_structure_is_not_recovered)
{
    rr_table *table = episode_table(1000, CREATE(.file = path_of("rows")));
    play(new_writer(table, NULL), 0, 900, TERMINATED);
    /* The head has reached the disk, and a page of its rows has not. */
    rr_buf bytes = read_file(path_of("rows"));
    memset((char *)bytes.data + bytes.size - 65536 + 4096, 0, 4096);
    write_file(path_of("torn"), bytes.data, bytes.size);
    FAILS(rr_open(NULL, OPEN(.file = path_of("torn"), .recover = true), &table), RR_CORRUPT,
          "cannot be recovered");
}

static void write_under_a_file_size_limit(void *table)
{
    struct rlimit usual;
    EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
    EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max}), 0);
    add_rows(new_writer(table, NULL), 0, 3000);
    /* A build that measures coverage writes large files as it exits. */
    EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
}

TEST(disks, writer_with_a_low_file_size_limit_is_not_killed)
{
    rr_table *table = row_table(1000, CREATE(.file = path_of("rows"), .chunk_rows = 128));
    child_join(child_start(write_under_a_file_size_limit, table));
    check_table_holds(table, 2000, 1000);
}

TEST(disks, steps_are_located_as_in_shared_memory)
{
    rr_table *tables[] = {episode_table(3000, NULL),
                          episode_table(3000, CREATE(.file = path_of("rows")))};
    rr_location *found[2];
    size_t count;
    for (size_t i = 0; i < 2; i++) {
        rr_writer *writer = new_writer(tables[i], NULL);
        const int lengths[] = {900, 1, 63, 64, 65, 1024, 1025, 300};
        for (size_t j = 0; j < COUNT(lengths); j++)
            play(writer, 0, lengths[j], j + 1 < COUNT(lengths) ? TERMINATED : GOES_ON);
        int64_t *ids = held_ids(tables[i], &count);
        ids[5] = -1;
        found[i] = new_zeroed(count, sizeof **found);
        OK(rr_locate(tables[i], ids, count, found[i]));
    }
    for (size_t i = 0; i < count; i++) {
        const rr_location *a = &found[0][i], *b = &found[1][i];
        CHECK(a->found == (i != 5) && a->found == b->found && a->ended == b->ended &&
              a->step == b->step && a->before == b->before && a->after == b->after);
    }
}

TEST(disks, file_that_is_called_unnamed_goes_with_its_last_user)
{
    const char *file = path_of("replayring.unnamed-scratch");
    rr_table *table = row_table(8, CREATE(.file = file));
    rr_table *again = open_table(NULL, OPEN(.file = file));
    release(table);
    release(row_table(8, CREATE(.file = path_of("unnamed-but-kept"))));
    EQ(count_entries(scratch_dir()), 2);
    release(again);
    SAME_TEXT(scratch_only_file(), path_of("unnamed-but-kept"));
}
