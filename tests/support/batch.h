/* Output buffers of exactly the right size, and checks on what lands in them. */
#ifndef TESTS_BATCH_H
#define TESTS_BATCH_H

#include "handles.h"

typedef struct batch {
    const rr_field *outputs;
    size_t output_count;
    rr_buf *out;
    size_t room;  /* views */
    size_t count; /* of them, filled by the last call */
    int64_t *ids;
    double *probabilities;
    float *weights;
} batch;

batch *new_batch(const rr_field *outputs, size_t output_count, size_t room);
batch *sampler_batch(const rr_sampler *sampler, size_t room);
batch *follower_batch(const rr_follower *follower, size_t room);
batch *latest_batch(rr_table *table);

int try_sample(rr_sampler *sampler, batch *into, int64_t timeout_ns);
int try_sample_weighted(rr_sampler *sampler, batch *into, double beta, rr_normalize normalize);
int try_get(rr_sampler *sampler, const int64_t *ids, batch *into);
int try_read(rr_follower *follower, batch *into, int64_t timeout_ns);
int try_latest(rr_table *table, batch *into, const rr_latest_opts *opts);

/* These poll, and must succeed. */
batch *sample(rr_sampler *sampler, size_t count);
batch *get(rr_sampler *sampler, const int64_t *ids, size_t count);
batch *read_rows(rr_follower *follower, size_t max_rows);
uint64_t available(rr_sampler *sampler);

/* Whether the follower's descriptor is readable, or becomes so within the timeout. */
bool is_readable(rr_follower *follower, int64_t timeout_ns);

/* Reads until nothing comes, as one does before polling, and counts the rows. */
size_t read_all(rr_follower *follower);

/* Draws about 200 times per id, and checks that these come in proportion to `weights` (NULL:
 * equally) and that no other does. With weights, so must the probabilities that it reports. */
void check_draws(rr_sampler *sampler, const int64_t *ids, const double *weights, size_t count);

/* Every view that a uniform sampler can draw, in the order of rr_ids(). Checks on the way that
 * rr_get(), rr_available() and rr_sample() agree on which those are. */
batch *every_view(rr_table *table, rr_sampler *sampler);

/* The probability that a sampler with `alpha` gives each of these ids, which are all that it can
 * draw. None may be tiny. */
void find_probabilities(rr_sampler *sampler, const int64_t *ids, size_t count, double *found);

/* The sampler draws as does a new one with these options, which reads every shared priority. */
void check_samplers_agree(rr_table *table, rr_sampler *sampler, const rr_sampler_opts *opts);

void *column(const batch *from, const char *output);

/* Element `index` of an output, counted across the whole batch. */
double element(const batch *from, const char *output, size_t index);

/* The output holds exactly these elements. */
#define HOLDS(from, output, ...)                                                                   \
    check_elements(__FILE__, __LINE__, from, output, (const double[]){__VA_ARGS__},                \
                   COUNT(((const double[]){__VA_ARGS__})))
void check_elements(const char *file, int line, const batch *from, const char *output,
                    const double *want, size_t count);

#endif
