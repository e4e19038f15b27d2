/* NUMA nodes and huge pages. libnuma gives the topology; policy is set by the system calls
 * themselves, since libnuma's wrappers print or exit when a container refuses them. */
#ifndef RR_OS_NUMA_H
#define RR_OS_NUMA_H

#include "base/base.h"

#define RRI_MAX_NODES 1024 /* the most that Linux can be built for */

/* Node ids in rising order. They may be sparse. */
struct rri_nodes {
    uint32_t count;
    int16_t ids[RRI_MAX_NODES];
};

/* The nodes that have memory and that this process may use. Never empty. */
void rri_usable_nodes(struct rri_nodes *nodes);

bool rri_host_has_one_node(void);

/* Keeps those that have a processor on which the calling thread may run. */
void rri_keep_runnable_nodes(struct rri_nodes *nodes);

/* The usable node nearest to the calling thread's processor. */
int rri_home_node(void);

/* Whether the calling thread has a memory policy, as under numactl. */
bool rri_has_memory_policy(void);

/* Confines the calling thread to a node's processors, among those that its cpuset allows. */
int rri_run_on_node(int node);

/* The rest act on a range of a shared-memory file, and return 0 or an errno. They map it for
 * themselves, so that a policy splits no lasting mapping. */

/* A policy holds for pages that are reserved after it. A full node spills to others, where
 * MPOL_BIND would wake the OOM killer. Offsets are multiples of a page. */
int rri_prefer_node(int fd, uint64_t offset, uint64_t bytes, int node);
int rri_interleave(int fd, uint64_t offset, uint64_t bytes, const struct rri_nodes *nodes);

/* Looks at one page in each of `samples` equal parts of a reserved range, or at every page if it
 * has no more, and adds one to that page's node in `found`. */
int rri_locate_pages(int fd, uint64_t offset, uint64_t bytes, uint64_t samples,
                     uint32_t found[RRI_MAX_NODES]);

/* Turns each whole 2 MiB of a reserved file into a huge page, and counts the bytes that became
 * one. Running short of huge pages is no error. */
int rri_collapse_pages(int fd, uint64_t bytes, uint64_t *huge_bytes);

#endif
