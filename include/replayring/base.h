/* Version, errors and waiting. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_BASE_H
#define REPLAYRING_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RR_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define RR_BEGIN extern "C" {
#define RR_END }
#else
#define RR_BEGIN
#define RR_END
#endif

RR_BEGIN

#define RR_VERSION "0.1.0"

/* The version of the library in use, which may be later than RR_VERSION. */
RR_API const char *rr_version(void);

typedef enum rr_status {
    RR_OK = 0,
    RR_INVALID = -1,      /* a wrong schema, option or value, or a call out of order */
    RR_NOT_FOUND = -2,    /* no such table or consumer */
    RR_EXISTS = -3,       /* the name is in use */
    RR_NO_SPACE = -4,     /* too little memory */
    RR_TIMEOUT = -5,      /* a wait ran out; the message says what it was for */
    RR_EVICTED = -6,      /* an id cannot be drawn */
    RR_BUSY = -7,         /* every seat, slot or lease is held; or writers overtook every try */
    RR_CLOSED = -8,       /* the table was shut down, or the handle came through a fork */
    RR_CORRUPT = -9,      /* a file is damaged, or is not ours */
    RR_INTERRUPTED = -10, /* the wait hook ended a wait */
    RR_SYSTEM = -11,      /* a system call failed; errno holds its error */
    RR_TOO_SMALL = -12,   /* a buffer for variable-length values has too little room */
} rr_status;

/* The message of the calling thread's last failure: UTF-8, one line, no control characters. */
RR_API const char *rr_last_error(void);

/* Timeouts are in nanoseconds. Zero polls. */
#define RR_FOREVER INT64_MAX
#define RR_SECOND INT64_C(1000000000)

/* Called about every 50 ms while a call waits, with what it waits for and for how long it has.
 * Returning true ends the call with RR_INTERRUPTED. It must not use the handle that waits.
 * A call on episodes that has begun to write is finished instead, and returns RR_OK. */
typedef bool (*rr_wait_hook)(void *context, const char *reason, int64_t waited_ns);

/* Sets the calling thread's hook. NULL removes it. */
RR_API void rr_set_wait_hook(rr_wait_hook hook, void *context);

/* Frees what a call says that the caller frees. */
RR_API void rr_free(void *memory);

RR_END

#endif
