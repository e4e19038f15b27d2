/* A power loss before each call of a save.
 *
 * The model of the disk: a file has the contents that it had when it was last synced, and none if
 * it never was. Each name is as it was when the directory was last synced or, in any combination,
 * as it is now. */
#include "disk.h"

#include <stdio.h>
#include <sys/stat.h>

enum {
    ROWS = 300,
    MOST_FILES = 64,
    TRIALS = 6
};

struct entry {
    char name[64];
    ino_t inode;
};

struct listing {
    struct entry entries[MOST_FILES];
    size_t count;
};

static struct {
    ino_t inode;
    rr_buf contents;
} synced[MOST_FILES];
static size_t synced_count;
static struct listing durable;

static const char *path, *aftermath;
static uint64_t state;
static int64_t old_end = -1, new_end; /* of the rows in each checkpoint; -1 if there is none */
static int losses;

static struct listing list_now(void)
{
    struct listing listing = {.count = 0};
    for (const char **file = files_in(path); *file; file++) {
        struct stat about;
        CHECK(stat(*file, &about) == 0 && listing.count < MOST_FILES);
        struct entry *entry = &listing.entries[listing.count++];
        snprintf(entry->name, sizeof entry->name, "%s", strrchr(*file, '/') + 1);
        entry->inode = about.st_ino;
    }
    return listing;
}

/* Trial 0 loses every change, 1 none, 2 all but the manifest's, and 3 only that. */
static bool survives(const char *name, int trial, uint64_t dice)
{
    if (trial >= 4) {
        for (; *name; name++)
            dice = scramble(dice + (uint64_t)*name);
        return dice & 1;
    }
    return trial < 2 ? trial == 1 : (strcmp(name, "manifest") == 0) == (trial == 2);
}

static void put_on_disk(const struct entry *entry)
{
    rr_buf contents = {"", 0};
    for (size_t i = 0; i < synced_count; i++) {
        if (synced[i].inode == entry->inode)
            contents = synced[i].contents;
    }
    write_file(text("%s/%s", aftermath, entry->name), contents.data, contents.size);
}

static void lose_power(int trial)
{
    uint64_t mark = keep_mark();
    uint64_t dice = chance_below(&state, UINT32_MAX);
    const struct listing listings[] = {durable, list_now()};
    remove_checkpoint(aftermath);
    EQ(mkdir(aftermath, 0700), 0);
    for (int now = 0; now < 2; now++) {
        for (size_t i = 0; i < listings[now].count; i++) {
            if (survives(listings[now].entries[i].name, trial, dice) == now)
                put_on_disk(&listings[now].entries[i]);
        }
    }
    rr_table *table;
    int status = rr_load(aftermath, NULL, CHECKPOINT(), &table);
    if (status != RR_NOT_FOUND || old_end >= 0) {
        OK(status);
        int64_t end = (int64_t)stat_number(table, "inserted");
        CHECK(end == old_end || end == new_end);
        check_table_holds(table, (uint64_t)end - ROWS, ROWS);
        save(table, aftermath);
        check_no_leftovers(aftermath);
        rr_close(table);
    }
    losses++;
    release_since(mark);
}

static int watch_call(enum disk_call call, int fd)
{
    for (int trial = 0; call >= DISK_SYNC && trial < TRIALS; trial++)
        lose_power(trial);
    struct stat about;
    EQ(fstat(fd, &about), 0);
    if (call == DISK_SYNC && S_ISDIR(about.st_mode)) {
        durable = list_now();
    } else if (call == DISK_SYNC) {
        CHECK(synced_count < MOST_FILES);
        synced[synced_count].inode = about.st_ino;
        synced[synced_count++].contents = read_file(text("/proc/self/fd/%d", fd));
    }
    return 0;
}

TEST(power, a_loss_leaves_the_old_checkpoint_or_the_new_and_after_the_save_the_new)
{
    rri_small_stripes = true;
    state = chance_seed("power");
    path = checkpoint_path("c");
    aftermath = checkpoint_path("aftermath");
    EQ(mkdir(path, 0700), 0);
    rr_table *table = row_table(ROWS, CREATE(.prioritized = true));
    rr_writer *writer = new_writer(table, NULL);
    static const int64_t batches[] = {ROWS, ROWS / 2, 2 * ROWS};
    for (size_t round = 0; round < COUNT(batches); round++) {
        check_context("save %zu", round);
        add_rows(writer, (uint64_t)new_end, (uint64_t)batches[round]);
        new_end += batches[round];
        disk.before = watch_call;
        save(table, path);
        disk.before = NULL;
        old_end = new_end;
        for (int trial = 0; trial < TRIALS; trial++)
            lose_power(trial);
    }
    CHECK(losses > 20 * TRIALS);
}
