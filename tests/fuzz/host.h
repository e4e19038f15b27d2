/* The host as the library sees it in a fuzzer. The linker sends some of its calls to host.c.
 *
 * The clock always leaps, so that no wait takes time. Most inputs also take shortcuts around work
 * of the kernel's that is the same for each of them, and would take much of their time. */
#ifndef TESTS_FUZZ_HOST_H
#define TESTS_FUZZ_HOST_H

#include <stdbool.h>

void host_begin_input(bool with_shortcuts);

/* Checks that the input left no file, no descriptor, and no mapping that a shortcut made. */
void host_end_input(void);

#endif
