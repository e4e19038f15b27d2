/* Placement, as far as any host can show it. guest.c has what needs several nodes. */
#include "support/harness.h"
#include "support/refuse.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static rr_host_info this_host(void)
{
    rr_host_info host = {.size = sizeof host};
    OK(rr_host(&host));
    return host;
}

static uint32_t usable_node(void)
{
    if (this_host().numa_error)
        harness_skip("the host refuses mbind");
    rr_table *table = row_table(1, CREATE(.numa = RR_NUMA_LOCAL));
    int node = rr_writer_node(table, 0);
    CHECK(node >= 0);
    release(table);
    return (uint32_t)node;
}

static int try_create(const rr_create_opts *opts)
{
    rr_table *table;
    int status = rr_create(row_fields, ROW_FIELDS, 100000, opts, &table);
    rr_close(table);
    EQ(count_entries(scratch_dir()), 0);
    return status;
}

TEST(placement, every_handle_sees_what_was_asked_and_applied)
{
    const uint32_t nodes[] = {usable_node(), usable_node()};
    const struct {
        const rr_create_opts *opts;
        const char *asked, *applied;
    } cases[] = {
        {CREATE(.writers = 1), "auto", "none"},
        {CREATE(.writers = 2, .numa = RR_NUMA_NONE), "none", "none"},
        {CREATE(.writers = 2, .numa = RR_NUMA_LOCAL), "local", "nodes"},
        {CREATE(.writers = 2, .numa = RR_NUMA_INTERLEAVE), "interleave", "interleave"},
        {CREATE(.writers = 2, .numa = RR_NUMA_NODES, .nodes = nodes, .node_count = 1), "nodes",
         "nodes"},
        {CREATE(.writers = 2, .numa = RR_NUMA_NODES, .nodes = nodes, .node_count = 2), "nodes",
         "nodes"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        check_context("case %zu", i);
        rr_table *creator = row_table(10000, cases[i].opts);
        rr_table *table = open_table(rr_table_name(creator), OPEN(.monitor = true));
        SAME_TEXT(stat_text(table, "placement.asked"), cases[i].asked);
        SAME_TEXT(stat_text(table, "placement.applied"), cases[i].applied);
        SAME_TEXT(stat_text(table, "placement.note"), "null");
        EQ(rr_writer_node(table, cases[i].opts->writers - 1) != RR_NO_NODE,
           strcmp(cases[i].applied, "nodes") == 0);
        EQ(rr_writer_node(table, 2), RR_NO_NODE);
        CHECK(!rr_table_opts(creator)->nodes);
        double bytes = 0;
        for (int node = 0; node < stat_number(table, "placement.pages"); node++)
            bytes += stat_number(table, text("placement.pages.%d.bytes", node));
        EQ(bytes, stat_number(table, "bytes"));
    }
}

TEST(placement, wrong_choice_is_refused_and_leaves_no_file)
{
    const uint32_t nodes[] = {1023, UINT32_MAX, 0};
    FAILS(try_create(CREATE(.name = "t", .numa = RR_NUMA_NODES, .nodes = nodes, .node_count = 1)),
          RR_INVALID, "node 1023", "may use");
    FAILS(try_create(CREATE(.numa = RR_NUMA_NODES, .nodes = nodes + 1, .node_count = 1)),
          RR_INVALID, "node 4294967295");
    FAILS(try_create(CREATE(.writers = 2, .numa = RR_NUMA_NODES, .nodes = nodes, .node_count = 3)),
          RR_INVALID, "each of 2 writers", "got 3");
    FAILS(try_create(CREATE(.numa = RR_NUMA_NODES)), RR_INVALID, "got 0");
    FAILS(try_create(CREATE(.numa = RR_NUMA_NODES, .node_count = 1)), RR_INVALID, "NULL");
    FAILS(try_create(CREATE(.nodes = nodes, .node_count = 1)), RR_INVALID, "RR_NUMA_NODES");
    FAILS(try_create(CREATE(.numa = (rr_numa)99)), RR_INVALID, "99");
}

static void create_in_a_container(void *error)
{
    uint32_t node = usable_node();
    refuse_call(SYS_mbind, *(int *)error);
    refuse_call(SYS_get_mempolicy, *(int *)error);
    const rr_create_opts *explicit[] = {
        CREATE(.name = "t", .numa = RR_NUMA_LOCAL),
        CREATE(.name = "t", .numa = RR_NUMA_INTERLEAVE),
        CREATE(.name = "t", .numa = RR_NUMA_NODES, .nodes = &node, .node_count = 1),
    };
    for (size_t i = 0; i < COUNT(explicit); i++)
        FAILS(try_create(explicit[i]), RR_SYSTEM, "mbind", strerror(*(int *)error), "SYS_NICE");
    EQ(this_host().numa_error, *(int *)error);

    FILE *printed = tmpfile();
    int saved = dup(STDERR_FILENO);
    dup2(fileno(printed), STDERR_FILENO);
    rr_table *table = row_table(1000, CREATE(.writers = 4));
    bool unplaced = stat_is(table, "placement.applied", "none");
    dup2(saved, STDERR_FILENO);
    CHECK(unplaced);
    EQ(lseek(fileno(printed), 0, SEEK_END), 0);
    release(table);
}

TEST(placement, refused_mbind_fails_an_explicit_choice_but_not_auto)
{
    usable_node();
    child_join(child_start(create_in_a_container, &(int){EPERM}));
    child_join(child_start(create_in_a_container, &(int){ENOSYS}));
}

TEST(placement, table_with_no_nodes_is_near_everybody)
{
    rr_table *table = row_table(100, CREATE(.writers = 2, .numa = RR_NUMA_NONE));
    add_rows(new_writer(table, NULL), 0, 3);
    add_rows(new_writer(table, NULL), 0, 4);
    uint64_t count;
    OK(rr_available(new_sampler(table, SAMPLER(.local = true)), &count));
    EQ(count, 7);
    const uint32_t seats[] = {1, 1, 2};
    OK(rr_available(new_sampler(table, SAMPLER(.local = true, .writers = seats, .writer_count = 2)),
                    &count));
    EQ(count, 4);
    rr_sampler *sampler;
    FAILS(rr_sampler_open(table, SAMPLER(.local = true, .writers = seats, .writer_count = 3),
                          &sampler),
          RR_INVALID, "no writer 2");
    FAILS(rr_sampler_open(table, SAMPLER(.local = true, .writers = seats), &sampler), RR_INVALID,
          "empty");
    OK(rr_run_near(table, 1));
    FAILS(rr_run_near(table, 2), RR_INVALID, "no writer 2");
    FAILS(rr_run_near(NULL, 0), RR_INVALID, "NULL");
}

TEST(placement, huge_pages_hold_rows_and_take_no_more_room)
{
    if (this_host().huge_pages_error)
        harness_skip("the host has no huge pages for shared memory");
    rr_table *table = row_table(50000, CREATE(.huge_pages = true));
    double bytes = stat_number(table, "bytes");
    CHECK(stat_number(table, "placement.huge_bytes") > 0);
    CHECK(stat_number(table, "placement.huge_bytes") <= bytes);
    add_rows(new_writer(table, NULL), 0, 60000);
    check_table_holds(table, 10000, 50000);
    struct stat file;
    EQ(stat(scratch_only_file(), &file), 0);
    EQ(file.st_blocks * 512, bytes);
}

static void create_on_an_old_kernel(void *unused)
{
    (void)unused;
    refuse_call(SYS_madvise, EINVAL);
    FAILS(try_create(CREATE(.name = "t", .huge_pages = true)), RR_SYSTEM, "huge_pages", "6.1");
    EQ(this_host().huge_pages_error, EINVAL);
}

TEST(placement, huge_pages_that_the_kernel_lacks_are_an_error)
{
    child_join(child_start(create_on_an_old_kernel, NULL));
}
