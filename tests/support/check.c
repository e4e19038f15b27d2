#include "check.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void (*reporter)(const char *message);
static pid_t reporting_thread;
static char context[256];

void check_report_to(void (*report)(const char *message))
{
    reporter = report;
    reporting_thread = gettid();
}

void check_context(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
}

void check_failed(const char *file, int line, const char *format, ...)
{
    char cause[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);

    char message[2560];
    snprintf(message, sizeof message, "%s:%d: %s%s%s", file, line, context, *context ? ": " : "",
             cause);
    if (reporter && gettid() == reporting_thread)
        reporter(message);
    fprintf(stderr, "%s\n", message);
    _exit(1);
}

void check_equal(const char *file, int line, const char *what, int64_t got, int64_t want)
{
    if (got != want)
        check_failed(file, line, "%s is %" PRId64 ", not %" PRId64, what, got, want);
}

void check_near(const char *file, int line, const char *what, double got, double want)
{
    /* A few roundings to float32. */
    if (!(fabs(got - want) <= 2e-6 * fabs(want)))
        check_failed(file, line, "%s is %.9g, not %.9g", what, got, want);
}

void check_text(const char *file, int line, const char *what, const char *got, const char *want)
{
    if (!got || strcmp(got, want) != 0)
        check_failed(file, line, "%s is \"%s\", not \"%s\"", what, got ? got : "(null)", want);
}

bool is_clean_line(const char *text)
{
    int owed = 0;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        bool continues = (*byte & 0xc0) == 0x80;
        if (*byte < 0x20 || *byte == 0x7f || *byte > 0xf4 || continues != (owed > 0))
            return false;
        owed = continues ? owed - 1 : (*byte >= 0xc0) + (*byte >= 0xe0) + (*byte >= 0xf0);
    }
    return *text && owed == 0;
}

/* A number matches however the message groups its digits. */
static bool says(const char *message, const char *word)
{
    for (const char *start = message; *start; start++) {
        const char *wanted = word;
        for (const char *at = start; *wanted && *at == *wanted; wanted++)
            at += isdigit((unsigned char)at[0]) && at[1] == ',' && wanted[1] != ',' ? 2 : 1;
        if (!*wanted)
            return true;
    }
    return false;
}

void check_status(const char *file, int line, const char *what, int got, int want,
                  const char *const *words)
{
    const char *message = got < 0 ? rr_last_error() : "no error";
    if (got != want)
        check_failed(file, line, "%s gave %d (%s), not %d", what, got, message, want);
    if (got < 0 && !is_clean_line(message))
        check_failed(file, line, "%s: \"%s\" is not one line of UTF-8", what, message);
    for (; words && *words; words++)
        if (!says(message, *words))
            check_failed(file, line, "%s: \"%s\" does not say \"%s\"", what, message, *words);
}
