/* Assertions that work in a Criterion test, in its threads and children, and in a plain program. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <replayring.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define CHECKF(condition, ...)                                                                     \
    ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK(condition) CHECKF(condition, "%s", #condition)
#define EQ(got, want) check_equal(__FILE__, __LINE__, #got, (int64_t)(got), (int64_t)(want))
#define NEAR(got, want) check_near(__FILE__, __LINE__, #got, (double)(got), (double)(want))
#define SAME_TEXT(got, want) check_text(__FILE__, __LINE__, #got, got, want)

#define OK(call) check_status(__FILE__, __LINE__, #call, call, RR_OK, NULL)

/* The call fails with `status`, and its message is one clean line that has each of the words. */
#define FAILS(call, status, ...)                                                                   \
    check_status(__FILE__, __LINE__, #call, call, status, (const char *[]){__VA_ARGS__, NULL})

_Noreturn void check_failed(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check_equal(const char *file, int line, const char *what, int64_t got, int64_t want);
void check_near(const char *file, int line, const char *what, double got, double want);
void check_text(const char *file, int line, const char *what, const char *got, const char *want);
void check_status(const char *file, int line, const char *what, int got, int want,
                  const char *const *words);

/* Whether a message is one line of UTF-8, with no control character. */
bool is_clean_line(const char *text);

/* Says which case of a loop is running, for the message of a later failure. */
void check_context(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sends the calling thread's failures to `report`. Any other thread or process prints its failure
 * and exits with status 1, since Criterion hangs on an assertion in a forked child. */
void check_report_to(void (*report)(const char *message));

#endif
