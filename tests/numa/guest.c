/* Placement, in virtual machines with several NUMA nodes.
 *
 * Where pages lie is asked of the kernel here, page by page, and not taken from stats. */
#include "guest/init.h"
#include "support/child.h"
#include "support/refuse.h"
#include "support/rows.h"
#include "support/scratch.h"
#include "support/stats.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <numaif.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NODES 3
#define PAGE 4096
#define MIB (1 << 20)
#define ROWS_PER_MIB (MIB / 136)
#define ROWS (24 * ROWS_PER_MIB)
#define ON(...)                                                                                    \
    .numa = RR_NUMA_NODES, .nodes = (uint32_t[]){__VA_ARGS__},                                     \
    .node_count = COUNT(((uint32_t[]){__VA_ARGS__}))

/* Node n has processor n. */
static void move_to(int node)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(node, &only);
    EQ(sched_setaffinity(0, sizeof only, &only), 0);
}

static int node_at(const void *address)
{
    int node = -1;
    void *page = (char *)address - (uintptr_t)address % PAGE;
    (void)*(const volatile char *)address;
    EQ(move_pages(0, 1, &page, NULL, &node, 0), 0);
    CHECK(node >= 0 && node < NODES);
    return node;
}

/* The share of the only table's pages that are on a node. */
static double share_on(int node)
{
    int fd = open(scratch_only_file(), O_RDONLY);
    off_t bytes = lseek(fd, 0, SEEK_END);
    char *at = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
    CHECK(at != MAP_FAILED);
    double there = 0;
    for (off_t offset = 0; offset < bytes; offset += PAGE)
        there += node_at(at + offset) == node;
    munmap(at, bytes);
    close(fd);
    return there * PAGE / (double)bytes;
}

static double share_in_stats(const rr_table *table, int node)
{
    for (int i = 0; i < stat_number(table, "placement.pages"); i++)
        if (stat_number(table, text("placement.pages.%d.node", i)) == node)
            return stat_number(table, text("placement.pages.%d.bytes", i)) /
                   stat_number(table, "bytes");
    return 0;
}

static void check_share(const rr_table *table, int node, double want, double tolerance)
{
    double got = share_on(node);
    CHECKF(fabs(got - want) <= tolerance, "%.3f of the pages are on node %d", got, node);
    double told = share_in_stats(table, node);
    CHECKF(fabs(told - got) <= (tolerance ? 0.1 : 0), "stats say %.3f, not %.3f", told, got);
}

/* Fills a seat's first ring in place, and looks where every 16th row went. */
static void check_rows_on(rr_table *table, int seat, int node, double least)
{
    EQ(rr_writer_node(table, seat), node);
    EQ(stat_number(table, text("writers.%d.node", seat)), node);
    rr_writer *writer = new_writer(table, WRITER(.index = seat));
    int rows = (int)stat_number(table, text("writers.%d.capacity", seat));
    double there = 0, looks = 0;
    for (int row = 0; row < rows; row++) {
        rr_buf values[ROW_FIELDS];
        OK(rr_reserve(writer, values, ROW_FIELDS, NULL));
        if (row % 16 == 0) {
            there += node_at(values[0].data) == node;
            looks++;
        }
        OK(rr_commit(writer, NULL));
    }
    CHECKF(there >= least * looks, "%.0f of %.0f rows are on node %d", there, looks, node);
    release(writer);
}

static void node_number_holds_every_page(void)
{
    for (int node = 0; node < 2; node++) {
        move_to(1 - node);
        rr_table *table = row_table(ROWS, CREATE(ON(node), .writers = 2));
        check_share(table, node, 1, 0);
        SAME_TEXT(stat_text(table, "placement.applied"), "nodes");
        release(table);
    }
}

static void local_is_the_node_of_the_creator(void)
{
    for (int node = 0; node < 2; node++) {
        move_to(node);
        rr_table *table = row_table(ROWS, CREATE(.numa = RR_NUMA_LOCAL));
        check_share(table, node, 1, 0);
        EQ(rr_writer_node(table, 0), node);
        release(table);
    }
}

static void list_puts_each_writer_on_its_node(void)
{
    const uint64_t capacities[] = {ROWS / 8, ROWS / 2, ROWS / 4};
    rr_table *table = row_table(0, CREATE(ON(1, 0, 1), .writers = 3, .capacities = capacities));
    for (int seat = 0; seat < 3; seat++)
        check_rows_on(table, seat, seat != 1, 0.99);
}

static void interleave_halves_the_pages(void)
{
    rr_table *table = row_table(ROWS, CREATE(.numa = RR_NUMA_INTERLEAVE));
    check_share(table, 1, 0.5, 0.01);
    SAME_TEXT(stat_text(table, "placement.applied"), "interleave");
    EQ(rr_writer_node(table, 0), -1);
}

static void auto_deals_writers_over_the_nodes(void)
{
    rr_table *table = row_table(ROWS, CREATE(.writers = 4));
    for (int seat = 0; seat < 4; seat++)
        check_rows_on(table, seat, seat % 2, 0.99);
    SAME_TEXT(stat_text(table, "placement.asked"), "auto");
    SAME_TEXT(stat_text(table, "placement.applied"), "nodes");
}

static void check_left_on_node_1(const rr_create_opts *opts)
{
    rr_table *table = row_table(ROWS, opts);
    check_share(table, 1, 1, 0);
    SAME_TEXT(stat_text(table, "placement.applied"), "none");
    release(table);
}

static void none_leaves_pages_to_the_kernel(void)
{
    move_to(1);
    check_left_on_node_1(CREATE(.numa = RR_NUMA_NONE, .writers = 4));
}

static void auto_respects_taskset(void)
{
    move_to(1);
    check_left_on_node_1(CREATE(.writers = 4));
}

static void auto_respects_numactl(void)
{
    EQ(set_mempolicy(MPOL_BIND, &(unsigned long){1 << 1}, 64), 0);
    check_left_on_node_1(CREATE(.writers = 4));
}

static void auto_carries_on_when_mbind_is_refused(void)
{
    refuse_call(SYS_mbind, EPERM);
    rr_table *table = row_table(ROWS, CREATE(.writers = 4));
    SAME_TEXT(stat_text(table, "placement.applied"), "none");
    CHECK(strstr(stat_text(table, "placement.note"), "mbind"));
    EQ(rr_writer_node(table, 1), -1);
    refuse_call(SYS_get_mempolicy, EPERM);
    SAME_TEXT(stat_text(table, "placement.pages"), "null");
}

static void huge_pages_keep_to_their_nodes(void)
{
    rr_table *table = row_table(2 * ROWS, CREATE(ON(1, 0), .writers = 2, .huge_pages = true));
    CHECK(stat_number(table, "placement.huge_bytes") >= 40 * MIB);
    check_rows_on(table, 0, 1, 0.9);
    check_rows_on(table, 1, 0, 0.9);
}

static void huge_pages_stay_interleaved(void)
{
    rr_table *table = row_table(2 * ROWS, CREATE(.numa = RR_NUMA_INTERLEAVE, .huge_pages = true));
    CHECK(stat_number(table, "placement.huge_bytes") >= 40 * MIB);
    check_share(table, 1, 0.5, 0.05);
}

static void thread_runs_near_a_writer(void)
{
    rr_table *table = row_table(1000, CREATE(ON(1, 0), .writers = 2));
    for (int seat = 0; seat < 2; seat++) {
        OK(rr_run_near(table, seat));
        cpu_set_t allowed;
        EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
        EQ(CPU_COUNT(&allowed), 1);
        EQ(sched_getcpu(), 1 - seat);
    }
}

static void running_near_respects_taskset(void)
{
    rr_table *table = row_table(1000, CREATE(ON(1, 0), .writers = 2));
    move_to(0);
    FAILS(rr_run_near(table, 0), RR_INVALID, "node 1", "taskset");
    OK(rr_run_near(table, 1));
    FAILS(rr_run_near(table, 0), RR_INVALID, "node 1", "taskset");
    EQ(sched_getcpu(), 0);
}

static void writer_prefers_its_node_among_equally_full_seats(void)
{
    rr_table *table = row_table(1000, CREATE(ON(0, 0, 1, 1), .writers = 4));
    rr_writer *filler = new_writer(table, WRITER(.index = 3));
    add_rows(filler, 0, 1);
    release(filler);
    move_to(1);
    static const int order[] = {2, 0, 1, 3};
    for (size_t i = 0; i < COUNT(order); i++)
        EQ(rr_writer_index(new_writer(table, NULL)), order[i]);
}

/* The seats that a sampler draws from, one bit each. */
static unsigned seats_drawn(rr_table *table, const rr_sampler_opts *opts)
{
    uint64_t serials[256], echoes[256][ECHO_WORDS];
    OK(rr_sample(new_sampler(table, opts), 256, BUFS(BUF(serials), BUF(echoes)), ROW_FIELDS, NULL));
    unsigned seats = 0;
    for (size_t i = 0; i < COUNT(serials); i++)
        seats |= 1u << serials[i];
    return seats;
}

static void local_sampler_draws_from_its_node(void)
{
    rr_table *table = row_table(1000, CREATE(ON(0, 1, 1), .writers = 3));
    for (int seat = 0; seat < 3; seat++)
        add_rows(new_writer(table, WRITER(.index = seat)), seat, 1);
    const uint32_t first_two[] = {0, 1};
    move_to(1);
    EQ(seats_drawn(table, NULL), 7);
    EQ(seats_drawn(table, SAMPLER(.local = true)), 6);
    EQ(seats_drawn(table, SAMPLER(.local = true, .writers = first_two, .writer_count = 2)), 2);
    rr_sampler *sampler;
    FAILS(rr_sampler_open(table, SAMPLER(.local = true, .writers = first_two, .writer_count = 1),
                          &sampler),
          RR_INVALID, "node 1");
    move_to(0);
    EQ(seats_drawn(table, SAMPLER(.local = true)), 1);
}

static void run_program(void *argv)
{
    CHECK(freopen("/output", "w", stdout));
    CHECK(execv(*(char **)argv, argv) == 0);
}

static const char *output_of(const char *const *argv)
{
    child_join(child_start(run_program, (void *)argv));
    char *output = new_zeroed(4096, 1);
    CHECK(read(open("/output", O_RDONLY), output, 4095) > 0);
    return output;
}

static void command_shows_memory_by_node(void)
{
    row_table(ROWS, CREATE(.name = "t", .writers = 2));
    const char *output = output_of(NAMES("/replayring", "stats", "t", NULL));
    CHECKF(strstr(output, "% on node 0, ") && strstr(output, "% on node 1"), "%s", output);
}

static void benchmark_covers_each_pair_of_nodes(void)
{
    int figures = 0;
    for (const char *at = output_of(NAMES("/numa", "20000", "2", NULL)); *at; at++)
        figures += strncmp(at, "x\n", 2) == 0;
    EQ(figures, 2 * 2 * 2);
}

/* The rest run where node 0 is large, node 1 has no memory, and node 2 is small. */

static void check_refused(uint64_t rows, const rr_create_opts *opts, int status, const char *words)
{
    rr_table *table;
    FAILS(rr_create(row_fields, ROW_FIELDS, rows, opts, &table), status, words);
    EQ(count_entries(scratch_dir()), 0);
}

static void node_with_no_memory_is_refused(void)
{
    check_refused(1000, CREATE(.name = "t", ON(1)), RR_INVALID, "0, 2");
}

static void local_on_a_node_with_no_memory_is_the_nearest(void)
{
    move_to(1);
    check_share(row_table(ROWS / 4, CREATE(.numa = RR_NUMA_LOCAL)), 2, 1, 0);
}

static void auto_deals_over_sparse_ids(void)
{
    rr_table *table = row_table(ROWS / 2, CREATE(.writers = 3));
    for (int seat = 0; seat < 3; seat++)
        check_rows_on(table, seat, seat % 2 * 2, 0.99);
}

static void interleave_spans_sparse_ids(void)
{
    check_share(row_table(ROWS / 2, CREATE(.numa = RR_NUMA_INTERLEAVE)), 2, 0.5, 0.01);
}

static void node_that_is_too_small_is_refused(void)
{
    check_refused(96 * ROWS_PER_MIB, CREATE(.name = "t", ON(2)), RR_NO_SPACE, "node 2");
    check_refused(160 * ROWS_PER_MIB, CREATE(.name = "t", .numa = RR_NUMA_INTERLEAVE), RR_NO_SPACE,
                  "node 2");
}

static void auto_spills_from_a_small_node_and_says_so(void)
{
    rr_table *table = row_table(160 * ROWS_PER_MIB, CREATE(.writers = 2));
    CHECK(strstr(stat_text(table, "placement.note"), "node 2"));
    check_share(table, 2, 0.2, 0.2);
}

static const struct guest_test tests[] = {
    CASE("even", node_number_holds_every_page),
    CASE("even", local_is_the_node_of_the_creator),
    CASE("even", list_puts_each_writer_on_its_node),
    CASE("even", interleave_halves_the_pages),
    CASE("even", auto_deals_writers_over_the_nodes),
    CASE("even", none_leaves_pages_to_the_kernel),
    CASE("even", auto_respects_taskset),
    CASE("even", auto_respects_numactl),
    CASE("even", auto_carries_on_when_mbind_is_refused),
    CASE("even", huge_pages_keep_to_their_nodes),
    CASE("even", huge_pages_stay_interleaved),
    CASE("even", thread_runs_near_a_writer),
    CASE("even", running_near_respects_taskset),
    CASE("even", writer_prefers_its_node_among_equally_full_seats),
    CASE("even", local_sampler_draws_from_its_node),
    CASE("even", command_shows_memory_by_node),
    CASE("even", benchmark_covers_each_pair_of_nodes),
    CASE("uneven", node_with_no_memory_is_refused),
    CASE("uneven", local_on_a_node_with_no_memory_is_the_nearest),
    CASE("uneven", auto_deals_over_sparse_ids),
    CASE("uneven", interleave_spans_sparse_ids),
    CASE("uneven", node_that_is_too_small_is_refused),
    CASE("uneven", auto_spills_from_a_small_node_and_says_so),
};

int main(void)
{
    return guest_main(tests, COUNT(tests));
}
