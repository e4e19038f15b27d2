/* Random numbers for tests, and the test of a distribution. */
#ifndef TESTS_CHANCE_H
#define TESTS_CHANCE_H

#include "check.h"

/* $RR_TEST_SEED, or else a new seed. Either is printed. */
uint64_t chance_seed(const char *test);

uint64_t scramble(uint64_t value);
uint64_t chance_below(uint64_t *state, uint64_t bound);

/* A chi-square test that a right distribution fails about once in 10^9 runs. NULL `weights` are
 * equal. What weighs nothing must have no count, and anything else some. */
#define DISTRIBUTED(counts, weights, n) check_distribution(__FILE__, __LINE__, counts, weights, n)
void check_distribution(const char *file, int line, const uint64_t *counts, const double *weights,
                        size_t n);

/* `amount` times $RR_TEST_EFFORT, which the slow suite raises. */
uint64_t scaled(uint64_t amount);

#endif
