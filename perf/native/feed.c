/* The loops that send messages at 1 kHz and time their arrival, and our feeds. */
#include "loops.h"

#include <sys/epoll.h>

int64_t feed_send(struct feed *feed, int64_t count)
{
    int64_t due = now_ns();
    for (int64_t number = 0; number < count; number++) {
        due += RR_SECOND / 1000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){due / RR_SECOND, due % RR_SECOND}, NULL);
        if (!feed->send(&(struct message){.sent_at = now_ns(), .number = number}))
            return 1;
    }
    return 0;
}

int64_t feed_receive(struct feed *feed, int64_t count, int64_t *delays)
{
    for (int64_t number = 0; number < count; number++) {
        struct message message;
        if (!feed->receive(&message) || message.number != number)
            return 1;
        delays[number] = now_ns() - message.sent_at;
    }
    return 0;
}

static rr_writer *writer;
static rr_follower *follower;
static int loop = -1;

static bool add_row(const struct message *message)
{
    return rr_add(writer, &(rr_buf){(void *)message, sizeof *message}, 1, NULL) == RR_OK;
}

static bool read_row(struct message *message)
{
    rr_buf out = {message, sizeof *message};
    size_t count;
    while (rr_read(follower, 1, &out, 1, loop < 0 ? RR_FOREVER : 0, NULL, &count) == RR_OK) {
        if (count)
            return true;
        epoll_wait(loop, &(struct epoll_event){0}, 1, -1);
    }
    return false;
}

static struct feed ours = {add_row, read_row};

struct feed *ours_feed_sender(const char *name)
{
    writer = ours_writer(name);
    return writer ? &ours : NULL;
}

struct feed *ours_feed_receiver(const char *name, int64_t polls)
{
    rr_table *table;
    if (rr_open(name, NULL, &table) < 0 || rr_follower_open(table, NULL, &follower) < 0)
        return NULL;
    if (!polls)
        return &ours;
    loop = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    return epoll_ctl(loop, EPOLL_CTL_ADD, rr_follower_fd(follower), &event) == 0 ? &ours : NULL;
}

int64_t ours_add_messages(rr_writer *to, int64_t count)
{
    struct message message = {0};
    for (; message.number < count; message.number++) {
        if (rr_add(to, &(rr_buf){&message, sizeof message}, 1, NULL) < 0)
            return 1;
    }
    return 0;
}
