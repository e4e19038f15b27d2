/* What a process may do to itself without harm to a table: close its standard streams, change its
 * directory, or fork in a hook. And a table that has run for very long. */
#include "support/harness.h"
#include "support/saved.h"
#include "table/table.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool check_streams_closed(void *context, uint64_t done, uint64_t total)
{
    (void)context;
    (void)done;
    (void)total;
    for (int fd = 0; fd < 3; fd++)
        EQ(fcntl(fd, F_GETFD), -1);
    return false;
}

static void work_with_no_streams(void *path)
{
    for (int fd = 0; fd < 3; fd++)
        close(fd);
    rr_table *table =
        row_table(8, CREATE(.name = "t", .consumers = NAMES("log"), .consumer_count = 1));
    add_rows(new_writer(open_table("t", NULL), NULL), 0, 4);
    new_sampler(table, NULL);
    new_follower(table, FOLLOWER(.consumer = "log"));
    OK(rr_save(table, path, CHECKPOINT(.progress = check_streams_closed)));
    OK(rr_check_checkpoint(path, CHECKPOINT(.progress = check_streams_closed)));
    check_streams_closed(NULL, 0, 0);
}

TEST(surroundings, no_descriptor_of_ours_is_a_standard_stream)
{
    child_join(child_start(work_with_no_streams, (void *)checkpoint_path("saved")));
    check_table_holds(open_table("t", NULL), 0, 4);
}

static _Atomic bool printing = true;

static void print_on(void *unused)
{
    (void)unused;
    while (printing)
        EQ(write(1, "overwritten header", 18), -1);
}

static void open_beside_a_printer(void *unused)
{
    (void)unused;
    close(1);
    thread *printer = thread_start(print_on, NULL, 0);
    for (int i = 0; i < 300; i++)
        release(open_table("t", NULL));
    printing = false;
    thread_join(printer);
}

TEST(surroundings, a_table_is_never_the_standard_output_even_for_a_moment)
{
    rr_table *table = row_table(8, CREATE(.name = "t"));
    child_join(child_start(open_beside_a_printer, NULL));
    OK(rr_check(table, NULL, NULL));
}

static void wander(void *unused)
{
    (void)unused;
    EQ(chdir(scratch_dir()), 0);
    EQ(setenv("REPLAYRING_DIR", ".", 1), 0);
    rr_table *unnamed = row_table(8, NULL);
    row_table(8, CREATE(.name = "t"));
    EQ(chdir("/"), 0);
    EQ(stat_number(unnamed, "removed"), false);
    OK(rr_remove("t"));
    release(unnamed);
}

TEST(surroundings, a_relative_directory_is_resolved_once)
{
    child_join(child_start(wander, NULL));
    EQ(count_entries(scratch_dir()), 0);
}

static pid_t forked = -1;

/* As a Python signal handler may. It makes room too, so that both processes could go on. */
static bool fork_once(void *follower, const char *reason, int64_t waited_ns)
{
    (void)reason;
    (void)waited_ns;
    if (forked < 0) {
        read_rows(follower, 4);
        OK(rr_ack(follower));
        forked = fork();
    }
    return false;
}

static void wait_and_fork(void *unused)
{
    (void)unused;
    rr_table *table = row_table(4, CREATE(.consumers = NAMES("log"), .consumer_count = 1));
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, 4);
    rr_set_wait_hook(fork_once, new_follower(table, FOLLOWER(.consumer = "log")));
    int status = try_add(writer, 4, NULL);
    if (forked == 0)
        _exit(status == RR_CLOSED ? 0 : 1);
    OK(status);
    add_rows(writer, 5, 2);
    child_join(forked);
    check_table_holds(table, 3, 4);
    release_since(0);
}

TEST(surroundings, a_child_that_a_hook_forks_does_not_finish_the_call)
{
    child_join(child_start(wait_and_fork, NULL));
}

TEST(surroundings, a_ring_that_has_used_up_its_ids_refuses_rows_and_stays_whole)
{
    rr_field byte = {.name = "x", .dtype = RR_UINT8};
    rr_table *table =
        new_table(&byte, 1, RR_MAX_RINGS, CREATE(.writers = RR_MAX_RINGS, .chunk_rows = 1));
    uint64_t almost = (UINT64_C(1) << 47) - 4;
    table->rings->words->head = table->rings->words->tail = almost;
    rr_writer *writer = new_writer(table, WRITER(.index = 0));
    uint8_t values[4] = {0};
    int64_t ids[4];
    size_t written;
    FAILS(rr_extend(writer, BUFS(BUF(values)), 1, 4, WRITE(.ids = ids, .written = &written)),
          RR_INVALID, "ids", "140,737,488,355,326");
    CHECK(written == 2 && ids[1] > ids[0] && ids[0] > 0);
    FAILS(rr_add(writer, BUFS(BUF(values[0])), 1, NULL), RR_INVALID, "ids");
    OK(rr_check(table, NULL, NULL));
    const char *path = checkpoint_path("old");
    save(table, path);
    EQ(rr_size(load(path, LOAD(.chunk_rows = 1))), 1);
}
