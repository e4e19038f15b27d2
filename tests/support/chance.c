#include "chance.h"

#include "timing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t number_from_environment(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 0) : otherwise;
}

uint64_t chance_seed(const char *test)
{
    uint64_t seed = number_from_environment("RR_TEST_SEED", scramble((uint64_t)now_ns()));
    fprintf(stderr, "%s: RR_TEST_SEED=%" PRIu64 "\n", test, seed);
    return seed;
}

uint64_t scaled(uint64_t amount)
{
    return amount * number_from_environment("RR_TEST_EFFORT", 1);
}

uint64_t scramble(uint64_t value)
{
    for (int round = 0; round < 2; round++)
        value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93) + 1;
    return value ^ value >> 32;
}

uint64_t chance_below(uint64_t *state, uint64_t bound)
{
    return scramble(++*state) % bound;
}

/* Wilson and Hilferty's approximation, six standard deviations out. */
static double chi_square_limit(double freedom)
{
    double variance = 2 / (9 * freedom);
    return freedom * pow(1 - variance + 6 * sqrt(variance), 3);
}

void check_distribution(const char *file, int line, const uint64_t *counts, const double *weights,
                        size_t n)
{
    double draws = 0;
    double total_weight = 0;
    for (size_t i = 0; i < n; i++) {
        draws += (double)counts[i];
        total_weight += weights ? weights[i] : 1;
    }
    double statistic = 0;
    double freedom = -1;
    for (size_t i = 0; i < n; i++) {
        double expected = draws * (weights ? weights[i] : 1) / total_weight;
        if (expected > 0 ? expected >= 30 && counts[i] == 0 : counts[i] != 0)
            check_failed(file, line, "item %zu was drawn %" PRIu64 " times, not about %.1f", i,
                         counts[i], expected);
        if (expected > 0) {
            statistic += pow((double)counts[i] - expected, 2) / expected;
            freedom++;
        }
    }
    if (draws == 0 || (freedom > 0 && statistic > chi_square_limit(freedom)))
        check_failed(file, line, "chi-square is %.1f with %.0f degrees of freedom after %.0f draws",
                     statistic, freedom, draws);
}
