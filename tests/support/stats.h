/* Single values out of rr_stats(), by a path such as "writers.0.state". */
#ifndef TESTS_STATS_H
#define TESTS_STATS_H

#include "check.h"

/* A number; 0 or 1 for a boolean; the length of an array. */
double stat_number(const rr_table *table, const char *path);

/* A string as it is, and anything else as compact JSON. Valid until the thread's next call. */
const char *stat_text(const rr_table *table, const char *path);

bool stat_is(const rr_table *table, const char *path, const char *want);

#endif
