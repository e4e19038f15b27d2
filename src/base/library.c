/* The public calls that concern the library itself, and no table. */
#include "replayring.h"

#include <stdlib.h>

const char *rr_version(void)
{
    return RR_VERSION;
}

void rr_free(void *memory)
{
    free(memory);
}
