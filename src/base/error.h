/* The calling thread's error message. */
#ifndef RR_BASE_ERROR_H
#define RR_BASE_ERROR_H

#include "base/base.h"
#include "replayring.h"

#include <errno.h>

#define RRI_MESSAGE 2048

/* Sets the message, followed by errno's text if `with_errno`. The arguments may hold any bytes, and
 * one may be the last message. errno is kept. */
RRI_COLD RRI_PRINTF(2) void rri_set_error(bool with_errno, const char *format, ...);

/* Macros, so that the compiler sees that the result is a failure. */
#define rri_fail(status, ...) (rri_set_error(false, __VA_ARGS__), (status))
#define rri_fail_system(...)                                                                       \
    (rri_set_error(true, __VA_ARGS__),                                                             \
     errno == ENOMEM || errno == ENOSPC || errno == EDQUOT ? RR_NO_SPACE : RR_SYSTEM)
#define rri_fail_memory() rri_fail(RR_NO_SPACE, "out of private memory")
#define rri_fail_null(what) rri_fail(RR_INVALID, "%s is NULL", what)

#define RRI_REQUIRE(pointer)                                                                       \
    do {                                                                                           \
        if (RRI_UNLIKELY(!(pointer)))                                                              \
            return rri_fail_null(#pointer);                                                        \
    } while (0)

#endif
