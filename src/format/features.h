/* How the two formats grow without harm to what users have stored.
 *
 * This folder defines the table's file (docs/table-format.md) and the checkpoint
 * (docs/checkpoint-format.md). What it accepts and computes for version 1 is frozen: stored data
 * depends on every number, and tests/release holds files that prove it. Choices that a release is
 * free to change, such as the size of a chunk, are made in schema/sizing.c and stored in the file.
 *
 * Whatever version 1 cannot express is a feature, with a bit of its own. Version 2 is version 1
 * plus the bits of the features that a reader must know. A table or checkpoint that uses none is
 * written as version 1, so a running job can be upgraded one process at a time.
 *
 * To add a feature: give it the next bit, add that to RRI_KNOWN_FEATURES, set it in schema/config.c
 * for the tables that use it, and let it change nothing for those that do not. */
#ifndef RR_FORMAT_FEATURES_H
#define RR_FORMAT_FEATURES_H

#include "base/base.h"

#define RRI_FEATURE_TEXT UINT64_C(1)     /* a field holds text */
#define RRI_FEATURE_ALIGN UINT64_C(2)    /* a field has an alignment of its own */
#define RRI_FEATURE_DISCOUNT UINT64_C(4) /* steps have the field "discount" */
#define RRI_FEATURE_REMOTE UINT64_C(8)   /* seats may have sources */
#define RRI_FEATURE_MUTABLE UINT64_C(16) /* a field lies in a box */
#define RRI_FEATURE_DISK UINT64_C(32)    /* of a table, and never of a checkpoint: it has marks */

#define RRI_KNOWN_FEATURES                                                                         \
    (RRI_FEATURE_TEXT | RRI_FEATURE_ALIGN | RRI_FEATURE_DISCOUNT | RRI_FEATURE_REMOTE |            \
     RRI_FEATURE_MUTABLE | RRI_FEATURE_DISK)

RRI_INLINE uint32_t rri_version_for(uint64_t features)
{
    return features ? 2 : 1;
}

/* RR_CORRUPT if only a later release could have written this. `format` is "layout" or "format". */
int rri_check_version(const char *format, uint32_t version, uint64_t features);

#endif
