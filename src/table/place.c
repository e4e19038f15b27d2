#include "table/place.h"

#include "base/text.h"
#include "os/numa.h"

#define LEAST_SAMPLES 16
#define BYTES_PER_SAMPLE (UINT64_C(2) << 20)
#define INTERLEAVE_SAMPLES 4096

struct placing {
    const rr_table *table;
    const struct rri_file_opts *opts;
    uint32_t seats;
    rr_numa applied;        /* none, interleave or nodes */
    struct rri_nodes nodes; /* dealt in turn, to pages or to seats, unless the options list them */
    enum rri_placement_note note;
    int detail;
};

static int check_node(const struct rri_nodes *usable, uint32_t node)
{
    for (uint32_t i = 0; i < usable->count; i++) {
        if ((uint32_t)usable->ids[i] == node)
            return RR_OK;
    }
    char list[256] = "";
    for (uint32_t i = 0; i < usable->count; i++)
        rri_append(list, sizeof list, "%s%d", i ? ", " : "", usable->ids[i]);
    return rri_fail(RR_INVALID,
                    "`numa`: node %u does not exist, has no memory, or is outside this process's "
                    "cpuset; it may use %s",
                    node, list);
}

/* Nodes with no processor of ours, such as a GPU's or a CXL device's, are no place for a writer. */
static void choose_automatically(struct placing *placing)
{
    if (placing->nodes.count > 1)
        rri_keep_runnable_nodes(&placing->nodes);
    if (placing->nodes.count <= 1)
        placing->applied = RR_NUMA_NONE;
    else if (rri_has_memory_policy()) {
        placing->applied = RR_NUMA_NONE;
        placing->note = RRI_OWN_POLICY;
    }
}

static int choose(struct placing *placing)
{
    const struct rri_file_opts *opts = placing->opts;
    placing->applied = RR_NUMA_NONE;
    if (opts->file || opts->numa == RR_NUMA_NONE ||
        (opts->numa == RR_NUMA_AUTO && placing->seats == 1))
        return RR_OK;
    placing->applied = opts->numa == RR_NUMA_INTERLEAVE ? RR_NUMA_INTERLEAVE : RR_NUMA_NODES;
    rri_usable_nodes(&placing->nodes);
    for (uint32_t i = 0; i < opts->node_count; i++)
        RRI_TRY(check_node(&placing->nodes, opts->nodes[i]));
    if (opts->numa == RR_NUMA_AUTO)
        choose_automatically(placing);
    if (opts->numa == RR_NUMA_LOCAL || opts->node_count == 1) {
        placing->nodes.ids[0] = (int16_t)(opts->node_count ? (int)opts->nodes[0] : rri_home_node());
        placing->nodes.count = 1;
    }
    return RR_OK;
}

/* A range of the file that goes to one node. */
struct run {
    struct rri_extent extent;
    int node;
};

static int nth_node(const struct placing *placing, uint64_t n)
{
    return placing->opts->node_count > 1 ? (int)placing->opts->nodes[n]
                                         : placing->nodes.ids[n % placing->nodes.count];
}

/* Whether the kernel deals the pages out, one by one. Collapsing would then put all on one node. */
static bool kernel_interleaves(const struct placing *placing)
{
    return placing->applied == RR_NUMA_INTERLEAVE && !placing->opts->huge_pages;
}

/* False past the last run. */
static bool find_run(const struct placing *placing, uint64_t index, struct run *run)
{
    uint64_t bytes = placing->table->config.layout.bytes;
    if (placing->applied == RR_NUMA_NONE || kernel_interleaves(placing))
        return false;
    if (placing->applied == RR_NUMA_INTERLEAVE) {
        uint64_t huge_page = rri_huge_page_bytes();
        uint64_t offset = index * huge_page;
        run->extent = (struct rri_extent){offset, rri_min(huge_page, rri_sub_sat(bytes, offset))};
    } else if (placing->nodes.count == 1) {
        run->extent = (struct rri_extent){0, index == 0 ? bytes : 0};
    } else {
        run->extent = index < placing->seats ? rri_seat_extent(placing->table, (uint32_t)index)
                                             : (struct rri_extent){0};
    }
    if (run->extent.bytes == 0)
        return false;
    run->node = nth_node(placing, index);
    return true;
}

static int set_policy(struct placing *placing)
{
    int fd = placing->table->shared.fd;
    int error = 0;
    if (kernel_interleaves(placing))
        error = rri_interleave(fd, 0, placing->table->config.layout.bytes, &placing->nodes);
    struct run run;
    for (uint64_t i = 0; !error && find_run(placing, i, &run); i++)
        error = rri_prefer_node(fd, run.extent.offset, run.extent.bytes, run.node);
    if (!error)
        return RR_OK;
    placing->applied = RR_NUMA_NONE;
    placing->note = RRI_REFUSED;
    placing->detail = errno = error;
    if (placing->opts->numa == RR_NUMA_AUTO)
        return RR_OK;
    return rri_fail_system("`numa` cannot be had (\"auto\" would carry on without it; in Docker, "
                           "--cap-add SYS_NICE allows it): mbind");
}

/* A node that has clearly less than its share of the interleaved pages, or RR_NO_NODE. */
static int find_slighted_node(const struct placing *placing, uint32_t *found)
{
    uint64_t bytes = placing->table->config.layout.bytes;
    if (rri_locate_pages(placing->table->shared.fd, 0, bytes, INTERLEAVE_SAMPLES, found) != 0)
        return RR_NO_NODE;
    uint64_t share = rri_min(bytes / rri_page_bytes(), INTERLEAVE_SAMPLES) / placing->nodes.count;
    for (uint32_t i = 0; i < placing->nodes.count; i++) {
        uint64_t lack = rri_sub_sat(share, found[placing->nodes.ids[i]]);
        if (lack * lack > 36 * share) /* six standard deviations */
            return placing->nodes.ids[i];
    }
    return RR_NO_NODE;
}

/* A node that was too full to take what it was given, or RR_NO_NODE. Once a node is full it stays
 * so, which is why a page from each 2 MiB tells enough. */
static int find_full_node(const struct placing *placing)
{
    uint32_t found[RRI_MAX_NODES] = {0};
    if (placing->applied == RR_NUMA_NONE || rri_host_has_one_node())
        return RR_NO_NODE;
    if (kernel_interleaves(placing))
        return find_slighted_node(placing, found);
    struct run run;
    for (uint64_t i = 0; find_run(placing, i, &run); i++) {
        uint64_t pages = rri_divide_up(run.extent.bytes, rri_page_bytes());
        uint64_t samples =
            rri_min(rri_max(run.extent.bytes / BYTES_PER_SAMPLE, LEAST_SAMPLES), pages);
        found[run.node] = 0;
        if (rri_locate_pages(placing->table->shared.fd, run.extent.offset, run.extent.bytes,
                             samples, found) != 0)
            break;
        if (found[run.node] < samples)
            return run.node;
    }
    return RR_NO_NODE;
}

static int verify(struct placing *placing)
{
    int full = find_full_node(placing);
    if (full == RR_NO_NODE)
        return RR_OK;
    placing->note = RRI_SPILLED;
    placing->detail = full;
    if (placing->opts->numa == RR_NUMA_AUTO)
        return RR_OK;
    return rri_fail(RR_NO_SPACE,
                    "the table takes %s, and node %d has too little free memory for its part "
                    "(cached files count as used); choose other nodes, or `numa` = \"auto\"",
                    rri_bytes(placing->table->config.layout.bytes).text, full);
}

static int make_huge_pages(const rr_table *table)
{
    uint64_t huge_bytes;
    errno = rri_collapse_pages(table->shared.fd, table->config.layout.bytes, &huge_bytes);
    if (errno)
        return rri_fail_system("`huge_pages` needs a tmpfs on Linux 6.1 or later, where "
                               "transparent huge pages are not denied: MADV_COLLAPSE");
    RRI_POKE(&table->shared.control->placement.huge_bytes, huge_bytes);
    return RR_OK;
}

static void record(const struct placing *placing)
{
    struct rri_placement *placement = &placing->table->shared.control->placement;
    RRI_POKE(&placement->asked, placing->opts->numa);
    RRI_POKE(&placement->applied, placing->applied);
    RRI_POKE(&placement->note, placing->note);
    RRI_POKE(&placement->detail, (uint32_t)placing->detail);
    RRI_POKE(&placement->huge_pages, placing->opts->huge_pages);
    for (uint32_t i = 0; placing->applied == RR_NUMA_NODES && i < placing->seats; i++)
        RRI_POKE(&placing->table->seats[i].node, (uint32_t)nth_node(placing, i) + 1);
}

int rri_place(rr_table *table, const struct rri_file_opts *opts, int (*reserve)(rr_table *table))
{
    struct placing placing = {
        .table = table, .opts = opts, .seats = rri_settings_of(table)->writers};
    RRI_TRY(choose(&placing));
    RRI_TRY(set_policy(&placing));
    RRI_TRY(reserve(table));
    RRI_TRY(verify(&placing));
    if (opts->huge_pages)
        RRI_TRY(make_huge_pages(table));
    record(&placing);
    return RR_OK;
}
