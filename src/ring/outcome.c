#include "ring/outcome.h"

#include "base/error.h"
int rri_fail_outcome(const struct rri_shared_words *shared, enum rri_outcome outcome)
{
    if (outcome == RRI_NO_ROOM)
        return rri_fail(RR_TOO_SMALL,
                        "a buffer has too little room for its variable-length values");
    if (outcome == RRI_BAD_VALUE || outcome == RRI_DAMAGED)
        return rri_fail(RR_CORRUPT, "table \"%s\" is damaged: %s is impossible", shared->name,
                        outcome == RRI_DAMAGED ? "a ring's head or directory"
                                               : "a compressed or variable-length value");
    return rri_fail(RR_BUSY,
                    "writers overtook try after try to read table \"%s\"; create it with a "
                    "larger capacity%s",
                    shared->name,
                    shared->on_disk ? ""
                                    : ", a `stall_timeout`, or `leases=` for latest and lease");
}
