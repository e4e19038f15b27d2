#include "os/numa.h"

#include "base/error.h"
#include "base/text.h"
#include "os/shm.h"

#include <limits.h>
#include <numa.h>
#include <numaif.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

#define WORD_BITS (sizeof(unsigned long) * CHAR_BIT)
#define MASK_BITS (RRI_MAX_NODES + 1) /* the kernel reads one bit fewer than it is told */

struct mask {
    unsigned long words[RRI_MAX_NODES / WORD_BITS];
};

static void add_to_mask(struct mask *mask, int node)
{
    mask->words[node / WORD_BITS] |= 1UL << node % WORD_BITS;
}

void rri_usable_nodes(struct rri_nodes *nodes)
{
    struct mask mask = {{0}};
    struct bitmask current = {RRI_MAX_NODES, mask.words};
    /* Where the call is refused, libnuma has what /proc said when the process started. */
    bool refused = get_mempolicy(NULL, mask.words, MASK_BITS, NULL, MPOL_F_MEMS_ALLOWED) < 0;
    const struct bitmask *allowed = refused ? numa_all_nodes_ptr : &current;
    nodes->count = 0;
    for (int node = 0; allowed && node < RRI_MAX_NODES; node++)
        if (numa_bitmask_isbitset(allowed, (unsigned)node))
            nodes->ids[nodes->count++] = (int16_t)node;
    if (nodes->count == 0)
        nodes->ids[nodes->count++] = 0;
}

bool rri_host_has_one_node(void)
{
    /* Without /sys libnuma finds no other node, but /proc may still tell of some. */
    return numa_max_node() <= 0 &&
           (!numa_all_nodes_ptr || numa_bitmask_weight(numa_all_nodes_ptr) <= 1);
}

/* libnuma prints a warning if it cannot read a node's files, so look first. */
static bool is_described(int node)
{
    char path[64] = "";
    rri_append(path, sizeof path, "/sys/devices/system/node/node%d/cpumap", node);
    return access(path, R_OK) == 0;
}

/* As many processors as Linux can be built for. */
struct processors {
    unsigned long words[8192 / WORD_BITS];
};

static bool processors_of(int node, struct processors *processors)
{
    *processors = (struct processors){{0}};
    struct bitmask mask = {sizeof *processors * CHAR_BIT, processors->words};
    return is_described(node) && numa_node_to_cpus(node, &mask) == 0;
}

static bool get_affinity(struct processors *processors)
{
    *processors = (struct processors){{0}};
    return sched_getaffinity(0, sizeof *processors, (cpu_set_t *)processors) == 0;
}

/* Leaves in `own` those that are also `allowed`. False if none is left. */
static bool narrow(struct processors *own, const struct processors *allowed)
{
    unsigned long any = 0;
    for (size_t word = 0; word < RRI_COUNT_OF(own->words); word++)
        any |= own->words[word] &= allowed->words[word];
    return any;
}

void rri_keep_runnable_nodes(struct rri_nodes *nodes)
{
    struct processors allowed;
    if (!get_affinity(&allowed))
        return;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < nodes->count; i++) {
        struct processors own;
        if (processors_of(nodes->ids[i], &own) && narrow(&own, &allowed))
            nodes->ids[kept++] = nodes->ids[i];
    }
    nodes->count = kept;
}

int rri_home_node(void)
{
    struct rri_nodes usable;
    rri_usable_nodes(&usable);
    int home = usable.ids[0];
    unsigned here;
    if (usable.count == 1 || syscall(SYS_getcpu, NULL, &here, NULL) < 0)
        return home;
    for (uint32_t i = 0; i < usable.count; i++)
        if (usable.ids[i] == (int)here)
            return (int)here;
    for (uint32_t i = 1; i < usable.count && is_described((int)here); i++)
        if (numa_distance((int)here, usable.ids[i]) < numa_distance((int)here, home))
            home = usable.ids[i];
    return home;
}

bool rri_has_memory_policy(void)
{
    int mode;
    return get_mempolicy(&mode, NULL, 0, NULL, 0) == 0 && mode != MPOL_DEFAULT;
}

/* From before rri_run_on_node() first narrowed one. */
static struct processors first_affinity;

static void remember_affinity(void)
{
    (void)get_affinity(&first_affinity);
}

/* An affinity that the user narrowed, as with taskset, binds. One that is just what an earlier
 * call would have left, in this thread or the one that started it, does not. */
static bool find_allowed(struct processors *allowed)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, remember_affinity);
    if (!get_affinity(allowed))
        return false;
    for (int node = 0; node <= numa_max_node(); node++) {
        struct processors own;
        if (processors_of(node, &own) && narrow(&own, &first_affinity) &&
            memcmp(&own, allowed, sizeof own) == 0)
            *allowed = first_affinity;
    }
    return true;
}

int rri_run_on_node(int node)
{
    struct processors own;
    struct processors allowed;
    if (!processors_of(node, &own))
        return rri_fail(RR_INVALID, "/sys does not list the processors of node %d", node);
    if (find_allowed(&allowed)) {
        errno = EINVAL;
        if (narrow(&own, &allowed) && sched_setaffinity(0, sizeof own, (cpu_set_t *)&own) == 0)
            return RR_OK;
    }
    if (errno == EINVAL)
        return rri_fail(RR_INVALID,
                        "node %d has no processor that this process may use, by its cpuset and "
                        "its affinity (see `taskset`)",
                        node);
    return rri_fail_system("cannot move the thread to node %d", node);
}

static int set_policy(int fd, uint64_t offset, uint64_t bytes, int mode, const struct mask *mask)
{
    void *at = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, (off_t)offset);
    if (at == MAP_FAILED)
        return errno;
    int error = mbind(at, bytes, mode, mask->words, MASK_BITS, 0) < 0 ? errno : 0;
    munmap(at, bytes);
    return error;
}

int rri_prefer_node(int fd, uint64_t offset, uint64_t bytes, int node)
{
    struct mask mask = {{0}};
    add_to_mask(&mask, node);
    return set_policy(fd, offset, bytes, MPOL_PREFERRED, &mask);
}

int rri_interleave(int fd, uint64_t offset, uint64_t bytes, const struct rri_nodes *nodes)
{
    struct mask mask = {{0}};
    for (uint32_t i = 0; i < nodes->count; i++)
        add_to_mask(&mask, nodes->ids[i]);
    return set_policy(fd, offset, bytes, MPOL_INTERLEAVE, &mask);
}

int rri_locate_pages(int fd, uint64_t offset, uint64_t bytes, uint64_t samples,
                     uint32_t found[RRI_MAX_NODES])
{
    char *at = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, (off_t)offset);
    if (at == MAP_FAILED)
        return errno;
    uint64_t page_bytes = rri_page_bytes();
    uint64_t pages = rri_divide_up(bytes, page_bytes);
    samples = rri_min(samples, pages);
    int error = 0;
    for (uint64_t i = 0; i < samples && !error; i++) {
        uint64_t first = i * pages / samples;
        uint64_t length = (i + 1) * pages / samples - first;
        /* An even stride could fall in step with interleaving, and see one node only. */
        uint64_t scatter = (i + 1) * UINT64_C(0x9e3779b97f4a7c15);
        scatter = (scatter ^ scatter >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 32;
        char *page = at + (first + scatter % length) * page_bytes;
        /* Unlike move_pages(), this maps the page by itself, and cannot raise SIGBUS. */
        int node;
        if (get_mempolicy(&node, NULL, 0, page, MPOL_F_NODE | MPOL_F_ADDR) < 0)
            error = errno;
        else if (node >= 0 && node < RRI_MAX_NODES)
            found[node]++;
    }
    munmap(at, bytes);
    return error;
}

static int collapse_one(char *at)
{
    /* Linux 6.1 reports a failure unless the range has a page table already. */
    (void)*(volatile char *)at;
    /* EAGAIN means that somebody had a page locked for a moment. */
    for (int tries = 0; tries < 3; tries++) {
        if (madvise(at, rri_huge_page_bytes(), MADV_COLLAPSE) == 0)
            return 0;
        if (errno != EAGAIN)
            break;
    }
    return errno;
}

int rri_collapse_pages(int fd, uint64_t bytes, uint64_t *huge_bytes)
{
    *huge_bytes = 0;
    struct rri_mapping mapping;
    if (rri_map(fd, 0, bytes, true, &mapping) != RR_OK)
        return errno;
    int refusal = 0;
    uint64_t huge_page = rri_huge_page_bytes();
    for (uint64_t done = 0; done + huge_page <= bytes; done += huge_page) {
        int error = collapse_one(mapping.at + done);
        if (!error)
            *huge_bytes += huge_page;
        else if (error != EAGAIN && error != ENOMEM && error != EBUSY)
            refusal = error;
    }
    rri_unmap(&mapping);
    return *huge_bytes ? 0 : refusal;
}
