/* Reads and writes of files, several at a time, through a few private buffers.
 *
 * A request is taken, submitted, reaped and given back. Without io_uring, submitting does the
 * transfer at once, so callers are the same either way. */
#ifndef RR_OS_QUEUE_H
#define RR_OS_QUEUE_H

#include "os/file.h"
#include "os/room.h"
#include "os/shm.h"
#include "replayring.h"

#define RRI_QUEUE_DEPTH 16

struct io_uring;

enum rri_request_state {
    RRI_IDLE,
    RRI_TAKEN,
    RRI_IN_FLIGHT,
    RRI_DONE,
};

struct rri_request {
    struct rri_transfer transfer; /* its `data` is the request's own buffer */
    enum rri_request_state state;
};

struct rri_queue {
    unsigned generation; /* of the process that opened it */
    struct io_uring *ring;
    struct rri_mapping buffers;
    struct rri_request requests[RRI_QUEUE_DEPTH];
    size_t buffer_bytes;
    struct rri_allowance allowance; /* for files that are in memory */
    uint32_t depth;
    uint32_t pending; /* submitted, and not reaped */
    int uring_errno;  /* why it does without io_uring */
    bool must_use_uring;
    bool buffered; /* a transfer went through the page cache */
    uint64_t transferred;
};

/* io_uring_queue_init(), with a descriptor above 2. -ENOSYS if the ring could not read or write. */
int rri_uring_open(struct io_uring *ring);

/* The queue starts zeroed, and is to be closed also after a failure. */
int rri_queue_open(struct rri_queue *queue, rr_io io, size_t buffer_bytes);

/* Uses no more buffers than there is room for, and gives RR_NO_SPACE if that is too few. Opening
 * does this. Do it again, while no request is out, if much memory has been taken since. */
int rri_queue_fit(struct rri_queue *queue);

/* Waits for what is in flight, so its files must still be open. Keeps errno and the message. */
void rri_queue_close(struct rri_queue *queue);

RRI_INLINE rr_io rri_queue_method(const struct rri_queue *queue)
{
    return queue->ring && !queue->uring_errno ? RR_IO_URING : RR_IO_PLAIN;
}

/* NULL if none is idle, or one is done and should be reaped first. */
struct rri_request *rri_queue_take(struct rri_queue *queue);

int rri_queue_submit(struct rri_queue *queue, struct rri_request *request);

/* Waits until any pending request has moved all its bytes. It is idle again, and its buffer stays
 * as it is until the next rri_queue_take(). */
int rri_queue_reap(struct rri_queue *queue, const struct rri_transfer **transfer);

#endif
