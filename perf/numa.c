/* Local against remote sampling: the time to draw 256 rows on each node from a table on each node.
 *
 *     numa [ROWS [BATCHES]]
 *
 * A table should be several times the size of the last-level cache. The figures are medians of
 * rounds in which the sampler's node alternates, and every batch that ends a round is checked. */
#include <replayring.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WORDS 21 /* 168 bytes, as in the vector workload */
#define BATCH 256
#define ROUNDS 15
#define MOST_NODES 64
#define NODE_IDS 1024

static long batches = 2000; /* in a round */

static const rr_field field = {.name = "row", .dtype = RR_UINT64, .ndim = 1, .shape = {WORDS}};

/* A node with both memory and processors, and a tiny table there for rr_run_near(). */
struct node {
    uint32_t id;
    rr_table *anchor;
};

static void require(int status)
{
    if (status != RR_OK) {
        fprintf(stderr, "numa: %s\n", rr_last_error());
        exit(1);
    }
}

static int create_on(uint32_t node, uint64_t rows, bool huge_pages, rr_table **table)
{
    rr_create_opts opts = RR_CREATE_OPTS_INIT;
    opts.numa = RR_NUMA_NODES;
    opts.nodes = &node;
    opts.node_count = 1;
    opts.huge_pages = huge_pages;
    return rr_create(&field, 1, rows, &opts, table);
}

static int find_nodes(struct node *nodes)
{
    int count = 0;
    for (uint32_t id = 0; id < NODE_IDS && count < MOST_NODES; id++) {
        rr_table *anchor = NULL;
        int status = create_on(id, 1, false, &anchor);
        if (status == RR_OK && rr_run_near(anchor, 0) == RR_OK)
            nodes[count++] = (struct node){id, anchor};
        else
            rr_close(anchor);
        require(status == RR_INVALID ? RR_OK : status);
    }
    return count;
}

static void fill(rr_table *table)
{
    rr_writer *writer;
    require(rr_writer_open(table, NULL, &writer));
    for (uint64_t serial = 0; serial < rr_table_capacity(table); serial++) {
        uint64_t row[WORDS];
        for (int i = 0; i < WORDS; i++)
            row[i] = serial + i;
        require(rr_add(writer, &(rr_buf){row, sizeof row}, 1, NULL));
    }
    rr_writer_close(writer);
}

static double microseconds_per_batch(rr_sampler *sampler)
{
    static uint64_t rows[BATCH][WORDS];
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < batches; i++)
        require(rr_sample(sampler, BATCH, &(rr_buf){rows, sizeof rows}, 1, NULL));
    clock_gettime(CLOCK_MONOTONIC, &end);
    for (int i = 0; i < BATCH; i++) {
        if (rows[i][WORDS - 1] != rows[i][0] + WORDS - 1) {
            fputs("numa: a row is wrong\n", stderr);
            exit(1);
        }
    }
    double seconds = (double)(end.tv_sec - start.tv_sec);
    return (seconds * 1e6 + (double)(end.tv_nsec - start.tv_nsec) / 1e3) / (double)batches;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const struct node *nodes, int count, int home, uint64_t rows, bool huge_pages)
{
    rr_table *table;
    rr_sampler *sampler;
    require(create_on(nodes[home].id, rows, huge_pages, &table));
    fill(table);
    require(rr_sampler_open(table, NULL, &sampler));
    double times[MOST_NODES][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < count; i++) {
            require(rr_run_near(nodes[i].anchor, 0));
            times[i][round] = microseconds_per_batch(sampler);
        }
    }
    for (int i = 0; i < count; i++)
        qsort(times[i], ROUNDS, sizeof times[i][0], ascending);
    for (int i = 0; i < count; i++)
        printf("%-5s %8u %10u %12.2f %11.2fx\n", huge_pages ? "huge" : "small", nodes[home].id,
               nodes[i].id, times[i][ROUNDS / 2], times[i][ROUNDS / 2] / times[home][ROUNDS / 2]);
    rr_sampler_close(sampler);
    rr_close(table);
}

int main(int argc, char **argv)
{
    long long rows = argc > 1 ? strtoll(argv[1], NULL, 10) : 4000000;
    batches = argc > 2 ? strtol(argv[2], NULL, 10) : batches;
    if (argc > 3 || rows <= 0 || batches <= 0) {
        fputs("usage: numa [ROWS [BATCHES]]\n", stderr);
        return 2;
    }
    rr_host_info host = {.size = sizeof host};
    require(rr_host(&host));
    struct node nodes[MOST_NODES];
    int count = find_nodes(nodes);
    if (count < 2)
        puts("This host has one node, so there is no remote figure.");
    puts("pages table on sampler on us per batch against local");
    for (int huge_pages = 0; huge_pages <= !host.huge_pages_error; huge_pages++)
        for (int home = 0; home < count; home++)
            measure(nodes, count, home, (uint64_t)rows, huge_pages);
    for (int i = 0; i < count; i++)
        rr_close(nodes[i].anchor);
    return 0;
}
