#include "os/queue.h"

#include "base/error.h"

#include <liburing.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define BUFFER_BUDGET (UINT64_C(16) << 20)
#define FEWEST_BUFFERS 4

static int do_without_uring(struct rri_queue *queue, int error)
{
    queue->uring_errno = errno = error;
    if (!queue->must_use_uring)
        return RR_OK;
    rri_set_error(true, "io_uring was asked for, but the kernel refuses it");
    return RR_SYSTEM;
}

int rri_uring_open(struct io_uring *ring)
{
    struct rri_low_descriptors low;
    rri_hold_low_descriptors(&low);
    int result = io_uring_queue_init(RRI_QUEUE_DEPTH, ring, 0);
    /* liburing keeps the number, so it cannot be moved. */
    (void)rri_release_low_descriptors(&low, -1);
    /* The feature came with the plain read and write operations, in Linux 5.6. */
    if (result == 0 && !(ring->features & IORING_FEAT_RW_CUR_POS)) {
        io_uring_queue_exit(ring);
        return -ENOSYS;
    }
    return result;
}

static int open_ring(struct rri_queue *queue)
{
    struct io_uring *ring = calloc(1, sizeof *ring);
    if (!ring)
        return rri_fail_memory();
    int result = rri_uring_open(ring);
    if (result < 0) {
        free(ring);
        return do_without_uring(queue, -result);
    }
    queue->ring = ring;
    /* Otherwise the kernel's workers may run on the cores that the caller leaves to writers. */
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        (void)io_uring_register_iowq_aff(ring, sizeof cores, &cores);
    return RR_OK;
}

int rri_queue_open(struct rri_queue *queue, rr_io io, size_t buffer_bytes)
{
    queue->generation = rri_generation;
    queue->must_use_uring = io == RR_IO_URING;
    if (io != RR_IO_PLAIN)
        RRI_TRY(open_ring(queue));
    queue->depth =
        (uint32_t)rri_min(rri_max(BUFFER_BUDGET / buffer_bytes, FEWEST_BUFFERS), RRI_QUEUE_DEPTH);
    queue->buffer_bytes = buffer_bytes;
    RRI_TRY(rri_map_private(queue->depth * buffer_bytes, true, &queue->buffers));
    /* Copy-on-write after another thread's fork could part a page from its direct read. */
    (void)madvise(queue->buffers.at, queue->buffers.bytes, MADV_DONTFORK);
    for (uint32_t i = 0; i < queue->depth; i++)
        queue->requests[i].transfer.data = queue->buffers.at + i * buffer_bytes;
    return rri_queue_fit(queue);
}

int rri_queue_fit(struct rri_queue *queue)
{
    struct rri_room room;
    rri_working_room(&room);
    /* The rest is for the kernel's side of the transfers, and for whoever else is at work. */
    uint64_t fitting = room.bytes / 4 / queue->buffer_bytes;
    if (fitting >= queue->depth)
        return RR_OK;
    queue->depth = (uint32_t)rri_max(fitting, FEWEST_BUFFERS);
    (void)madvise(queue->buffers.at, queue->buffers.bytes, MADV_NOHUGEPAGE);
    return rri_spend(&(struct rri_allowance){0}, queue->depth * queue->buffer_bytes, 0,
                     "a checkpoint's I/O");
}

static struct rri_request *find(struct rri_queue *queue, enum rri_request_state state)
{
    for (uint32_t i = 0; i < queue->depth; i++) {
        if (queue->requests[i].state == state)
            return &queue->requests[i];
    }
    return NULL;
}

/* It never gives up, since the kernel owns the buffer until then. Completions arrive also where
 * the call that waits for them is refused. */
static struct rri_request *await_completion(struct rri_queue *queue, int *result)
{
    struct io_uring_cqe *completion;
    int waited;
    while ((waited = io_uring_wait_cqe(queue->ring, &completion)) < 0) {
        if (waited != -EINTR)
            usleep(1000);
    }
    struct rri_request *request = io_uring_cqe_get_data(completion);
    *result = completion->res;
    io_uring_cqe_seen(queue->ring, completion);
    request->state = RRI_DONE;
    return request;
}

void rri_queue_close(struct rri_queue *queue)
{
    int error = errno;
    int result;
    /* A forked child shares the ring, so it would take its parent's completions. And it has no
     * buffers: by now something else may be mapped where they were. */
    bool inherited = queue->generation != rri_generation;
    while (!inherited && find(queue, RRI_IN_FLIGHT))
        (void)await_completion(queue, &result);
    if (queue->ring)
        io_uring_queue_exit(queue->ring);
    free(queue->ring);
    if (!inherited)
        rri_unmap(&queue->buffers);
    *queue = (struct rri_queue){0};
    errno = error;
}

struct rri_request *rri_queue_take(struct rri_queue *queue)
{
    /* Reusing the buffer that is still in the cache is faster than taking a fresh one. */
    struct rri_request *request = find(queue, RRI_DONE) ? NULL : find(queue, RRI_IDLE);
    if (request)
        request->state = RRI_TAKEN;
    return request;
}

static int submit_to_ring(struct rri_queue *queue, struct rri_request *request)
{
    const struct rri_transfer *transfer = &request->transfer;
    /* The ring has an entry for each request, and each is submitted at once. */
    struct io_uring_sqe *entry = io_uring_get_sqe(queue->ring);
    io_uring_prep_rw(transfer->write ? IORING_OP_WRITE : IORING_OP_READ, entry, transfer->file->fd,
                     transfer->data, (unsigned)transfer->bytes, transfer->offset);
    io_uring_sqe_set_data(entry, request);
    int submitted;
    do
        submitted = io_uring_submit(queue->ring);
    while (submitted == -EINTR);
    /* After a refusal nothing is submitted again, so the entry that is left behind never runs. */
    if (submitted < 1)
        return do_without_uring(queue, submitted < 0 ? -submitted : EAGAIN);
    request->state = RRI_IN_FLIGHT;
    return RR_OK;
}

int rri_queue_submit(struct rri_queue *queue, struct rri_request *request)
{
    if (request->transfer.file->in_memory)
        RRI_TRY(rri_spend(&queue->allowance, request->transfer.bytes,
                          queue->pending * queue->buffer_bytes,
                          "a checkpoint that is on a tmpfs, and not on a disk,"));
    if (rri_queue_method(queue) == RR_IO_URING)
        RRI_TRY(submit_to_ring(queue, request));
    if (request->state != RRI_IN_FLIGHT) {
        RRI_TRY(rri_file_transfer(&request->transfer, 0));
        request->state = RRI_DONE;
    }
    queue->pending++;
    return RR_OK;
}

/* What io_uring left undone, or turned down for reasons of its own, is done by plain calls. */
static int complete(const struct rri_transfer *transfer, int result)
{
    if (result >= 0)
        return rri_file_transfer(transfer, (size_t)result);
    errno = -result;
    if (errno == EINVAL || errno == EAGAIN || errno == EINTR || errno == ECANCELED ||
        errno == EOPNOTSUPP)
        return rri_file_transfer(transfer, 0);
    return rri_fail_transfer(transfer);
}

int rri_queue_reap(struct rri_queue *queue, const struct rri_transfer **transfer)
{
    struct rri_request *request = find(queue, RRI_DONE);
    if (!request) {
        int result;
        request = await_completion(queue, &result);
        RRI_TRY(complete(&request->transfer, result));
    }
    rri_file_write_behind(&request->transfer);
    request->state = RRI_IDLE;
    queue->pending--;
    queue->buffered |= !request->transfer.file->direct;
    queue->transferred += request->transfer.bytes;
    *transfer = &request->transfer;
    return RR_OK;
}
