/* What surrounds each input. */
#include "fuzz.h"
#include "host.h"

#include "support/scratch.h"

#include <stdio.h>
#include <stdlib.h>

/* One input in so many takes no shortcut. Its size decides, so that a finding can be replayed. */
#define REAL_HOST_EVERY 64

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
    uint64_t mark = keep_mark();
    host_begin_input(size % REAL_HOST_EVERY != 0);
    fuzz(&(struct input){data, size});
    release_since(mark);
    host_end_input();
    return 0;
}
