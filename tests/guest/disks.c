/* Tables on a real disk: across reboots and power cuts, when it fills, and under a memory limit. */
#include "init.h"
#include "support/child.h"
#include "support/rows.h"
#include "support/saved.h"
#include "support/scratch.h"
#include "support/warnings.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define ROWS 20000
#define TABLE GUEST_DISK "/table"
#define SAVED GUEST_DISK "/checkpoint"

static rr_table *open_file(const char *file)
{
    return open_table(NULL, OPEN(.file = file));
}

static void write_rows(rr_table *table, uint64_t first, uint64_t count)
{
    uint64_t mark = keep_mark();
    OK(try_extend(new_writer(table, NULL), first, count, NULL));
    release_since(mark);
}

static void write_and_pause(void *file)
{
    OK(try_extend(new_writer(row_table(ROWS, CREATE(.file = file)), NULL), 0, ROWS + 500, NULL));
    child_pause();
}

static void kill_a_writer_of(const char *file)
{
    child_kill(child_start_until_pause(write_and_pause, (void *)file));
}

static void check_is_refused(const char *file)
{
    FAILS(rr_open(NULL, OPEN(.file = file), &(rr_table *){NULL}), RR_CORRUPT, file, "went down");
}

static rr_table *recover(const char *file)
{
    struct warnings *warnings = catch_warnings();
    rr_table *table = open_table(NULL, OPEN(.file = file, .recover = true));
    EQ(warnings->kind, RR_WARN_RECOVERED);
    return table;
}

/* ---- Power cuts and reboots ------------------------------------------------------------------ */

static const rr_field latent = {.name = "latent", .dtype = RR_INT32, .is_mutable = true};

/* One cut serves them all, since a sync writes the pages of one file alone. */
static void leave_tables_of_each_kind(const char *unfinished)
{
    kill_a_writer_of(GUEST_DISK "/killed");
    open_file(GUEST_DISK "/killed");

    rr_table *table = row_table(ROWS, CREATE(.file = GUEST_DISK "/closed"));
    write_rows(table, 0, ROWS + 500);
    save(table, SAVED);
    load(SAVED, LOAD(.file = GUEST_DISK "/loaded"));

    table = new_table(&latent, 1, 8, CREATE(.file = GUEST_DISK "/updated"));
    int64_t id;
    int32_t value = 1;
    rr_writer *writer = new_writer(table, NULL);
    OK(rr_add(writer, &BUF(value), 1, WRITE(.ids = &id)));
    release(writer);
    rr_updater *updater;
    OK(rr_updater_open(table, NULL, &updater));
    value = 2;
    OK(rr_update(updater, &id, 1, &BUF(value), 1, NULL));
    rr_updater_close(updater);

    row_table(8, CREATE(.file = GUEST_DISK "/replaced"));
    row_table(9, CREATE(.file = GUEST_DISK "/replaced", .if_exists = RR_IF_EXISTS_REPLACE));
    child_start_until_pause(write_and_pause, (void *)unfinished);
}

static void power_cut_harms_only_a_table_that_is_being_written(void)
{
    if (guest_restarts() == 0) {
        leave_tables_of_each_kind(TABLE);
        guest_cut_power(0);
    }
    check_table_holds(open_file(GUEST_DISK "/killed"), 500, ROWS);
    check_table_holds(open_file(GUEST_DISK "/closed"), 500, ROWS);
    check_table_holds(open_file(GUEST_DISK "/loaded"), 500, ROWS);
    HOLDS(read_rows(new_follower(open_file(GUEST_DISK "/updated"), NULL), 8), "latent", 2);
    EQ(rr_table_capacity(open_file(GUEST_DISK "/replaced")), 9);
    check_is_refused(TABLE);
    CHECKF(rr_size(recover(TABLE)) < ROWS, "the cut lost nothing, so it proves nothing");
}

#define CUTS 3
#define ROWS_AT_ONCE 1500

static void write_in_sittings(void *closed)
{
    rr_table *table = row_table(ROWS, CREATE(.file = TABLE, .if_exists = RR_IF_EXISTS_REPLACE));
    for (uint64_t first = 0;; first += ROWS_AT_ONCE) {
        write_rows(table, first, ROWS_AT_ONCE);
        atomic_store((_Atomic uint64_t *)closed, first + ROWS_AT_ONCE);
        usleep(5000);
    }
}

static void power_cut_at_any_moment_leaves_it_whole_or_corrupt(void)
{
    rr_table *table = NULL;
    if (guest_restarts() && rr_open(NULL, OPEN(.file = TABLE), &table) < 0)
        check_is_refused(TABLE);
    if (guest_restarts())
        printf("# after %lu rows it is %s\n", guest_memo(), table ? "whole" : "corrupt");
    if (table) {
        size_t count;
        uint64_t head = (uint64_t)held_ids(table, &count)[ROWS - 1] + 1;
        CHECKF(head >= guest_memo() && head % ROWS_AT_ONCE == 0, "its head is %lu", head);
        check_table_holds(table, head - ROWS, ROWS);
        rr_close(table);
    }
    if (guest_restarts() == CUTS)
        return;
    _Atomic uint64_t *closed = shared_memory(sizeof *closed);
    child_start(write_in_sittings, (void *)closed);
    while (atomic_load(closed) <= ROWS)
        usleep(1000);
    usleep((useconds_t)guest_restarts() * 7000);
    guest_cut_power(atomic_load(closed));
}

static void run_recorder(void *role)
{
    execl("/flight_recorder", "flight_recorder", "-d", GUEST_DISK, role, "30", NULL);
    CHECKF(false, "cannot run the flight recorder: %m");
}

static void replay_to_a_file(void *file)
{
    CHECK(freopen(file, "w", stdout));
    run_recorder("replay");
}

/* Returns how many rows the device has recorded. */
static uint64_t record(const char *role, const char *file)
{
    pid_t producer = child_start(run_recorder, (void *)role);
    rr_table *table = open_table(NULL, OPEN(.file = file, .timeout_ns = 60 * RR_SECOND));
    while (rr_size(table) < 20)
        usleep(10000);
    kill(producer, SIGTERM);
    child_join(producer);
    return rr_size(table);
}

static void reboot_keeps_the_flight_recorders_rows_and_a_killed_writers(void)
{
    if (guest_restarts() == 0) {
        kill_a_writer_of(TABLE);
        uint64_t motions = record("sensor", GUEST_DISK "/imu");
        guest_reboot(motions << 32 | record("camera", GUEST_DISK "/camera"));
    }
    const char *output = text("%s/output", scratch_dir());
    child_join(child_start(replay_to_a_file, (void *)output));
    rr_buf lines = read_file(output);
    const char *said = text("%.*s", (int)lines.size, (char *)lines.data);
    CHECKF(strstr(said, text("imu: replayed %lu rows", guest_memo() >> 32)) &&
               strstr(said, text("camera: replayed %lu rows", guest_memo() & UINT32_MAX)),
           "%s", said);

    /* Nothing tells this reboot from a power cut. */
    check_is_refused(TABLE);
    recover(TABLE);
    check_table_holds(open_file(TABLE), 500, ROWS);
}

/* ---- A disk that fills ----------------------------------------------------------------------- */

static void fill_the_disk(void)
{
    int fd = open(GUEST_DISK "/filler", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    off_t end = 0;
    for (off_t step = 64 * MIB; step >= 4096;) {
        if (fallocate(fd, 0, end, step) == 0)
            end += step;
        else
            step /= 2;
    }
    EQ(errno, ENOSPC);
    close(fd);
}

/* Each sitting's sync makes the filesystem note which of the reserved blocks are written. */
static void check_goes_on(rr_table *table, uint64_t first, uint64_t capacity)
{
    rr_sampler *sampler = new_sampler(table, SAMPLER(.alpha = 1));
    for (uint64_t done = 0; done < 2 * capacity; done += capacity / 4) {
        write_rows(table, first + done, capacity / 4);
        check_whole(sample(sampler, 64));
    }
    check_table_holds(open_file(TABLE), first + capacity, capacity);
}

static void disk_that_fills_later_kills_nobody(void)
{
    uint64_t mark = keep_mark();
    row_table(100000, CREATE(.file = TABLE, .prioritized = true));
    release_since(mark);
    fill_the_disk();
    FAILS(rr_create(row_fields, ROW_FIELDS, 100000, CREATE(.file = GUEST_DISK "/other"),
                    &(rr_table *){NULL}),
          RR_NO_SPACE, "needs", "its filesystem has", "would fit");
    check_goes_on(open_file(TABLE), 0, 100000);
    release_since(mark);
    row_table(90000, CREATE(.file = TABLE, .if_exists = RR_IF_EXISTS_REPLACE));
}

static void share_blocks(const char *from, const char *to)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int copy = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    CHECKF(ioctl(copy, FICLONE, source) == 0, "cannot clone: %m");
    close(copy);
    close(source);
}

static void table_takes_back_the_blocks_that_it_shares_with_a_copy(void)
{
    rr_table *table = row_table(100000, CREATE(.file = TABLE, .prioritized = true));
    write_rows(table, 0, 110000);
    share_blocks(TABLE, GUEST_DISK "/copy");
    table = open_file(TABLE);
    write_rows(table, 110000, 1);
    fill_the_disk();
    check_goes_on(table, 110001, 100000);

    EQ(truncate(GUEST_DISK "/filler", 0), 0);
    share_blocks(TABLE, GUEST_DISK "/copy");
    fill_the_disk();
    FAILS(rr_writer_open(table, NULL, &(rr_writer *){NULL}), RR_NO_SPACE, "shares its blocks");
}

static void filesystem_that_cannot_be_trusted_is_named(void)
{
    mkdir("/ram", 0755);
    EQ(mount("none", "/ram", "ramfs", 0, NULL), 0);
    FAILS(rr_create(row_fields, ROW_FIELDS, 8, CREATE(.file = "/ram/table"), &(rr_table *){NULL}),
          RR_INVALID, "/ram is on ramfs", "ext4 or XFS");
    EQ(umount("/ram"), 0);
}

/* ---- Cameras --------------------------------------------------------------------------------- */

#define SIDE 64
#define EPISODE 100

typedef uint8_t frame[SIDE][SIDE * 3];

static const rr_field camera_fields[] = {
    {.name = "obs", .dtype = RR_UINT8, .ndim = 3, .shape = {SIDE, SIDE, 3}},
    {.name = "action", .dtype = RR_FLOAT32},
    {.name = "reward", .dtype = RR_FLOAT32},
};

static size_t bar_of(uint64_t row)
{
    return row * 2654435761U % 4093 % SIDE;
}

/* A white bar before a dark wall. The expert steers towards the bar. */
static void draw(frame pixels, uint64_t row)
{
    memset(pixels, (int)(row % 13), sizeof(frame));
    for (size_t y = 0; y < SIDE; y++)
        memset(&pixels[y][3 * bar_of(row)], 255, 3);
}

static void film(rr_table *table, uint64_t first_row, uint64_t rows)
{
    static frame pixels;
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t row = first_row; row < first_row + rows; row++) {
        float action = (float)bar_of(row - 1) / SIDE - 0.5F;
        float reward = 0;
        draw(pixels, row);
        OK(row % EPISODE == 0 ? rr_reset(writer, &BUF(pixels), 1, NULL)
                              : rr_step(writer, BUFS(BUF(pixels), BUF(action), BUF(reward)), 3,
                                        row % EPISODE == EPISODE - 1, false, NULL));
    }
    release(writer);
}

/* Steps of gradient descent on a linear policy. Returns its mean squared error before each. */
static double learn(const batch *steps, double weights[SIDE])
{
    static frame expected;
    double loss = 0;
    for (size_t i = 0; i < steps->count; i++) {
        const uint8_t *pixels = (const uint8_t *)column(steps, "obs") + i * sizeof(frame);
        draw(expected, (uint64_t)steps->ids[i] - 1);
        CHECK(memcmp(pixels, expected, sizeof(frame)) == 0);
        double error = -element(steps, "action", i);
        for (size_t x = 0; x < SIDE; x++)
            error += weights[x] * pixels[3 * x] / 255;
        for (size_t x = 0; x < SIDE; x++)
            weights[x] -= 0.5 * error * pixels[3 * x] / 255;
        loss += error * error / (double)steps->count;
    }
    return loss;
}

#define LIMIT (32 * MIB)
#define FRAMES 14000

static void film_another_lap(void *table)
{
    film(table, FRAMES, FRAMES);
}

static void camera_table_of_five_times_the_memory_limit_trains(void)
{
    guest_enter_cgroup(guest_make_cgroup("job", LIMIT));
    CHECK(FRAMES * sizeof(frame) > 5 * LIMIT);
    FAILS(rr_create(camera_fields, 3, FRAMES, CREATE(.episodes = true), &(rr_table *){NULL}),
          RR_NO_SPACE, "cgroup", "`file`");
    rr_table *table = new_table(camera_fields, 3, FRAMES, CREATE(.episodes = true, .file = TABLE));
    film(table, 0, FRAMES);

    pid_t actor = child_start(film_another_lap, table);
    rr_sampler *sampler = new_sampler(table, NULL);
    batch *steps = sampler_batch(sampler, 32);
    double weights[SIDE] = {0};
    double losses[60];
    for (size_t i = 0; i < COUNT(losses); i++) {
        OK(try_sample(sampler, steps, RR_FOREVER));
        losses[i] = learn(steps, weights);
    }
    child_join(actor);
    printf("# the loss fell from %.2g to %.2g\n", losses[0], losses[COUNT(losses) - 1]);
    CHECK(losses[COUNT(losses) - 1] < losses[0] / 100);

    save(table, SAVED);
    rr_table *loaded = load(SAVED, LOAD(.file = GUEST_DISK "/loaded"));
    EQ(rr_size(loaded), rr_size(table));
    CHECK(learn(sample(new_sampler(loaded, NULL), 32), weights) < losses[0] / 100);
}

/* The faults that found no page, nor one on its way. Nothing else runs here. */
static uint64_t count_misses(void)
{
    FILE *file = fopen("/proc/vmstat", "re");
    char line[128] = "";
    while (fgets(line, sizeof line, file) && strncmp(line, "pgmajfault ", 11) != 0) {
    }
    fclose(file);
    return strtoull(line + 11, NULL, 10);
}

#define READ_AT_ONCE 200

static void read_in_a_way(rr_table *table, const char *way)
{
    int64_t ids[READ_AT_ONCE], steps[READ_AT_ONCE];
    for (int64_t i = 0; i < READ_AT_ONCE; i++)
        ids[i] = i * 10 + 3, steps[i] = 5;
    rr_packer *packer = NULL;
    if (strcmp(way, "sample") == 0)
        sample(new_sampler(table, SAMPLER(.stack = 2, .n_step = 2, .gamma = 0.5)), READ_AT_ONCE);
    else if (strcmp(way, "get") == 0)
        get(new_sampler(table, NULL), ids, READ_AT_ONCE);
    else if (strcmp(way, "read") == 0)
        read_rows(new_follower(table, NULL), READ_AT_ONCE);
    else if (strcmp(way, "locate") == 0)
        OK(rr_locate(table, ids, READ_AT_ONCE, new_zeroed(READ_AT_ONCE, sizeof(rr_location))));
    else if (strcmp(way, "shift") == 0)
        OK(rr_shift(table, ids, steps, READ_AT_ONCE, new_zeroed(READ_AT_ONCE, sizeof *ids)));
    else if (strcmp(way, "check") == 0)
        OK(rr_check(table, NULL, NULL));
    else if (strcmp(way, "save") == 0)
        save(table, SAVED);
    else if (rr_packer_open(table, NULL, &packer) < 0 || rr_pack(packer, 0, &(rr_buf){0}) < 0)
        CHECKF(false, "%s", rr_last_error());
    rr_packer_close(packer);
}

static void readers_ask_for_their_rows_at_once(void)
{
    uint64_t mark = keep_mark();
    film(new_table(camera_fields, 3, 2000, CREATE(.episodes = true, .file = TABLE)), 0, 2000);
    const char *ways[] = {"sample", "get", "read", "locate", "shift", "check", "save", "pack"};
    for (size_t i = 0; i < COUNT(ways); i++) {
        release_since(mark);
        int fd = open(TABLE, O_RDONLY | O_CLOEXEC);
        CHECK(fsync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
        close(fd);
        uint64_t before = count_misses();
        read_in_a_way(open_file(TABLE), ways[i]);
        uint64_t misses = count_misses() - before;
        CHECKF(misses > 0 && misses < 30, "%s waited for %lu single pages", ways[i], misses);
    }
}

static const struct guest_test tests[] = {
    CASE(NULL, camera_table_of_five_times_the_memory_limit_trains),
    CASE("disks2", readers_ask_for_their_rows_at_once),
    CASE("disks2", filesystem_that_cannot_be_trusted_is_named),
    CASE(NULL, disk_that_fills_later_kills_nobody),
    CASE("xfs", table_takes_back_the_blocks_that_it_shares_with_a_copy),
    CASE(NULL, power_cut_harms_only_a_table_that_is_being_written),
    CASE("disks2", power_cut_at_any_moment_leaves_it_whole_or_corrupt),
    CASE("disks2", reboot_keeps_the_flight_recorders_rows_and_a_killed_writers),
};

int main(void)
{
    return guest_main(tests, COUNT(tests));
}
