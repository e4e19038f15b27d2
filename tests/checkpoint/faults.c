/* Disks and kernels that fail, or do less than they are asked. */
#include "disk.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    ROWS = 400
};

static const char *path;
static rr_table *table;
static int calls_to_pass;
static bool tried_to_rename, renamed;

/* The checkpoint has the first rows, and the table half as many more. */
static void prepare(void)
{
    rri_small_stripes = true;
    path = checkpoint_path("c");
    table = row_table(ROWS, CREATE(.prioritized = true));
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, ROWS);
    save(table, path);
    add_rows(writer, ROWS, ROWS / 2);
}

static int fail_one_call(enum disk_call call, int fd)
{
    (void)fd;
    tried_to_rename |= call == DISK_RENAME;
    if (calls_to_pass-- == 0)
        return call == DISK_WRITE ? ENOSPC : EIO;
    renamed |= call == DISK_RENAME;
    return 0;
}

TEST(faults, a_save_that_fails_at_any_call_leaves_a_whole_checkpoint)
{
    int failures = 0;
    for (int pass = 0; calls_to_pass <= 0; pass++) {
        check_context("after %d calls", pass);
        uint64_t mark = keep_mark();
        prepare();
        calls_to_pass = pass;
        tried_to_rename = renamed = false;
        disk.before = fail_one_call;
        int status = rr_save(table, path, CHECKPOINT());
        disk.before = NULL;
        CHECKF(status == RR_OK || strstr(rr_last_error(), path), "%s", rr_last_error());
        CHECK(status < 0 || renamed);
        failures += status < 0;
        check_checkpoint_holds(path, renamed ? ROWS / 2 : 0, ROWS);
        if (tried_to_rename)
            save(table, path);
        check_no_leftovers(path);
        release_since(mark);
    }
    CHECK(failures > 20);
}

TEST(faults, a_rename_that_works_but_reports_a_failure_loses_nothing)
{
    prepare();
    disk.rename_error = ENOENT;
    FAILS(rr_save(table, path, CHECKPOINT()), RR_SYSTEM, "cannot replace", path);
    disk.rename_error = 0;
    check_checkpoint_holds(path, ROWS / 2, ROWS);
    save(table, path);
    check_no_leftovers(path);
}

TEST(faults, a_load_that_fails_at_any_call_leaves_no_table)
{
    prepare();
    int status = RR_SYSTEM;
    for (int pass = 0; status < 0; pass++) {
        check_context("after %d calls", pass);
        EQ(count_entries(scratch_dir()), 2);
        calls_to_pass = pass;
        disk.before = fail_one_call;
        status = try_load(path, LOAD(.name = "t"));
        disk.before = NULL;
        CHECK(status == RR_OK ? calls_to_pass >= 0 : status == RR_SYSTEM || status == RR_NO_SPACE);
    }
    check_table_holds(open_table("t", NULL), 0, ROWS);
}

static int interrupt_often(enum disk_call call, int fd)
{
    (void)fd;
    return (call == DISK_READ || call == DISK_WRITE) && calls_to_pass++ % 2 ? EINTR : 0;
}

TEST(faults, short_and_interrupted_transfers_are_carried_on)
{
    prepare();
    for (disk.most_bytes = 100; disk.most_bytes < 4096; disk.most_bytes += 1948) {
        disk.before = io_under_test() == RR_IO_PLAIN ? interrupt_often : NULL;
        OK(rr_save(table, path, CHECKPOINT(.full = true)));
        check_checkpoint_holds(path, ROWS / 2, ROWS);
    }
}

static void save_under_a_file_limit(void *unused)
{
    (void)unused;
    EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, 10000}), 0);
    FAILS(rr_save(table, path, CHECKPOINT()), RR_NO_SPACE, path, "ulimit -f");
}

TEST(faults, a_limit_on_file_size_is_an_error_and_no_signal)
{
    prepare();
    child_join(child_start(save_under_a_file_limit, NULL));
    check_checkpoint_holds(path, 0, ROWS);
    check_no_leftovers(path);
}

TEST(faults, without_o_direct_the_page_cache_serves)
{
    prepare();
    rr_checkpoint_result result = {.size = sizeof result};
    OK(rr_save(table, path, CHECKPOINT(.direct = false, .result = &result)));
    CHECK(!result.direct);
    disk.direct_error = EINVAL;
    OK(rr_save(table, path, CHECKPOINT(.full = true, .result = &result)));
    CHECK(!result.direct);
    check_checkpoint_holds(path, ROWS / 2, ROWS);
}

/* Returns why there is no io_uring, or 0. */
static int save_and_load_by_any_method(void)
{
    rr_checkpoint_result results[2] = {{.size = sizeof *results}, {.size = sizeof *results}};
    rr_table *copy;
    OK(rr_save(table, path, CHECKPOINT(.io = RR_IO_AUTO, .full = true, .result = &results[0])));
    OK(rr_load(path, NULL, CHECKPOINT(.io = RR_IO_AUTO, .result = &results[1]), &copy));
    check_table_holds(copy, ROWS / 2, ROWS);
    rr_close(copy);
    EQ(results[0].io, results[0].uring_errno ? RR_IO_PLAIN : RR_IO_URING);
    CHECK(results[1].io == results[0].io && results[1].uring_errno == results[0].uring_errno);
    return results[0].uring_errno;
}

TEST(faults, io_uring_keeps_several_requests_in_flight)
{
    prepare();
    if (io_under_test() == RR_IO_PLAIN) {
        CHECK(save(table, path).io == RR_IO_PLAIN && disk.most_in_flight == 0);
        return;
    }
    if (save_and_load_by_any_method())
        harness_skip("this host refuses io_uring");
    CHECK(disk.most_in_flight >= 4);
    disk.submit_error = EAGAIN;
    disk.submissions_left = 3;
    EQ(save_and_load_by_any_method(), EAGAIN);
}

/* As the default profile of a container does. */
static void refuse_io_uring(void *error)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (uint32_t)(*(int *)error)),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(program), program}) <
            0)
        disk.setup_error = *(int *)error;
    EQ(save_and_load_by_any_method(), *(int *)error);
    FAILS(rr_save(table, path, CHECKPOINT(.io = RR_IO_URING)), RR_SYSTEM, "io_uring",
          strerror(*(int *)error));
}

TEST(faults, with_io_uring_refused_a_checkpoint_works_and_says_how)
{
    int errors[] = {EPERM, ENOSYS, ENOMEM};
    prepare();
    for (size_t i = 0; i < COUNT(errors); i++)
        child_join(child_start(refuse_io_uring, &errors[i]));
}
