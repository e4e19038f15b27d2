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

#define RR_VERSION "0.2.0"

/* Returns the version of the library in use, which may be later than RR_VERSION. */
RR_API const char *rr_version(void);

typedef enum rr_status {
    RR_OK = 0,
    RR_INVALID = -1,      /* a wrong schema, option or value, or a call out of order */
    RR_NOT_FOUND = -2,    /* no such table, consumer or checkpoint */
    RR_EXISTS = -3,       /* the name is in use */
    RR_NO_SPACE = -4,     /* too little memory, or a full disk */
    RR_TIMEOUT = -5,      /* a wait ran out; the message says what it was for */
    RR_EVICTED = -6,      /* an id cannot be drawn */
    RR_BUSY = -7,         /* others hold what the call needs, or writers overtook every try */
    RR_CLOSED = -8,       /* the table was shut down, or the handle came through a fork */
    RR_CORRUPT = -9,      /* a file is damaged, or is not ours */
    RR_INTERRUPTED = -10, /* a hook ended the call */
    RR_SYSTEM = -11,      /* a system call failed; errno holds its error */
    RR_TOO_SMALL = -12,   /* a buffer for variable-length values has too little room */
} rr_status;

/* Returns the message of the calling thread's last failure. It is one line of UTF-8, with no
 * control characters. */
RR_API const char *rr_last_error(void);

/* Timeouts are in nanoseconds. With a timeout of 0, a call does not wait. */
#define RR_FOREVER INT64_MAX
#define RR_SECOND INT64_C(1000000000)

/* A wait hook is called about every 50 ms while a call waits. It is told what the call waits for,
 * and for how long it has. The figures in that text may be a second old. The hook must not use the
 * handle that waits.
 *
 * If it returns true, the call ends with RR_INTERRUPTED. The exception is a call on episodes that
 * has begun to write, which finishes instead and returns RR_OK.
 *
 * A signal does not end a wait. To end one on Ctrl-C, set a flag in your signal handler, and return
 * that flag from the hook. */
typedef bool (*rr_wait_hook)(void *context, const char *reason, int64_t waited_ns);

/* Sets the calling thread's hook. NULL removes it. */
RR_API void rr_set_wait_hook(rr_wait_hook hook, void *context);

/* What a warning is about. A later release may add more. */
typedef enum rr_warning {
    RR_WARN_FINAL_OBS,   /* `final_obs` suggests that the autoreset mode is wrong */
    RR_WARN_RESET_TICK,  /* a resetting tick has a reward or a flag */
    RR_WARN_EPISODE_END, /* a transition starts where an episode has just ended */
    RR_WARN_UNUSED,      /* an option has no effect */
    RR_WARN_REPLACED,    /* the table's name is another table's now */
    RR_WARN_OTHER_SEAT,  /* rr_latest() was given no seat, and several may have rows */
    RR_WARN_THREADS,     /* a read acknowledges the rows that another thread read */
    RR_WARN_RECOVERED,   /* a table was being written when the host went down */
} rr_warning;

/* A warning hook hears of input that is allowed but is probably a mistake. The message is one line,
 * which names the likely cause. A handle gives each kind of warning once. The hook must not use the
 * handle that warns.
 *
 * If it returns true, the call ends with RR_INTERRUPTED and changes nothing. The same warning then
 * comes again next time. */
typedef bool (*rr_warning_hook)(void *context, rr_warning kind, const char *message);

/* Sets the hook of the whole process. NULL removes it, and warnings are then dropped. Call it
 * before other threads use the library. */
RR_API void rr_set_warning_hook(rr_warning_hook hook, void *context);

/* Frees a result whose call says that the caller frees it. */
RR_API void rr_free(void *memory);

RR_END

#endif
