/* The table of each round. */
#ifndef TESTS_TABLE_CONFIG_H
#define TESTS_TABLE_CONFIG_H

#include "checked_table.h"

/* So many rounds in a row have every feature, whatever the seed. */
#define CONFIG_CYCLE 16

struct table_config config_for_round(uint64_t round, uint64_t *random);

/* Rows that take one writer round its rings, spares included. Its heaps are small, and where it has
 * them, they come round sooner. */
uint64_t config_lap(const struct table_config *config);

#endif
