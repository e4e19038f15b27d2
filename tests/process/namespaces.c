/* Containers: small filesystems, memory limits and other pid namespaces. All of them are made
 * inside a user namespace that ends with the test. */
#include "support/harness.h"
#include "support/saved.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    REFUSED = 77,
    MIB = 1 << 20,
    ROWS_PER_MIB = MIB / 128
};

static void require(bool allowed)
{
    if (!allowed)
        _exit(REFUSED);
}

static bool put_text(const char *path, const char *content)
{
    FILE *file = fopen(path, "we");
    bool buffered = file && fputs(content, file) >= 0;
    return file && fclose(file) == 0 && buffered;
}

static void enter_namespaces(int more)
{
    const char *user = text("0 %u 1", geteuid());
    const char *group = text("0 %u 1", getegid());
    require(unshare(CLONE_NEWUSER | CLONE_NEWNS | more) == 0);
    require(put_text("/proc/self/setgroups", "deny") && put_text("/proc/self/uid_map", user) &&
            put_text("/proc/self/gid_map", group));
    require(mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
}

static void cover(const char *directory, const char *options)
{
    require(mount("tmpfs", directory, "tmpfs", 0, options) == 0);
}

static void join_or_skip(pid_t child)
{
    int status = child_wait(child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == REFUSED)
        harness_skip("this host refuses user namespaces, or mounts in them");
    EQ(status, 0);
}

static rr_plan_result plan_of(uint64_t capacity)
{
    rr_plan_result plan = {.size = sizeof plan};
    OK(rr_plan(row_fields, ROW_FIELDS, capacity, NULL, &plan));
    return plan;
}

static int try_create(uint64_t capacity)
{
    return rr_create(row_fields, ROW_FIELDS, capacity, NULL, &(rr_table *){NULL});
}

static void fill_a_small_tmpfs(void *unused)
{
    (void)unused;
    enter_namespaces(0);
    cover(scratch_dir(), "size=64m");
    rr_plan_result plan = plan_of(128 * ROWS_PER_MIB);
    SAME_TEXT(plan.limit, "filesystem");
    EQ(plan.available, 64 * MIB);
    FAILS(try_create(128 * ROWS_PER_MIB), RR_NO_SPACE, "needs 1", "64", "MiB", "capacity");
    EQ(count_entries(scratch_dir()), 0);
    release(row_table(plan.max_capacity, NULL));
    CHECK(!plan_of(plan.max_capacity + plan.max_capacity / 50).fits);

    rr_table *table = row_table(32 * ROWS_PER_MIB, CREATE(.prioritized = true));
    int filler = open(text("%s/filler", scratch_dir()), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    const void *zeros = new_zeroed(MIB, 1);
    while (write(filler, zeros, MIB) > 0) {
    }
    EQ(errno, ENOSPC);
    EQ(plan_of(1).max_capacity, 0);
    FAILS(try_create(1), RR_NO_SPACE, "capacity");
    int64_t id = add_rows(new_writer(table, NULL), 0, 64 * ROWS_PER_MIB);
    OK(rr_update_priorities(table, &id, &(double){2}, 1, NULL));
    check_whole(sample(new_sampler(table, SAMPLER(.alpha = 1)), 1000));
}

TEST(namespaces, a_full_tmpfs_refuses_new_tables_and_spares_the_old)
{
    join_or_skip(child_start(fill_a_small_tmpfs, NULL));
}

static void replace_on_a_small_tmpfs(void *unused)
{
    (void)unused;
    enter_namespaces(0);
    cover(scratch_dir(), "size=8m");
    const rr_create_opts *opts = CREATE(.name = "big", .if_exists = RR_IF_EXISTS_REPLACE);
    rr_table *old = row_table(5 * ROWS_PER_MIB, opts);
    FAILS(rr_create(row_fields, ROW_FIELDS, 5 * ROWS_PER_MIB, opts, &(rr_table *){NULL}),
          RR_NO_SPACE, "big");
    release(old);
    FAILS(rr_create_draft(row_fields, ROW_FIELDS, 5 * ROWS_PER_MIB, opts, &(rr_table *){NULL}),
          RR_NO_SPACE, "big");
    FAILS(rr_create(row_fields, ROW_FIELDS, 9 * ROWS_PER_MIB, opts, &(rr_table *){NULL}),
          RR_NO_SPACE, "big");
    release(open_table("big", NULL));
    row_table(5 * ROWS_PER_MIB, opts);
}

TEST(namespaces, a_replaced_table_gives_up_its_room_only_if_nobody_uses_it)
{
    join_or_skip(child_start(replace_on_a_small_tmpfs, NULL));
}

enum {
    RIVALS = 4
};

static void create_or_open_together(void *shared)
{
    _Atomic uint64_t *ids = shared;
    uint64_t turn = ++ids[0];
    while (ids[0] < RIVALS)
        sched_yield();
    ids[turn] = rr_table_id(
        row_table(40 * ROWS_PER_MIB, CREATE(.name = "t", .if_exists = RR_IF_EXISTS_OPEN)));
}

static void race_on_a_small_tmpfs(void *unused)
{
    (void)unused;
    enter_namespaces(0);
    cover(scratch_dir(), "size=64m");
    for (int round = 0; round < 5; round++) {
        _Atomic uint64_t *ids = shared_memory((RIVALS + 1) * sizeof *ids);
        pid_t rivals[RIVALS];
        for (size_t i = 0; i < RIVALS; i++)
            rivals[i] = child_start(create_or_open_together, ids);
        for (size_t i = 0; i < RIVALS; i++)
            child_join(rivals[i]);
        for (size_t i = 1; i < RIVALS; i++)
            EQ(ids[i], ids[RIVALS]);
        OK(rr_remove("t"));
    }
}

TEST(namespaces, of_creators_whose_table_fits_once_one_creates_and_the_others_open)
{
    join_or_skip(child_start(race_on_a_small_tmpfs, NULL));
}

static bool pause_load(void *unused, uint64_t done, uint64_t total)
{
    (void)unused, (void)done, (void)total;
    child_pause();
    return false;
}

static void load_and_pause(void *path)
{
    (void)rr_load(path, LOAD(.name = "t", .capacity = 40 * ROWS_PER_MIB),
                  CHECKPOINT(.progress = pause_load), &(rr_table *){NULL});
}

static void create_large(void *unused)
{
    (void)unused;
    row_table(40 * ROWS_PER_MIB, CREATE(.name = "t", .if_exists = RR_IF_EXISTS_OPEN));
}

static void outlive_a_creator(void *path)
{
    enter_namespaces(0);
    const char *tables = text("%s/tables", scratch_dir());
    EQ(mkdir(tables, 0700), 0);
    cover(tables, "size=96m");
    setenv("REPLAYRING_DIR", tables, 1);
    rr_table *small = row_table(16 * ROWS_PER_MIB, NULL);
    add_rows(new_writer(small, NULL), 0, 10);
    save(small, path);
    pid_t loader = child_start_until_pause(load_and_pause, path);
    FAILS(try_create(200 * ROWS_PER_MIB), RR_NO_SPACE, "capacity");
    pid_t waiter = child_start(create_large, NULL);
    usleep(100000);
    EQ(waitpid(waiter, NULL, WNOHANG), 0);
    child_kill(loader);
    child_join(waiter);
}

TEST(namespaces, a_creator_that_waits_for_another_goes_on_when_that_is_killed)
{
    join_or_skip(child_start(outlive_a_creator, (void *)checkpoint_path("c")));
}

static void create_without_o_tmpfile(void *unused)
{
    (void)unused;
    enter_namespaces(CLONE_NEWIPC);
    require(mount("mqueue", scratch_dir(), "mqueue", 0, NULL) == 0);
    FAILS(try_create(8), RR_SYSTEM, "O_TMPFILE", "gVisor", scratch_dir());
}

TEST(namespaces, a_filesystem_without_o_tmpfile_is_named_as_the_cause)
{
    join_or_skip(child_start(create_without_o_tmpfile, NULL));
}

static void save_to_a_small_disk(void *directory)
{
    const char *path = directory;
    enter_namespaces(0);
    cover(path, "size=12m");
    rr_table *table = row_table(6 * ROWS_PER_MIB, NULL);
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, 6 * ROWS_PER_MIB);
    save(table, path);
    add_rows(writer, 6 * ROWS_PER_MIB, 6 * ROWS_PER_MIB);
    for (rr_io io = RR_IO_AUTO; io <= RR_IO_PLAIN; io += RR_IO_PLAIN) {
        FAILS(rr_save(table, path, CHECKPOINT(.io = io)), RR_NO_SPACE, path, "No space left");
        check_checkpoint_holds(path, 0, 6 * ROWS_PER_MIB);
        check_no_leftovers(path);
    }
}

TEST(namespaces, a_full_disk_leaves_the_old_checkpoint_whole)
{
    const char *path = checkpoint_path("disk");
    EQ(mkdir(path, 0700), 0);
    join_or_skip(child_start(save_to_a_small_disk, (void *)path));
}

static bool end_once_empty(void *directory, uint64_t done, uint64_t total)
{
    (void)done, (void)total;
    return count_entries(directory) == 0;
}

static void replace_where_only_one_fits(void *path)
{
    const rr_load_opts *replace = LOAD(.name = "t", .if_exists = RR_IF_EXISTS_REPLACE);
    enter_namespaces(0);
    const char *tables = text("%s/tables", scratch_dir());
    EQ(mkdir(tables, 0700), 0);
    cover(tables, "size=8m");
    setenv("REPLAYRING_DIR", tables, 1);
    rr_table *table = row_table(5 * ROWS_PER_MIB, NULL);
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, 100);
    save(table, path);
    release(writer);
    release(table);
    OK(try_load(path, replace));
    FAILS(rr_load(path, replace,
                  CHECKPOINT(.progress = end_once_empty, .progress_context = (void *)tables),
                  &table),
          RR_INTERRUPTED, "removed to make room");
    OK(try_load(path, replace));
    OK(try_load(path, replace));
    const char *segment = files_in(path)[0];
    write_file(segment, new_zeroed(1, MIB), read_file(segment).size);
    FAILS(try_load(path, replace), RR_CORRUPT, segment);
    check_table_holds(open_table("t", NULL), 0, 100);
}

TEST(namespaces, a_table_does_not_make_room_for_a_damaged_checkpoint)
{
    join_or_skip(child_start(replace_where_only_one_fits, (void *)checkpoint_path("c")));
}

static void check_limit(const char *limit, uint64_t mebibytes)
{
    rr_plan_result plan = plan_of(mebibytes * ROWS_PER_MIB);
    SAME_TEXT(plan.limit, limit);
    CHECK(!plan.fits && plan.available <= mebibytes * MIB);
    CHECK(plan.available >= mebibytes * MIB * 8 / 10);
    FAILS(try_create(mebibytes * ROWS_PER_MIB), RR_NO_SPACE, limit, "capacity");
    EQ(count_entries(scratch_dir()), 0);
}

static void make_group(const char *directory, const char *const *names_and_contents)
{
    CHECK(mkdir(directory, 0700) == 0 || errno == EEXIST);
    for (const char *const *pair = names_and_contents; *pair; pair += 2)
        CHECK(put_text(text("%s/%s", directory, pair[0]), pair[1]));
}

/* The kernel's files are stand-ins here, since a real limit is enforced by the OOM killer. */
static void meet_each_memory_limit(void *unused)
{
    (void)unused;
    enter_namespaces(0);
    cover(scratch_dir(), "size=1g");
    cover("/sys/fs/cgroup", NULL);
    cover("/proc", NULL);
    make_group("/proc", NAMES("meminfo", "MemTotal: 8000000 kB\nMemAvailable:  204800 kB\n", NULL));
    check_limit("memory", 200);

    make_group("/proc/self", NAMES("cgroup", "0::/job/task\n", NULL));
    make_group("/sys/fs/cgroup/job",
               NAMES("memory.max", "209715200\n", "memory.current", "157286400\n", "memory.stat",
                     "anon 104857600\nactive_file 0\ninactive_file 52428800\n", NULL));
    make_group("/sys/fs/cgroup/job/task", NAMES("memory.max", "max\n", NULL));
    check_limit("cgroup", 100);

    make_group("/proc/self", NAMES("cgroup", "5:cpu:/\n4:memory:/outside/the/container\n", NULL));
    make_group("/sys/fs/cgroup/memory", NAMES("memory.limit_in_bytes", "62914560\n",
                                              "memory.usage_in_bytes", "10485760\n", NULL));
    check_limit("cgroup", 50);
}

TEST(namespaces, a_table_past_the_memory_or_the_cgroups_limit_is_refused)
{
    join_or_skip(child_start(meet_each_memory_limit, NULL));
}

static void exceed_the_file_size_limit(void *unused)
{
    (void)unused;
    EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){8 * MIB, 8 * MIB}), 0);
    FAILS(try_create(16 * ROWS_PER_MIB), RR_NO_SPACE, "ulimit");
}

TEST(namespaces, a_table_past_the_file_size_limit_is_refused)
{
    child_join(child_start(exceed_the_file_size_limit, NULL));
}

static void write_as_pid_one(void *arrived)
{
    EQ(getpid(), 1);
    rr_table *table = open_table("shared", NULL);
    add_rows(new_writer(table, NULL), 0, 3);
    ++*(atomic_int *)arrived;
    EVENTUALLY(stat_is(table, "writers.0.state", "alive") &&
               stat_is(table, "writers.1.state", "alive"));
    FAILS(rr_writer_open(table, WRITER(.timeout_ns = 0), &(rr_writer *){NULL}), RR_BUSY, NULL);
    ++*(atomic_int *)arrived;
    pause();
}

static void run_container(void *arrived)
{
    enter_namespaces(CLONE_NEWPID);
    pid_t init = child_start(write_as_pid_one, arrived);
    child_pause();
    child_kill(init);
}

TEST(namespaces, processes_with_the_same_pid_see_each_other_live_and_die)
{
    rr_table *table = row_table(16, CREATE(.name = "shared", .writers = 2));
    atomic_int *arrived = shared_memory(sizeof *arrived);
    pid_t containers[2];
    for (size_t i = 0; i < 2; i++) {
        containers[i] = child_start(run_container, arrived);
        siginfo_t event;
        EQ(waitid(P_PID, (id_t)containers[i], &event, WEXITED | WSTOPPED | WNOWAIT), 0);
        if (event.si_code != CLD_STOPPED)
            join_or_skip(containers[i]);
    }
    EVENTUALLY(*arrived == 4);
    for (size_t i = 0; i < 2; i++) {
        child_resume(containers[i]);
        child_join(containers[i]);
        EQ(stat_is(table, "writers.0.state", "dead") + stat_is(table, "writers.1.state", "dead"),
           i + 1);
        EQ(stat_number(table, "writers.0.pid") + stat_number(table, "writers.1.pid"), 2);
    }
    new_writer(table, WRITER(.timeout_ns = 0));
    EQ(rr_size(table), 6);
}
