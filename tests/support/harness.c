#include "harness.h"

#include <criterion/options.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    TIME_LIMIT_SECONDS = 90
};

/* Criterion exits with 0 after a leak report, so each test asks for one while it can still fail. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __lsan_do_recoverable_leak_check(void) __attribute__((weak));

static void fail_test(const char *message)
{
    cr_assert_fail("%s", message);
}

void harness_skip(const char *reason)
{
    /* Criterion shows a skip only when it is verbose. */
    fprintf(stderr, "SKIP %s: %s\n", criterion_current_test->name, reason);
    release_since(0);
    cr_skip_test();
}

static void check_nothing_is_mapped(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    CHECK(maps);
    char line[1024];
    while (fgets(line, sizeof line, maps))
        CHECKF(!strstr(line, scratch_dir()), "a table is still mapped: %s", line);
    fclose(maps);
}

void harness_run(void (*body)(void))
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm((unsigned)scaled(TIME_LIMIT_SECONDS));
    check_report_to(fail_test);
    scratch_begin_test();
    size_t descriptors = count_entries("/proc/self/fd");

    body();

    release_since(0);
    check_context("after the test");
    EQ(count_entries("/proc/self/fd"), descriptors);
    check_nothing_is_mapped();
    if (__lsan_do_recoverable_leak_check)
        CHECKF(__lsan_do_recoverable_leak_check() == 0, "memory leaked");
}

int main(int argc, char **argv)
{
    scratch_begin_run();
    struct criterion_test_set *tests = criterion_initialize();
    bool passed = !criterion_handle_args(argc, argv, true) || criterion_run_all_tests(tests);
    criterion_finalize(tests);
    scratch_end();
    return !passed;
}
