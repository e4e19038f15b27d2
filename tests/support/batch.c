#include "batch.h"

#include "chance.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

batch *new_batch(const rr_field *outputs, size_t output_count, size_t room)
{
    batch *made = new_zeroed(1, sizeof *made);
    *made = (batch){.outputs = outputs,
                    .output_count = output_count,
                    .out = new_zeroed(output_count, sizeof(rr_buf)),
                    .room = room,
                    .ids = new_zeroed(room, sizeof(int64_t)),
                    .probabilities = new_zeroed(room, sizeof(double)),
                    .weights = new_zeroed(room, sizeof(float))};
    for (size_t i = 0; i < output_count; i++) {
        size_t size = room * rr_field_bytes(&outputs[i]);
        /* Not zeros, so that padding that was never written shows. */
        made->out[i] = (rr_buf){memset(new_zeroed(size, 1), 0x5a, size), size};
    }
    return made;
}

batch *sampler_batch(const rr_sampler *sampler, size_t room)
{
    size_t count = 0;
    const rr_field *outputs = rr_sampler_outputs(sampler, &count);
    return new_batch(outputs, count, room);
}

batch *follower_batch(const rr_follower *follower, size_t room)
{
    size_t count = 0;
    const rr_field *outputs = rr_follower_outputs(follower, &count);
    return new_batch(outputs, count, room);
}

batch *latest_batch(rr_table *table)
{
    size_t count = 0;
    const rr_field *outputs = NULL;
    OK(rr_latest_outputs(table, &outputs, &count));
    return new_batch(outputs, count, 1);
}

static int filled_if_ok(batch *into, int status)
{
    into->count = status == RR_OK ? into->room : 0;
    return status;
}

int try_sample(rr_sampler *sampler, batch *into, int64_t timeout_ns)
{
    return filled_if_ok(into, rr_sample(sampler, into->room, into->out, into->output_count,
                                        SAMPLE(.timeout_ns = timeout_ns, .ids = into->ids)));
}

int try_sample_weighted(rr_sampler *sampler, batch *into, double beta, rr_normalize normalize)
{
    const rr_sample_opts *opts =
        SAMPLE(.timeout_ns = 0, .ids = into->ids, .probabilities = into->probabilities,
               .weights = into->weights, .beta = beta, .normalize = normalize);
    return filled_if_ok(into, rr_sample(sampler, into->room, into->out, into->output_count, opts));
}

int try_get(rr_sampler *sampler, const int64_t *ids, batch *into)
{
    memmove(into->ids, ids, into->room * sizeof *ids);
    return filled_if_ok(into, rr_get(sampler, ids, into->room, into->out, into->output_count));
}

int try_read(rr_follower *follower, batch *into, int64_t timeout_ns)
{
    return rr_read(follower, into->room, into->out, into->output_count, timeout_ns, into->ids,
                   &into->count);
}

int try_latest(rr_table *table, batch *into, const rr_latest_opts *opts)
{
    int status = rr_latest(table, into->out, into->output_count, opts, into->ids);
    into->count = status == RR_OK && into->ids[0] >= 0;
    return status;
}

batch *sample(rr_sampler *sampler, size_t count)
{
    batch *drawn = sampler_batch(sampler, count);
    OK(try_sample(sampler, drawn, 0));
    return drawn;
}

batch *get(rr_sampler *sampler, const int64_t *ids, size_t count)
{
    batch *got = sampler_batch(sampler, count);
    OK(try_get(sampler, ids, got));
    return got;
}

batch *read_rows(rr_follower *follower, size_t max_rows)
{
    batch *rows = follower_batch(follower, max_rows);
    OK(try_read(follower, rows, 0));
    return rows;
}

uint64_t available(rr_sampler *sampler)
{
    uint64_t count = 0;
    OK(rr_available(sampler, &count));
    return count;
}

struct place {
    int64_t id;
    size_t index;
};

static int by_id(const void *left, const void *right)
{
    int64_t a = ((const struct place *)left)->id;
    int64_t b = ((const struct place *)right)->id;
    return (a > b) - (a < b);
}

void check_draws(rr_sampler *sampler, const int64_t *ids, const double *weights, size_t count)
{
    uint64_t mark = keep_mark();
    struct place *places = new_zeroed(count, sizeof *places);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        places[i] = (struct place){ids[i], i};
        total += weights ? weights[i] : 1;
    }
    qsort(places, count, sizeof *places, by_id);

    uint64_t *counts = new_zeroed(count, sizeof *counts);
    batch *drawn = sampler_batch(sampler, 203);
    for (size_t round = 0; round < count + 4; round++) {
        OK(weights ? try_sample_weighted(sampler, drawn, 0.4, RR_NORMALIZE_BATCH)
                   : try_sample(sampler, drawn, 0));
        for (size_t i = 0; i < drawn->count; i++) {
            struct place key = {.id = drawn->ids[i]};
            const struct place *found = bsearch(&key, places, count, sizeof key, by_id);
            CHECKF(found, "drew id %" PRId64 ", which is not to be drawn", key.id);
            counts[found->index]++;
            if (weights)
                NEAR(drawn->probabilities[i], weights[found->index] / total);
        }
    }
    DISTRIBUTED(counts, weights, count);
    release_since(mark);
}

batch *every_view(rr_table *table, rr_sampler *sampler)
{
    size_t held = 0;
    int64_t *ids = held_ids(table, &held);
    EQ(held, rr_size(table));
    batch *one = sampler_batch(sampler, 1);
    size_t drawable = 0;
    for (size_t i = 0; i < held; i++) {
        int status = try_get(sampler, &ids[i], one);
        CHECKF(status == RR_OK || status == RR_EVICTED, "rr_get: %s", rr_last_error());
        if (status == RR_OK)
            ids[drawable++] = ids[i];
    }
    EQ(available(sampler), drawable);
    if (drawable == 0) {
        EQ(try_sample(sampler, one, 0), RR_TIMEOUT);
        return one;
    }
    check_draws(sampler, ids, NULL, drawable);
    return get(sampler, ids, drawable);
}

static size_t output_index(const batch *from, const char *output)
{
    int index = rr_field_index(from->outputs, from->output_count, output);
    CHECKF(index >= 0, "there is no output \"%s\"", output);
    return (size_t)index;
}

void *column(const batch *from, const char *output)
{
    return from->out[output_index(from, output)].data;
}

double element(const batch *from, const char *output, size_t index)
{
    size_t which = output_index(from, output);
    const void *data = from->out[which].data;
    switch (from->outputs[which].dtype) {
    case RR_BOOL:
    case RR_UINT8:
        return ((const uint8_t *)data)[index];
    case RR_INT32:
        return ((const int32_t *)data)[index];
    case RR_UINT64:
        return (double)((const uint64_t *)data)[index];
    case RR_FLOAT32:
        return ((const float *)data)[index];
    case RR_FLOAT64:
        return ((const double *)data)[index];
    default:
        check_failed(__FILE__, __LINE__, "cannot read the dtype of \"%s\"", output);
    }
}

void check_elements(const char *file, int line, const batch *from, const char *output,
                    const double *want, size_t count)
{
    const rr_field *field = &from->outputs[output_index(from, output)];
    size_t held = from->count * rr_field_bytes(field) / rr_dtype_size(field->dtype);
    if (held != count)
        check_failed(file, line, "\"%s\" has %zu elements, not %zu", output, held, count);
    for (size_t i = 0; i < count; i++) {
        double got = element(from, output, i);
        if (!(fabs(got - want[i]) <= 1e-6 * fabs(want[i])))
            check_failed(file, line, "%s[%zu] is %.9g, not %.9g", output, i, got, want[i]);
    }
}

void find_probabilities(rr_sampler *sampler, const int64_t *ids, size_t count, double *found)
{
    uint64_t mark = keep_mark();
    memset(found, 0, count * sizeof *found);
    batch *drawn = sampler_batch(sampler, 64);
    double total = 0;
    for (int round = 0; total < 1 - 1e-5; round++) {
        CHECKF(round < 10000, "the probabilities add up to %g", total);
        OK(try_sample_weighted(sampler, drawn, 0.4, RR_NORMALIZE_BATCH));
        for (size_t i = 0; i < drawn->count; i++) {
            size_t at = 0;
            while (ids[at] != drawn->ids[i])
                CHECKF(++at < count, "drew id %" PRId64 ", which is not held", drawn->ids[i]);
            total += drawn->probabilities[i] - found[at];
            found[at] = drawn->probabilities[i];
        }
    }
    release_since(mark);
}

void check_samplers_agree(rr_table *table, rr_sampler *sampler, const rr_sampler_opts *opts)
{
    uint64_t mark = keep_mark();
    size_t count = 0;
    const int64_t *ids = held_ids(table, &count);
    double *fresh = new_zeroed(count, sizeof *fresh);
    find_probabilities(new_sampler(table, opts), ids, count, fresh);
    check_draws(sampler, ids, fresh, count);
    release_since(mark);
}

bool is_readable(rr_follower *follower, int64_t timeout_ns)
{
    struct pollfd wanted = {.fd = rr_follower_fd(follower), .events = POLLIN};
    CHECKF(wanted.fd >= 0, "%s", rr_last_error());
    return poll(&wanted, 1, (int)(timeout_ns / (RR_SECOND / 1000))) == 1;
}

size_t read_all(rr_follower *follower)
{
    uint64_t mark = keep_mark();
    batch *rows = follower_batch(follower, 16);
    size_t count = 0;
    do {
        OK(try_read(follower, rows, 0));
        count += rows->count;
    } while (rows->count);
    release_since(mark);
    return count;
}
