/* What the host offers, found by trying it. */
#include "base/error.h"
#include "base/sized.h"
#include "os/numa.h"
#include "os/queue.h"
#include "os/room.h"
#include "os/shm.h"

#include <liburing.h>

static int try_io_uring(void)
{
    struct io_uring ring;
    int result = rri_uring_open(&ring);
    if (result == 0)
        io_uring_queue_exit(&ring);
    return -result;
}

/* In a file with no name, so that nothing can be left behind. */
static void try_placement(rr_host_info *host, uint64_t room, int node)
{
    int fd = -1;
    uint64_t huge_bytes = 0;
    errno = ENOSPC;
    if (room < RRI_HUGE_PAGE || rri_shm_create(RRI_HUGE_PAGE, 0600, &fd) != RR_OK) {
        host->numa_error = host->huge_pages_error = errno;
    } else {
        host->numa_error = rri_prefer_node(fd, 0, RRI_HUGE_PAGE, node);
        host->huge_pages_error = rri_shm_reserve(fd, 0, RRI_HUGE_PAGE) == RR_OK
                                     ? rri_collapse_pages(fd, RRI_HUGE_PAGE, &huge_bytes)
                                     : errno;
    }
    if (!host->huge_pages_error && !huge_bytes)
        host->huge_pages_error = ENOMEM;
    rri_close(fd);
}

int rr_host(rr_host_info *info)
{
    RRI_REQUIRE(info);
    RRI_TRY(rri_check_size(info->size, RRI_FIRST_HOST_INFO_SIZE));
    struct rri_room room;
    RRI_TRY(rri_room(&room));
    struct rri_nodes nodes;
    rri_usable_nodes(&nodes);
    rr_host_info found = {
        .directory = rri_shm_directory(),
        .filesystem_room = room.left[RRI_LIMIT_FILESYSTEM],
        .memory_room = room.left[RRI_LIMIT_MEMORY],
        .cgroup_room = room.left[RRI_LIMIT_CGROUP],
        .nodes = nodes.count,
        .io_uring_error = try_io_uring(),
    };
    try_placement(&found, rri_min(found.memory_room, found.cgroup_room), nodes.ids[0]);
    rri_fill_sized(info, &found, sizeof found);
    return RR_OK;
}
