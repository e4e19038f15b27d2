/* Criterion tests with a directory of their own and a time limit. A test fails if it leaves a
 * descriptor or a table's mapping open or, under AddressSanitizer, leaks memory. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "chance.h"
#include "child.h"
#include "rows.h"
#include "scratch.h"
#include "stats.h"
#include "steps.h"
#include "thread.h"
#include "timing.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define TEST(suite, name)                                                                          \
    static void suite##_##name##_body(void);                                                       \
    Test(suite, name, .fini = scratch_end)                                                         \
    {                                                                                              \
        harness_run(suite##_##name##_body);                                                        \
    }                                                                                              \
    static void suite##_##name##_body(void)

void harness_run(void (*body)(void));

/* Ends the test, saying what the host lacks. */
void harness_skip(const char *reason);

#endif
