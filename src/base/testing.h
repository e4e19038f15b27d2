/* What test builds add. In other builds all of it compiles to nothing. */
#ifndef RR_BASE_TESTING_H
#define RR_BASE_TESTING_H

#include <stdbool.h>

#ifdef RR_TESTING

/* Called at each crash point, where a test kills or stops the process. */
extern void (*rri_crash_hook)(const char *point);

/* The name of every crash point, ending in NULL. */
extern const char *const rri_crash_points[];

/* Makes even a small table's checkpoint one of many stripes and segments. */
extern bool rri_small_stripes;

#define RRI_CRASH_POINT(name) (rri_crash_hook ? rri_crash_hook(name) : (void)0)
#define RRI_POISONS true
#define RRI_EARLY_DIGEST                                                                           \
    true /* so that the tiny tables of the torture and the fuzzers have one                        \
          */
#define RRI_SMALL_STRIPES rri_small_stripes

#else

#define RRI_CRASH_POINT(name) ((void)0)
#define RRI_POISONS false
#define RRI_EARLY_DIGEST false
#define RRI_SMALL_STRIPES false

#endif

/* What a test build fills a chunk with when it is reused, so that a late read shows. */
#define RRI_POISON 0xdb

#endif
