/* The directory: other people's files, and other processes. */
#include "disk.h"

#include <stdio.h>
#include <sys/stat.h>

static const char *path;
static rr_table *table;

static void prepare(void)
{
    rri_small_stripes = true;
    path = checkpoint_path("c");
    table = row_table(500, CREATE(.mode = 0640));
    add_rows(new_writer(table, NULL), 0, 500);
}

TEST(directory, is_made_with_its_parents_and_its_files_get_the_mode_of_the_table)
{
    prepare();
    umask(0);
    const char *deep = checkpoint_path("a/b c//\xc3\xa9/");
    save(table, deep);
    check_checkpoint_holds(deep, 0, 500);
    struct stat about;
    for (const char **file = files_in(deep); *file; file++)
        CHECK(stat(*file, &about) == 0 && (about.st_mode & 0777) == 0640);
    const char *file = text("%s/manifest", deep);
    FAILS(rr_save(table, file, CHECKPOINT()), RR_SYSTEM, file, "Not a directory");
    check_checkpoint_holds(deep, 0, 500);
}

TEST(directory, a_link_that_leads_nowhere_is_named_as_the_cause)
{
    prepare();
    const char *target = checkpoint_path("unmounted");
    EQ(symlink(target, path), 0);
    const char *const paths[] = {path, text("%s/", path), text("%s/run/replay", path)};
    for (size_t i = 0; i < COUNT(paths); i++) {
        FAILS(rr_save(table, paths[i], CHECKPOINT()), RR_SYSTEM, "symbolic link", target);
        FAILS(try_load(paths[i], NULL), RR_NOT_FOUND, "symbolic link", target);
    }
    EQ(mkdir(target, 0700), 0);
    save(table, path);
    check_checkpoint_holds(target, 0, 500);

    const char *loop = checkpoint_path("loop");
    EQ(symlink(loop, loop), 0);
    FAILS(rr_save(table, loop, CHECKPOINT()), RR_SYSTEM, "cannot open", "symbolic links");
}

TEST(directory, files_that_are_not_ours_stay_as_they_are)
{
    static const char *const names[] = {"notes.txt",
                                        "a.segment",
                                        "manifest.tmp",
                                        "0-0.draft",
                                        "0123456789abcdef-0123456789abcdef.segment",
                                        "0123456789abcdef-0123456789abcdef.draft"};
    prepare();
    save(table, path);
    for (size_t i = 0; i < COUNT(names); i++)
        write_file(text("%s/%s", path, names[i]), "mine", 4);
    const char *segment = files_in(path)[0];
    for (const char **file = files_in(path); read_file(segment).size == 4; file++)
        segment = *file;
    const char *backup = text("%s.backup", segment);
    const char *link_path = text("%s/0000000000000001-0000000000000001.segment", path);
    EQ(link(segment, backup), 0);
    EQ(symlink(backup, link_path), 0);

    save(load(path, NULL), path);
    CHECK(access(segment, F_OK) < 0 && access(link_path, F_OK) == 0);
    for (size_t i = 0; i < COUNT(names); i++)
        SAME_TEXT(read_file(text("%s/%s", path, names[i])).data, "mine");
}

TEST(directory, a_manifest_that_is_not_ours_is_not_overwritten)
{
    prepare();
    EQ(mkdir(path, 0700), 0);
    const char *manifest = text("%s/manifest", path);
    const char *target = text("%s/target", path);
    write_file(manifest, "my packing list", 15);
    FAILS(rr_save(table, path, CHECKPOINT()), RR_EXISTS, manifest, "another directory");
    EQ(rename(manifest, target), 0);
    EQ(symlink(target, manifest), 0);
    FAILS(rr_save(table, path, CHECKPOINT()), RR_EXISTS, manifest, "link");
    SAME_TEXT(read_file(manifest).data, "my packing list");
    EQ(count_entries(path), 2);
}

static bool pause_once(void *paused, uint64_t done, uint64_t total)
{
    (void)done, (void)total;
    if (!*(bool *)paused)
        child_pause();
    *(bool *)paused = true;
    return false;
}

static void pause_in_a_save(void *unused)
{
    (void)unused;
    OK(rr_save(table, path,
               CHECKPOINT(.progress = pause_once, .progress_context = &(bool){false})));
}

static void pause_in_a_check(void *unused)
{
    (void)unused;
    OK(rr_check_checkpoint(path,
                           CHECKPOINT(.progress = pause_once, .progress_context = &(bool){false})));
}

static bool resume_the_other(void *child, const char *reason, int64_t waited_ns)
{
    (void)waited_ns;
    CHECK(strstr(reason, path));
    child_resume(*(pid_t *)child);
    return false;
}

TEST(directory, a_save_has_it_alone_and_readers_share_it)
{
    prepare();
    pid_t saver = child_start_until_pause(pause_in_a_save, NULL);
    FAILS(rr_save(table, path, CHECKPOINT(.timeout_ns = 0)), RR_BUSY, path, "another save");
    FAILS(rr_check_checkpoint(path, CHECKPOINT(.timeout_ns = MILLISECOND)), RR_BUSY, path);
    rr_set_wait_hook(resume_the_other, &saver);
    check_checkpoint_holds(path, 0, 500);
    rr_set_wait_hook(NULL, NULL);
    child_join(saver);

    pid_t reader = child_start_until_pause(pause_in_a_check, NULL);
    OK(rr_check_checkpoint(path, CHECKPOINT(.timeout_ns = 0)));
    FAILS(rr_save(table, path, CHECKPOINT(.timeout_ns = 0)), RR_BUSY, path);
    child_kill(reader);
    save(table, path);
}

TEST(directory, a_wait_names_the_holder)
{
    prepare();
    pid_t saver = child_start_until_pause(pause_in_a_save, NULL);
    FAILS(rr_check_checkpoint(path, CHECKPOINT(.timeout_ns = 0)), RR_BUSY, text("pid %d (", saver),
          "stopped) is saving");
    child_resume(saver);
    child_join(saver);
    pid_t reader = child_start_until_pause(pause_in_a_check, NULL);
    FAILS(rr_save(table, path, CHECKPOINT(.timeout_ns = 0)), RR_BUSY, text("pid %d (", reader),
          "is reading");
    child_kill(reader);
}

static bool pause_in_the_wait(void *paused, const char *reason, int64_t waited_ns)
{
    (void)reason, (void)waited_ns;
    return pause_once(paused, 0, 0);
}

static int save_or_check(bool saves, const rr_checkpoint_opts *opts)
{
    return saves ? rr_save(table, path, opts) : rr_check_checkpoint(path, opts);
}

static void pause_while_waiting(void *saves)
{
    rr_set_wait_hook(pause_in_the_wait, &(bool){false});
    OK(save_or_check(*(bool *)saves, CHECKPOINT()));
}

/* Leaves the directory free, and a child stopped in its wait for it. */
static pid_t start_a_waiter(bool saves)
{
    pid_t holder = child_start_until_pause(pause_in_a_save, NULL);
    pid_t waiter = child_start_until_pause(pause_while_waiting, &saves);
    child_kill(holder);
    return waiter;
}

static bool let_the_waiter_finish(void *waiter, const char *reason, int64_t waited_ns)
{
    (void)reason, (void)waited_ns;
    if (*(pid_t *)waiter) {
        child_resume(*(pid_t *)waiter);
        child_join(*(pid_t *)waiter);
    }
    *(pid_t *)waiter = 0;
    return false;
}

TEST(directory, a_call_that_waits_goes_before_one_that_comes_later)
{
    prepare();
    save(table, path);
    for (int waiter_saves = 0; waiter_saves < 2; waiter_saves++) {
        pid_t waiter = start_a_waiter(waiter_saves);
        rr_set_wait_hook(let_the_waiter_finish, &waiter);
        /* A call that is kept off the processor for a second has held back unseen. */
        for (int tries = 0; waiter && tries < 10; tries++)
            OK(save_or_check(!waiter_saves, CHECKPOINT()));
        rr_set_wait_hook(NULL, NULL);
        EQ(waiter, 0);
    }
}

TEST(directory, a_waiter_that_is_suspended_keeps_nobody_out)
{
    prepare();
    pid_t waiter = start_a_waiter(false);
    OK(rr_save(table, path, CHECKPOINT(.timeout_ns = 0)));
    OK(rr_save(table, path, CHECKPOINT(.timeout_ns = 20 * MILLISECOND)));
    child_kill(waiter);
}

struct watch {
    uint64_t done, total;
    int calls_left;
};

static bool watch_progress(void *context, uint64_t done, uint64_t total)
{
    struct watch *watch = context;
    CHECK(done >= watch->done && done <= total);
    watch->done = done;
    watch->total = total;
    return --watch->calls_left == 0;
}

TEST(directory, progress_rises_to_its_total_and_may_end_the_call_at_any_time)
{
    prepare();
    save(table, path);
    for (int loading = 0; loading < 2; loading++) {
        int status = RR_INTERRUPTED;
        int calls = 0;
        struct watch watch;
        while (status == RR_INTERRUPTED) {
            watch = (struct watch){.calls_left = ++calls};
            const rr_checkpoint_opts *opts =
                CHECKPOINT(.full = true, .progress = watch_progress, .progress_context = &watch);
            rr_table *copy = NULL;
            status = loading ? rr_load(path, NULL, opts, &copy) : rr_save(table, path, opts);
            rr_close(copy);
            check_no_leftovers(path);
            EQ(count_entries(scratch_dir()), 2);
        }
        OK(status);
        CHECK(calls > 10 && watch.done == watch.total && watch.total >= 500 * 136);
    }
}
