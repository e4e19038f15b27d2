/* No save leaves a worse checkpoint than it found. */
#include "disk.h"

#include "format/checkpoint.h"
#include "support/varying.h"
#include "table/table.h"

enum {
    ROWS = 200
};

static const char *path;

static rr_table *named_table(uint64_t first, uint64_t count)
{
    rri_small_stripes = true;
    rr_table *table = row_table(ROWS, CREATE(.name = "t", .if_exists = RR_IF_EXISTS_REPLACE));
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, first, count);
    release(writer);
    return table;
}

TEST(replacing, a_table_that_lost_its_name_leaves_its_successors_checkpoint_alone)
{
    path = checkpoint_path("c");
    rr_table *old = named_table(0, 10);
    save(old, path);
    rr_table *successor = named_table(100, 90);
    save(old, path);
    save(successor, path);
    FAILS(rr_save(old, path, CHECKPOINT()), RR_EXISTS, "replaced", path, "another directory");
    named_table(0, 1);
    FAILS(rr_save(old, path, CHECKPOINT(.full = true)), RR_EXISTS, "replaced");
    OK(rr_remove("t"));
    FAILS(rr_save(old, path, CHECKPOINT()), RR_EXISTS, "removed");
    check_checkpoint_holds(path, 100, 90);
    check_no_leftovers(path);
    EQ(save(old, checkpoint_path("elsewhere")).rows, 10);
}

TEST(replacing, a_table_that_lost_its_name_may_replace_a_checkpoint_that_is_no_successors)
{
    path = checkpoint_path("c");
    save(named_table(0, 10), path);
    rr_table *resumed = load(path, LOAD(.name = "t", .if_exists = RR_IF_EXISTS_REPLACE));
    add_rows(new_writer(resumed, NULL), 10, 5);
    rr_table *nameless = named_table(500, 3);
    save(resumed, path);
    check_checkpoint_holds(path, 0, 15);
    OK(rr_remove("t"));
    save(nameless, path);
    check_checkpoint_holds(path, 500, 3);
}

enum harm {
    ZERO_ALL,
    ZERO_HEADER,
    ZERO_ALL_BUT_HEADER,
    ZERO_HEADS,
    SPOIL_ROWS,
    OVERWRITE,
    TRUNCATE,
    HARMS,
};

static rr_table *victim;
static enum harm harm;
static int points_to_pass;

static void fill(struct rri_extent extent, int byte)
{
    char *bytes = memset(new_zeroed(extent.bytes, 1), byte, extent.bytes);
    EQ(pwrite(victim->shared.fd, bytes, extent.bytes, (off_t)extent.offset), extent.bytes);
}

static void do_harm(void)
{
    const struct rri_extent *sections = victim->config.layout.sections;
    uint64_t bytes = victim->config.layout.bytes;
    uint64_t after_header = sections[RRI_CONTROL].offset;
    const struct rri_extent zeroed[] = {
        [ZERO_ALL] = {0, bytes},
        [ZERO_HEADER] = {0, 64},
        [ZERO_ALL_BUT_HEADER] = {after_header, bytes - after_header},
        [ZERO_HEADS] = sections[RRI_HEADS],
    };
    if (harm < COUNT(zeroed))
        fill(zeroed[harm], 0);
    else if (harm == SPOIL_ROWS)
        fill(sections[RRI_ROWS], 0xff);
    else if (harm == OVERWRITE)
        EQ(pwrite(victim->shared.fd, row_table(ROWS, NULL)->words.at, after_header, 0),
           after_header);
    else
        EQ(ftruncate(victim->shared.fd, 0), 0);
}

static void harm_if_due(const char *point)
{
    if (strcmp(point, "save.copying") == 0 && points_to_pass-- == 0)
        do_harm();
}

TEST(replacing, a_damaged_table_is_not_saved_over_a_good_checkpoint)
{
    for (harm = 0; harm < HARMS; harm++) {
        /* A file that shrinks under the copy gives SIGBUS, which is as safe as a kill. */
        for (int pass = -1; pass < (harm == TRUNCATE ? 0 : 3); pass++) {
            check_context("harm %d, after %d points", harm, pass);
            uint64_t mark = keep_mark();
            path = checkpoint_path("c");
            victim = named_table(0, 50);
            save(victim, path);
            rr_writer *writer = new_writer(victim, NULL);
            add_rows(writer, 50, 100);
            release(writer);
            if (pass < 0)
                do_harm();
            points_to_pass = pass;
            rri_crash_hook = harm_if_due;
            FAILS(rr_save(victim, path, CHECKPOINT()), RR_CORRUPT, "\"t\" is damaged", path);
            rri_crash_hook = NULL;
            check_checkpoint_holds(path, 0, 50);
            check_no_leftovers(path);
            release_since(mark);
        }
    }
}

static rr_table *copy_file(const rr_table *table, const char *name)
{
    rr_buf contents = read_file(table->path);
    write_file(text("%s/replayring.%s", scratch_dir(), name), contents.data, contents.size);
    return open_table(name, NULL);
}

static batch *all_rows(rr_table *table)
{
    uint64_t held = rr_size(table);
    rr_follower *follower = new_follower(table, NULL);
    batch *rows = with_room(follower_batch(follower, held + 1), 256 * (held + 1));
    OK(try_read(follower, rows, 0));
    check_varying(rows);
    return rows;
}

static void check_saved_as_it_is(rr_table *table)
{
    uint64_t mark = keep_mark();
    batch *held = all_rows(table);
    batch *loaded = all_rows(load(path, NULL));
    EQ(loaded->count, held->count);
    for (size_t i = 0; i < held->count; i++)
        EQ(serial_at(loaded, i), serial_at(held, i));
    check_no_leftovers(path);
    release_since(mark);
}

/* Few kinds of rows, so that two copies often differ in the middle and agree at the end. */
TEST(replacing, copies_of_a_file_that_take_other_rows_never_mix)
{
    uint64_t state = chance_seed("copies");
    rri_small_stripes = true;
    for (uint64_t round = 0; round < scaled(6); round++) {
        uint64_t mark = keep_mark();
        path = checkpoint_path("c");
        rr_table *tables[2] = {new_table(varying_fields, VARYING_FIELDS, 30,
                                         CREATE(.name = "t", .if_exists = RR_IF_EXISTS_REPLACE,
                                                .memory = 32 * 1024, .block_bytes = 1024))};
        save(tables[0], path);
        tables[1] = copy_file(tables[0], "copy");
        rr_writer *writers[] = {new_writer(tables[0], NULL), new_writer(tables[1], NULL)};
        for (int step = 0; step < 15; step++) {
            for (uint64_t rows = chance_below(&state, 5); rows > 0; rows--) {
                OK(try_add_varying(writers[0], 7, NULL));
                OK(try_add_varying(writers[1], chance_below(&state, 6) ? 7 : 8, NULL));
            }
            rr_table *table = tables[chance_below(&state, 2)];
            bool as_monitor = chance_below(&state, 3) == 0;
            save(as_monitor ? open_table(table->name, OPEN(.monitor = true)) : table, path);
            check_saved_as_it_is(table);
        }
        release_since(mark);
    }
}

TEST(replacing, a_file_that_was_put_back_from_a_backup_does_not_mix_with_its_later_self)
{
    path = checkpoint_path("c");
    rr_table *table = named_table(0, 10);
    save(table, path);
    rr_buf backup = read_file(table->path);
    for (int life = 0; life < 2; life++) {
        write_file(table->path, backup.data, backup.size);
        rr_writer *writer = new_writer(table, NULL);
        add_rows(writer, life ? 10 : 900, 5);
        release(writer);
        save(table, path);
    }
    check_checkpoint_holds(path, 0, 15);
}

static int segments_read;

static int count_reads(enum disk_call call, int fd)
{
    char magic[RRI_MAGIC_BYTES] = "";
    if (call == DISK_READ && pread(fd, magic, sizeof magic, 0) > 0)
        segments_read += memcmp(magic, RRI_SEGMENT_MAGIC, sizeof magic) == 0;
    return 0;
}

TEST(replacing, only_a_save_that_cannot_know_its_checkpoint_reads_it)
{
    const char *paths[] = {checkpoint_path("even"), checkpoint_path("odd")};
    rr_table *table = named_table(0, ROWS);
    const rr_checkpoint_opts *opts = CHECKPOINT(.direct = false);
    disk.before = count_reads;
    for (int i = 0; i < 6; i++)
        OK(rr_save(table, paths[i % 2], opts));
    EQ(segments_read, 0);

    rr_table *monitor = open_table("t", OPEN(.monitor = true));
    OK(rr_save(monitor, paths[0], opts));
    rr_checkpoint_result result = {.size = sizeof result};
    OK(rr_save(monitor, paths[0], CHECKPOINT(.direct = false, .result = &result)));
    disk.before = NULL;
    CHECK(segments_read > 0 && result.transferred < 4096);
    check_checkpoint_holds(paths[0], 0, ROWS);
}

/* Two seats, of which one gets a burst of rows at some of the times that a save has fixed heads. */
static rr_writer *seats[2];
static int bursting_seat, bursts_left;
static uint64_t burst;

static void burst_if_due(const char *point)
{
    if (strcmp(point, "save.fixed") == 0 && bursts_left-- > 0)
        add_rows(seats[bursting_seat], 0, burst);
}

static rr_table *two_full_seats(uint64_t first, uint64_t second)
{
    rri_small_stripes = true;
    path = checkpoint_path("c");
    rr_table *table = row_table(
        0, CREATE(.writers = 2, .capacities = (uint64_t[]){first, second}, .chunk_rows = 2));
    for (uint32_t i = 0; i < 2; i++) {
        seats[i] = new_writer(table, WRITER(.index = (int)i));
        add_rows(seats[i], 0, i ? second : first);
    }
    rri_crash_hook = burst_if_due;
    return table;
}

TEST(replacing, after_a_pause_no_ring_is_left_with_under_half_its_rows)
{
    uint64_t state = chance_seed("pause");
    for (uint64_t round = 0; round < scaled(30); round++) {
        uint64_t mark = keep_mark();
        uint64_t sizes[] = {300, chance_below(&state, 2) ? 300 : 2 + chance_below(&state, 20)};
        bursts_left = 0;
        rr_table *table = two_full_seats(sizes[0], sizes[1]);
        save(table, path);
        bursting_seat = (int)chance_below(&state, 2);
        uint64_t size = sizes[bursting_seat];
        burst = chance_below(&state, 2 * size);
        bursts_left = 1;
        check_context("%zu rows into %zu", (size_t)burst, (size_t)size);
        rr_checkpoint_result result = {.size = sizeof result};
        OK(rr_save(table, path, CHECKPOINT(.full = true, .result = &result)));
        EQ(result.missed, 2 * burst > size ? 0 : burst);
        EQ(rr_size(load(path, NULL)), sizes[0] + sizes[1] - result.missed);
        check_no_leftovers(path);
        release_since(mark);
    }
}

TEST(replacing, a_large_ring_that_is_always_lapped_does_not_give_way_to_a_small_one)
{
    rr_table *table = two_full_seats(300, 40);
    burst = 300;
    bursts_left = 3;
    EQ(save(table, path).rows, 340);
    bursts_left = INT32_MAX;
    add_rows(seats[0], 0, 1);
    FAILS(rr_save(table, path, CHECKPOINT()), RR_BUSY, "overtook", path);
    EQ(rr_size(load(path, NULL)), 340);
    check_no_leftovers(path);
    /* Where there is nothing to lose, a few rows are better than none. */
    EQ(save(table, checkpoint_path("empty")).rows, 40);
}

TEST(replacing, a_small_ring_that_is_always_lapped_does_not_stop_the_saves)
{
    rr_table *table = two_full_seats(300, 10);
    save(table, path);
    bursting_seat = 1;
    burst = 10;
    bursts_left = 100;
    add_rows(seats[1], 0, 1);
    EQ(save(table, path).rows, 300);
    EQ(save(table, path).rows, 300);
    EQ(bursts_left, 97);
}
