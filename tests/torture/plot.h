/* The table of each round. */
#ifndef TESTS_PLOT_H
#define TESTS_PLOT_H

#include "story.h"

/* So many rounds in a row have every feature, whatever the seed. */
#define PLOT_CYCLE 16

struct plot plot_for_round(uint64_t round, uint64_t *random);

/* Rows that take one writer round its rings, spares included. Its heaps are small, and where it has
 * them, they come round sooner. */
uint64_t plot_lap(const struct plot *plot);

#endif
