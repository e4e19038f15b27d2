#include "table/place.h"

#include "base/text.h"
#include "os/numa.h"

#define LEAST_SAMPLES 16
#define INTERLEAVE_SAMPLES 4096

struct siting {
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
static void choose_automatically(struct siting *siting)
{
    if (siting->nodes.count > 1)
        rri_keep_runnable_nodes(&siting->nodes);
    if (siting->nodes.count <= 1)
        siting->applied = RR_NUMA_NONE;
    else if (rri_has_memory_policy()) {
        siting->applied = RR_NUMA_NONE;
        siting->note = RRI_OWN_POLICY;
    }
}

static int choose(struct siting *siting)
{
    const struct rri_file_opts *opts = siting->opts;
    siting->applied = RR_NUMA_NONE;
    if (opts->numa == RR_NUMA_NONE || (opts->numa == RR_NUMA_AUTO && siting->seats == 1))
        return RR_OK;
    siting->applied = opts->numa == RR_NUMA_INTERLEAVE ? RR_NUMA_INTERLEAVE : RR_NUMA_NODES;
    rri_usable_nodes(&siting->nodes);
    for (uint32_t i = 0; i < opts->node_count; i++)
        RRI_TRY(check_node(&siting->nodes, opts->nodes[i]));
    if (opts->numa == RR_NUMA_AUTO)
        choose_automatically(siting);
    if (opts->numa == RR_NUMA_LOCAL || opts->node_count == 1) {
        siting->nodes.ids[0] = (int16_t)(opts->node_count ? (int)opts->nodes[0] : rri_home_node());
        siting->nodes.count = 1;
    }
    return RR_OK;
}

/* A range of the file that goes to one node. */
struct run {
    struct rri_extent extent;
    int node;
};

static int nth_node(const struct siting *siting, uint64_t n)
{
    return siting->opts->node_count > 1 ? (int)siting->opts->nodes[n]
                                        : siting->nodes.ids[n % siting->nodes.count];
}

/* Whether the kernel deals the pages out, one by one. Collapsing would then put all on one node. */
static bool kernel_interleaves(const struct siting *siting)
{
    return siting->applied == RR_NUMA_INTERLEAVE && !siting->opts->huge_pages;
}

/* False past the last run. */
static bool find_run(const struct siting *siting, uint64_t index, struct run *run)
{
    uint64_t bytes = siting->table->config.layout.bytes;
    if (siting->applied == RR_NUMA_NONE || kernel_interleaves(siting))
        return false;
    if (siting->applied == RR_NUMA_INTERLEAVE) {
        uint64_t offset = index * RRI_HUGE_PAGE;
        run->extent =
            (struct rri_extent){offset, rri_min(RRI_HUGE_PAGE, rri_sub_sat(bytes, offset))};
    } else if (siting->nodes.count == 1) {
        run->extent = (struct rri_extent){0, index == 0 ? bytes : 0};
    } else {
        run->extent = index < siting->seats ? rri_seat_extent(siting->table, (uint32_t)index)
                                            : (struct rri_extent){0};
    }
    if (run->extent.bytes == 0)
        return false;
    run->node = nth_node(siting, index);
    return true;
}

static int set_policy(struct siting *siting)
{
    int fd = siting->table->shared.fd;
    int error = 0;
    if (kernel_interleaves(siting))
        error = rri_interleave(fd, 0, siting->table->config.layout.bytes, &siting->nodes);
    struct run run;
    for (uint64_t i = 0; !error && find_run(siting, i, &run); i++)
        error = rri_prefer_node(fd, run.extent.offset, run.extent.bytes, run.node);
    if (!error)
        return RR_OK;
    siting->applied = RR_NUMA_NONE;
    siting->note = RRI_REFUSED;
    siting->detail = errno = error;
    if (siting->opts->numa == RR_NUMA_AUTO)
        return RR_OK;
    return rri_fail_system("`numa` cannot be had (\"auto\" would carry on without it; in Docker, "
                           "--cap-add SYS_NICE allows it): mbind");
}

/* A node that has clearly less than its share of the interleaved pages, or RR_NO_NODE. */
static int find_slighted_node(const struct siting *siting, uint32_t *found)
{
    uint64_t bytes = siting->table->config.layout.bytes;
    if (rri_locate_pages(siting->table->shared.fd, 0, bytes, INTERLEAVE_SAMPLES, found) != 0)
        return RR_NO_NODE;
    uint64_t share = rri_min(bytes / rri_page_bytes(), INTERLEAVE_SAMPLES) / siting->nodes.count;
    for (uint32_t i = 0; i < siting->nodes.count; i++) {
        uint64_t lack = rri_sub_sat(share, found[siting->nodes.ids[i]]);
        if (lack * lack > 36 * share) /* six standard deviations */
            return siting->nodes.ids[i];
    }
    return RR_NO_NODE;
}

/* A node that was too full to take what it was given, or RR_NO_NODE. Once a node is full it stays
 * so, which is why a page from each 2 MiB tells enough. */
static int find_full_node(const struct siting *siting)
{
    uint32_t found[RRI_MAX_NODES] = {0};
    if (siting->applied == RR_NUMA_NONE || rri_host_has_one_node())
        return RR_NO_NODE;
    if (kernel_interleaves(siting))
        return find_slighted_node(siting, found);
    struct run run;
    for (uint64_t i = 0; find_run(siting, i, &run); i++) {
        uint64_t pages = rri_divide_up(run.extent.bytes, rri_page_bytes());
        uint64_t samples = rri_min(rri_max(run.extent.bytes / RRI_HUGE_PAGE, LEAST_SAMPLES), pages);
        found[run.node] = 0;
        if (rri_locate_pages(siting->table->shared.fd, run.extent.offset, run.extent.bytes, samples,
                             found) != 0)
            break;
        if (found[run.node] < samples)
            return run.node;
    }
    return RR_NO_NODE;
}

static int verify(struct siting *siting)
{
    int full = find_full_node(siting);
    if (full == RR_NO_NODE)
        return RR_OK;
    siting->note = RRI_SPILLED;
    siting->detail = full;
    if (siting->opts->numa == RR_NUMA_AUTO)
        return RR_OK;
    return rri_fail(RR_NO_SPACE,
                    "the table takes %s, and node %d has too little free memory for its part "
                    "(cached files count as used); choose other nodes, or `numa` = \"auto\"",
                    rri_bytes(siting->table->config.layout.bytes).text, full);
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

static void record(const struct siting *siting)
{
    struct rri_placement *placement = &siting->table->shared.control->placement;
    RRI_POKE(&placement->asked, siting->opts->numa);
    RRI_POKE(&placement->applied, siting->applied);
    RRI_POKE(&placement->note, siting->note);
    RRI_POKE(&placement->detail, (uint32_t)siting->detail);
    RRI_POKE(&placement->huge_pages, siting->opts->huge_pages);
    for (uint32_t i = 0; siting->applied == RR_NUMA_NODES && i < siting->seats; i++)
        RRI_POKE(&siting->table->seats[i].node, (uint32_t)nth_node(siting, i) + 1);
}

int rri_place(rr_table *table, const struct rri_file_opts *opts, int (*reserve)(rr_table *table))
{
    struct siting siting = {.table = table, .opts = opts, .seats = rri_settings_of(table)->writers};
    RRI_TRY(choose(&siting));
    RRI_TRY(set_policy(&siting));
    RRI_TRY(reserve(table));
    RRI_TRY(verify(&siting));
    if (opts->huge_pages)
        RRI_TRY(make_huge_pages(table));
    record(&siting);
    return RR_OK;
}
