/* NUMA nodes, and what the host offers. Include <replayring.h>, which has the rules that all calls
 * share. */
#ifndef REPLAYRING_HOST_H
#define REPLAYRING_HOST_H

#include "table.h"

RR_BEGIN

#define RR_NO_NODE (-1)

/* Returns the NUMA node that a seat's rings were placed on, or RR_NO_NODE. */
RR_API int rr_writer_node(const rr_table *table, uint32_t writer);

/* Confines the calling thread to those processors of that seat's node that its affinity allows,
 * or allowed before an earlier call. If the seat has no node, it does nothing. It gives RR_INVALID
 * if the node has no processor that this process may use. */
RR_API int rr_run_near(const rr_table *table, uint32_t writer);

typedef struct rr_host_info {
    size_t size;           /* set by the caller: sizeof(rr_host_info) */
    const char *directory; /* where tables live; lasts until the environment changes */
    /* The bytes that each limit leaves for a new table, or UINT64_MAX if there is no such limit. */
    uint64_t filesystem_room;
    uint64_t memory_room;
    uint64_t cgroup_room;
    uint32_t nodes; /* NUMA nodes whose memory this process may use */
    /* Each is 0 if the feature works, and otherwise an errno. */
    int32_t numa_error;
    int32_t huge_pages_error;
    int32_t io_uring_error;
} rr_host_info;

/* Says what the host offers, by trying it on one huge page of shared memory. */
RR_API int rr_host(rr_host_info *info);

RR_END

#endif
