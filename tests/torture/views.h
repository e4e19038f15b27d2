/* Buffers for views of a checked table, and the check of every byte that lands in them. */
#ifndef TESTS_VIEWS_H
#define TESTS_VIEWS_H

#include "content.h"

#include <inttypes.h>

#define MOST_OUTPUTS 12

#define RIGHT(condition, at)                                                                       \
    CHECKF(condition, "bad row: ring %u, row %" PRIu64 ", step %" PRId64 " fails %s", (at).ring,   \
           (at).seq, (at).step, #condition)

struct views {
    const struct checked_table *checked;
    rr_sampler_opts shape;
    size_t room;
    size_t output_count;
    const rr_field *outputs;
    rr_buf out[MOST_OUTPUTS];
    int64_t *ids;

    /* Each is NULL if there is no such output, and otherwise has an entry per cell. */
    const uint64_t *obs, *next_obs;
    const struct action *actions;
    const float *rewards, *discounts;
    const rr_buf *notes;
    const int32_t *steps;
    const uint8_t *terminated, *truncated, *first, *mask;
    const uint8_t *breaks; /* a follower's "first", which only its reader can check */
};

/* Sampler options that suit the table, as `choice` picks them. 0 is the plainest view. */
rr_sampler_opts views_shape(const struct checked_table *checked, uint16_t choice);

/* The rows that a whole view takes, at most. */
uint32_t views_rows(const struct checked_table *checked, const rr_sampler_opts *shape);

/* Has a follower give "first" beside all of its usual outputs. */
void views_ask_for_first(const struct checked_table *checked, rr_follower_opts *opts);

void views_of_sampler(struct views *views, const struct checked_table *checked,
                      const rr_sampler_opts *shape, const rr_sampler *sampler, size_t room);
void views_of_follower(struct views *views, const struct checked_table *checked,
                       const rr_follower *follower, size_t room);
void views_of_unrolls(struct views *views, const struct checked_table *checked,
                      const rr_follower *follower, uint32_t length, size_t room);
void views_of_latest(struct views *views, const struct checked_table *checked);
void views_close(struct views *views);

/* Sizes the buffers for a call that takes `count` views, and returns them. */
const rr_buf *views_for(struct views *views, size_t count);

/* The same, but only empty notes will fit. */
const rr_buf *views_without_room(struct views *views, size_t count);

/* Checks the first `count` views against their ids. Returns how many rows or steps they hold. */
uint64_t views_check(const struct views *views, size_t count);

/* Checks one unroll, and returns the serial of its first step or row. */
uint64_t views_check_unroll(const struct views *views, size_t view);

/* Whether a cell has this step's observation, or its other fields. With NULL: whether it has zeros.
 */
bool views_has_obs(const struct views *views, size_t cell, const struct moment *at);
bool views_has_step(const struct views *views, size_t cell, const struct moment *at);

struct moment views_moment_of(const struct checked_table *checked, int64_t id, int64_t step);

/* Of a view that has been checked. */
struct moment views_moment(const struct views *views, size_t view);

/* Checks a lease's rows, and returns the first. */
struct moment lease_check(const struct checked_table *checked, const rr_lease *lease);

#endif
