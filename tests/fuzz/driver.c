/* What surrounds each input. */
#include "fuzz.h"

#include "os/sleep.h"
#include "support/scratch.h"

#include <stdio.h>
#include <stdlib.h>

static int64_t pretended_now;

/* The linker sends the library's calls here. */
int64_t __wrap_rri_now(void);
bool __wrap_rri_sleep_on(const _Atomic uint32_t *word, uint32_t value, int64_t ns, uint32_t groups);

int64_t __wrap_rri_now(void)
{
    return pretended_now += 20 * RRI_MILLISECOND;
}

bool __wrap_rri_sleep_on(const _Atomic uint32_t *word, uint32_t value, int64_t ns, uint32_t groups)
{
    (void)groups;
    pretended_now += ns;
    return RRI_PEEK(word) == value;
}

/* libFuzzer saves the input on a signal. */
static void report(const char *message)
{
    fprintf(stderr, "%s\n", message);
    abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    scratch_begin_run();
    check_report_to(report);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t descriptors = count_entries("/proc/self/fd");
    uint64_t mark = keep_mark();
    pretended_now = RR_SECOND;
    fuzz(&(struct input){data, size});
    release_since(mark);
    EQ(count_entries(scratch_dir()), 0);
    EQ(count_entries("/proc/self/fd"), descriptors);
    return 0;
}
