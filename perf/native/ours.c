/* replayring's C interface, in the loops that are timed. */
#include "loops.h"

#include <stdio.h>

static bool failed(int status)
{
    if (status < 0)
        fprintf(stderr, "%s\n", rr_last_error());
    return status < 0;
}

static rr_table *open_table(const char *name)
{
    rr_table *table;
    return failed(rr_open(name, NULL, &table)) ? NULL : table;
}

rr_sampler *ours_sampler(const char *name)
{
    rr_sampler *sampler;
    return failed(rr_sampler_open(open_table(name), NULL, &sampler)) ? NULL : sampler;
}

rr_writer *ours_writer(const char *name)
{
    rr_writer *writer;
    return failed(rr_writer_open(open_table(name), NULL, &writer)) ? NULL : writer;
}

int64_t ours_sample(rr_sampler *sampler, size_t count, const rr_buf *out, size_t output_count,
                    size_t repeats)
{
    for (size_t i = 0; i < repeats; i++) {
        if (failed(rr_sample(sampler, count, out, output_count, NULL)))
            return 1;
    }
    return 0;
}

int64_t ours_time_adds(rr_writer *writer, const rr_buf *values, size_t field_count, size_t count,
                       int64_t *times)
{
    for (size_t i = 0; i < count; i++) {
        int64_t began = now_ns();
        if (failed(rr_add(writer, values, field_count, NULL)))
            return 1;
        times[i] = now_ns() - began;
    }
    return 0;
}

static rr_writer *link_writer;
static rr_follower *link_follower;

static bool send_row(void *message, size_t size)
{
    return !failed(rr_add(link_writer, &(rr_buf){message, size}, 1, NULL));
}

static size_t receive_rows(void *messages, size_t size, size_t most)
{
    size_t count;
    rr_buf out = {messages, most * size};
    return failed(rr_read(link_follower, most, &out, 1, RR_FOREVER, NULL, &count)) ? 0 : count;
}

static bool send_in_place(void *message, size_t size)
{
    rr_buf row;
    if (failed(rr_reserve(link_writer, &row, 1, NULL)))
        return false;
    copy_ends(row.data, message, size);
    return !failed(rr_commit(link_writer, NULL));
}

static size_t receive_in_place(void *messages, size_t size, size_t most)
{
    rr_lease *lease;
    if (failed(rr_lease_rows(link_follower, 1, RR_FOREVER, &lease)))
        return 0;
    copy_ends(messages, rr_lease_data(lease, 0, NULL), size);
    rr_lease_release(lease);
    return most > 0;
}

struct link *ours_link(const char *sending, const char *receiving, int64_t in_place)
{
    static struct link link = {send_row, receive_rows, false};
    if (in_place)
        link = (struct link){send_in_place, receive_in_place, true};
    rr_follower_opts opts = RR_FOLLOWER_OPTS_INIT;
    opts.consumer = "peer";
    bool opened = !failed(rr_follower_open(open_table(receiving), &opts, &link_follower));
    link_writer = ours_writer(sending);
    return opened && link_writer ? &link : NULL;
}
