/* The little of Criterion that the harness uses, for builds where Criterion cannot run: it aborts
 * under ThreadSanitizer, and under qemu-user it cannot execute itself again.
 *
 * Each test runs in a forked child, and the results are TAP. An argument is a pattern for
 * "SUITE/NAME", and only the tests that match it run. */
#ifndef TESTS_STANDIN_CRITERION_H
#define TESTS_STANDIN_CRITERION_H

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

struct criterion_test_set;

struct criterion_test {
    const char *name;
    void (*body)(void);
    void (*fini)(void);
    struct criterion_test *next;
};

extern const struct criterion_test *criterion_current_test;

void standin_add(struct criterion_test *test);
_Noreturn void cr_skip_test(void);

#define cr_assert_fail(format, ...) (fprintf(stderr, format "\n", __VA_ARGS__), _exit(1))

struct criterion_test_set *criterion_initialize(void);
bool criterion_handle_args(int argc, char **argv, bool strict);
bool criterion_run_all_tests(struct criterion_test_set *set);
void criterion_finalize(struct criterion_test_set *set);

#define Test(suite, test, ...)                                                                     \
    static void suite##_##test(void);                                                              \
    __attribute__((constructor)) static void suite##_##test##_add(void)                            \
    {                                                                                              \
        static struct criterion_test entry = {                                                     \
            .name = #suite "/" #test, .body = suite##_##test, __VA_ARGS__};                        \
        standin_add(&entry);                                                                       \
    }                                                                                              \
    static void suite##_##test(void)

#endif
