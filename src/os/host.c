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
    if (result < 0)
        return -result;
    /* A seccomp profile may allow a ring, and refuse its use. */
    io_uring_prep_nop(io_uring_get_sqe(&ring));
    result = io_uring_submit(&ring);
    io_uring_queue_exit(&ring);
    return result < 0 ? -result : 0;
}

static int try_huge_pages(int fd, uint64_t room)
{
    uint64_t bytes = rri_huge_page_bytes();
    /* The small pages are copied into the huge one. */
    if (room / 2 < bytes)
        return ENOMEM;
    uint64_t huge_bytes = 0;
    int error =
        rri_shm_reserve(fd, 0, bytes) == RR_OK ? rri_collapse_pages(fd, bytes, &huge_bytes) : errno;
    return error || huge_bytes ? error : ENOMEM;
}

/* In a file with no name, so that nothing can be left behind. */
static void try_placement(rr_host_info *host, uint64_t room, int node)
{
    int fd = -1;
    errno = EFBIG;
    if (rri_shm_create(rri_shm_directory(), rri_huge_page_bytes(), 0600, &fd) != RR_OK) {
        host->numa_error = host->huge_pages_error = errno;
    } else {
        host->numa_error = rri_prefer_node(fd, 0, rri_huge_page_bytes(), node);
        host->huge_pages_error = try_huge_pages(fd, room);
    }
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
