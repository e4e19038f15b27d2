/* The loops that send and check messages, and the two simplest links. */
#include "loops.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define LARGEST (1 << 20)
#define DRAIN_BYTES 16384 /* taken at once, where messages are smaller */
#define FILLER 0x5a

static alignas(4096) char outbox[LARGEST];
static alignas(4096) char inbox[LARGEST];

/* Messages are numbered from 1 in each direction, at both of their ends. */
static uint64_t sent, received;

static bool send_next(struct link *link, size_t size)
{
    sent++;
    memcpy(outbox, &sent, sizeof sent);
    memcpy(outbox + size - sizeof sent, &sent, sizeof sent);
    return link->send(outbox, size);
}

static size_t receive_next(struct link *link, size_t size, size_t most)
{
    size_t count = link->receive(inbox, size, most);
    for (const char *message = inbox; message < inbox + count * size; message += size) {
        received++;
        if (memcmp(message, &received, sizeof received) != 0 ||
            memcmp(message + size - sizeof received, &received, sizeof received) != 0)
            return 0;
    }
    return count;
}

static void begin(size_t size)
{
    memset(outbox, FILLER, size);
    memset(inbox, 0, size);
}

/* Checks the middle of a late message, which is too slow to do for each. */
static int64_t finish(const struct link *link, size_t size)
{
    return !link->in_place &&
           memcmp(inbox + sizeof sent, outbox + sizeof sent, size - 2 * sizeof sent) != 0;
}

int64_t link_ping(struct link *link, size_t size, size_t count, int64_t *times)
{
    begin(size);
    int64_t before = now_ns();
    for (size_t i = 0; i < count; i++) {
        if (!send_next(link, size) || !receive_next(link, size, 1))
            return 1;
        int64_t after = now_ns();
        times[i] = after - before;
        before = after;
    }
    return finish(link, size);
}

int64_t link_echo(struct link *link, size_t size, size_t count, int64_t *times)
{
    (void)times;
    begin(size);
    for (size_t i = 0; i < count; i++) {
        if (!receive_next(link, size, 1) || !send_next(link, size))
            return 1;
    }
    return finish(link, size);
}

/* Starts at a message from the other side, which is when that side starts its clock. */
int64_t link_flood(struct link *link, size_t size, size_t count, int64_t *times)
{
    if (link_echo(link, size, 1, times) != 0 || !receive_next(link, size, 1))
        return 1;
    for (size_t i = 0; i < count; i++) {
        if (!send_next(link, size))
            return 1;
    }
    return 0;
}

int64_t link_drain(struct link *link, size_t size, size_t count, int64_t *times)
{
    size_t most = size < DRAIN_BYTES ? DRAIN_BYTES / size : 1;
    if (link_ping(link, size, 1, times) != 0)
        return 1;
    int64_t began = now_ns();
    if (!send_next(link, size))
        return 1;
    for (size_t left = count, taken; left > 0; left -= taken) {
        taken = receive_next(link, size, most < left ? most : left);
        if (taken == 0)
            return 1;
    }
    times[0] = now_ns() - began;
    return finish(link, size);
}

/* ---- One cache line each way. A message's number says that it has come. ---- */

struct line {
    _Atomic uint64_t number;
    char rest[56];
};

static struct line *line_out, *line_in;

static bool line_send(void *message, size_t size)
{
    memcpy(line_out->rest, (char *)message + sizeof sent, sizeof line_out->rest);
    atomic_store_explicit(&line_out->number, sent, memory_order_release);
    return size == sizeof *line_out;
}

static size_t line_receive(void *messages, size_t size, size_t most)
{
    uint64_t number;
    do
        number = atomic_load_explicit(&line_in->number, memory_order_acquire);
    while (number == received);
    memcpy(messages, &number, sizeof number);
    memcpy((char *)messages + sizeof number, line_in->rest, sizeof line_in->rest);
    return size == sizeof *line_in && most > 0;
}

struct link *bare_link(void *sending, void *receiving)
{
    static struct link link = {line_send, line_receive, false};
    line_out = sending;
    line_in = receiving;
    return &link;
}

/* ---- A pipe each way ---- */

static int pipe_out, pipe_in;

static bool pipe_send(void *message, size_t size)
{
    return write(pipe_out, message, size) == (ssize_t)size;
}

static size_t pipe_receive(void *messages, size_t size, size_t most)
{
    size_t done = 0;
    do {
        ssize_t got = read(pipe_in, (char *)messages + done, most * size - done);
        if (got <= 0)
            return 0;
        done += (size_t)got;
    } while (done % size != 0);
    return done / size;
}

struct link *pipe_link(int64_t sending, int64_t receiving)
{
    static struct link link = {pipe_send, pipe_receive, false};
    pipe_out = (int)sending;
    pipe_in = (int)receiving;
    return &link;
}
