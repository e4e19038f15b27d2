#include "format/features.h"

#include "base/error.h"

#include <inttypes.h>

int rri_check_version(const char *format, uint32_t version, uint64_t features)
{
    uint64_t unknown = features & ~RRI_KNOWN_FEATURES;
    if (version > rri_version_for(features))
        return rri_fail(RR_CORRUPT,
                        "it has %s version %u, which this release cannot read; use a newer release",
                        format, version);
    if (version > 1 && unknown)
        return rri_fail(RR_CORRUPT,
                        "it has %s version %u, with features that this release lacks (bits "
                        "%#" PRIx64 "); use a newer release",
                        format, version, unknown);
    return RR_OK;
}
