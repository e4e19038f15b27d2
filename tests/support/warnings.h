/* Catching the library's warnings. */
#ifndef TESTS_WARNINGS_H
#define TESTS_WARNINGS_H

#include <replayring.h>

struct warnings {
    unsigned count;
    rr_warning kind; /* of the last */
    char message[512];
    bool refuses; /* what the hook returns */
};

/* Sets a hook that fills in the struct that it returns. */
struct warnings *catch_warnings(void);

#endif
