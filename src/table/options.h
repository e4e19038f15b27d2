/* Option structs, which carry their size so that they can grow.
 *
 * A new member goes at the end, leaves no padding, and has 0 as its default: that is how this
 * release tells that a later caller asks for nothing new. The release that adds one must copy a
 * shorter struct over its defaults; this one has no shorter struct to accept. */
#ifndef RR_TABLE_OPTIONS_H
#define RR_TABLE_OPTIONS_H

#include "os/error.h"

bool rri_is_zero(const void *memory, size_t bytes);

/* For a struct of `size` bytes where this library knows `known`. One from a later header will do
 * if it asks for nothing more. */
RRI_COLD int rri_check_other_size(const void *opts, size_t size, size_t known);

/* Makes `opts`, which may be NULL, point at options that this library can read whole. */
#define RRI_TAKE_OPTS(opts, type, initializer)                                                     \
    do {                                                                                           \
        static const type defaults = initializer; /* NOLINT(bugprone-macro-parentheses) */         \
        if (!(opts))                                                                               \
            (opts) = &defaults;                                                                    \
        else if (RRI_UNLIKELY((opts)->size != sizeof defaults))                                    \
            RRI_TRY(rri_check_other_size(opts, (opts)->size, sizeof defaults));                    \
    } while (0)

#define RRI_CHECK_RESERVED(opts)                                                                   \
    do {                                                                                           \
        if (RRI_UNLIKELY(!rri_is_zero(&(opts)->reserved, sizeof(opts)->reserved)))                 \
            return rri_fail(RR_INVALID, "the options' `reserved` must be zero");                   \
    } while (0)

int rri_check_result_size(size_t size, size_t known);

/* For a struct that the library fills, whose caller has set its size. Zeroes all the rest, so that
 * a member from a later header reads 0. */
int rri_begin_result(void *result, size_t known);

RRI_INLINE int rri_check_timeout(int64_t timeout_ns)
{
    return timeout_ns < 0 ? rri_fail(RR_INVALID, "the timeout is negative") : RR_OK;
}

#endif
