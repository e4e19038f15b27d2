/* The calling thread's error message. */
#ifndef RR_OS_ERROR_H
#define RR_OS_ERROR_H

#include "os/base.h"
#include "replayring.h"

#include <errno.h>

#define RRI_MESSAGE 2048

/* Arguments may hold any bytes, and the last message too. errno is kept. */
RRI_COLD RRI_PRINTF(1) void rri_set_error(const char *format, ...);

/* The same, followed by errno's text. */
RRI_COLD RRI_PRINTF(1) void rri_set_system_error(const char *format, ...);

/* Macros, so that the compiler sees that the result is a failure. */
#define rri_fail(status, ...) (rri_set_error(__VA_ARGS__), (status))
#define rri_fail_system(...)                                                                       \
    (rri_set_system_error(__VA_ARGS__),                                                            \
     errno == ENOMEM || errno == ENOSPC || errno == EDQUOT ? RR_NO_SPACE : RR_SYSTEM)
#define rri_fail_memory() rri_fail(RR_NO_SPACE, "out of private memory")
#define rri_fail_null(what) rri_fail(RR_INVALID, "%s is NULL", what)

#define RRI_REQUIRE(pointer)                                                                       \
    do {                                                                                           \
        if (RRI_UNLIKELY(!(pointer)))                                                              \
            return rri_fail_null(#pointer);                                                        \
    } while (0)

#endif
