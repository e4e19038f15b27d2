/* What loops.py calls. Every argument and result is a pointer or 64 bits wide. A function that
 * opens something returns NULL if it fails, and the others return 0 if they succeed. Nothing is
 * closed, since each entry has a process of its own. */
#ifndef PERF_LOOPS_H
#define PERF_LOOPS_H

#include "feed.h"
#include "link.h"
#include "replayring.h"

#include <time.h>

static inline int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * RR_SECOND + now.tv_nsec;
}

/* ours.c */
rr_sampler *ours_sampler(const char *name);
rr_writer *ours_writer(const char *name);
int64_t ours_sample(rr_sampler *sampler, size_t count, const rr_buf *out, size_t output_count,
                    size_t repeats);
int64_t ours_time_adds(rr_writer *writer, const rr_buf *values, size_t field_count, size_t count,
                       int64_t *times);
struct link *ours_link(const char *sending, const char *receiving, int64_t in_place);

/* feed.c. A receiver that `polls` waits in epoll. Receiving sets each message's nanoseconds. */
struct feed *ours_feed_sender(const char *name);
struct feed *ours_feed_receiver(const char *name, int64_t polls);
int64_t ours_add_messages(rr_writer *to, int64_t count);
int64_t feed_send(struct feed *feed, int64_t count);
int64_t feed_receive(struct feed *feed, int64_t count, int64_t *delays);

/* bare.c */
struct row;
struct tree;
struct tree *bare_tree(size_t capacity);
int64_t bare_sample(const struct row *rows, size_t capacity, size_t count, const rr_buf *out,
                    size_t repeats);
int64_t bare_learn(const struct row *rows, size_t capacity, size_t count, const rr_buf *out,
                   size_t repeats, struct tree *tree, const double *priorities, float *weights);
int64_t bare_chunks(const char *frames, const float *actions, size_t capacity, size_t count,
                    const rr_buf *out);
int64_t bare_dreamer(const char *images, char *latents, size_t capacity, size_t count,
                     size_t length, const rr_buf *out, const char *new_latents);
int64_t bare_from_disk(char *rows, size_t capacity, size_t row_bytes, size_t count, char *out);
int64_t bare_stacks(const char *frames, const float *rewards, const bool *dones, size_t capacity,
                    size_t count, const rr_buf *out);

/* link.c. Ping sets the nanoseconds of each round trip, and drain the first to those of all. */
struct link *bare_link(void *sending, void *receiving);
struct link *pipe_link(int64_t sending, int64_t receiving);
int64_t link_ping(struct link *link, size_t size, size_t count, int64_t *times);
int64_t link_echo(struct link *link, size_t size, size_t count, int64_t *times);
int64_t link_flood(struct link *link, size_t size, size_t count, int64_t *times);
int64_t link_drain(struct link *link, size_t size, size_t count, int64_t *times);

#endif
