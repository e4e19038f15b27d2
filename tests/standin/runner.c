#include "criterion/criterion.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define SKIPPED 77

struct criterion_test_set {
    struct criterion_test *first;
    struct criterion_test **end;
    const char *pattern;
};

static struct criterion_test_set all = {.end = &all.first};

const struct criterion_test *criterion_current_test;

void standin_add(struct criterion_test *test)
{
    *all.end = test;
    all.end = &test->next;
}

void cr_skip_test(void)
{
    _exit(SKIPPED);
}

struct criterion_test_set *criterion_initialize(void)
{
    return &all;
}

bool criterion_handle_args(int argc, char **argv, bool strict)
{
    (void)strict;
    all.pattern = argc > 1 ? argv[1] : "*";
    return true;
}

static int run(const struct criterion_test *test)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        criterion_current_test = test;
        test->body();
        test->fini();
        /* Not _exit(), so that a sanitizer has its say. */
        exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

bool criterion_run_all_tests(struct criterion_test_set *set)
{
    int count = 0;
    bool passed = true;
    for (const struct criterion_test *test = set->first; test; test = test->next) {
        if (fnmatch(set->pattern, test->name, 0) != 0)
            continue;
        int status = run(test);
        bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED;
        passed &= skipped || status == 0;
        printf("%s %d %s%s\n", skipped || status == 0 ? "ok" : "not ok", ++count, test->name,
               skipped ? " # SKIP" : "");
    }
    printf("1..%d\n", count);
    return passed && count > 0;
}

void criterion_finalize(struct criterion_test_set *set)
{
    (void)set;
}
