/* Another process acts at one awkward moment of a call. */
#include "scenario.h"

#include "base/testing.h"

enum {
    WRITERS = 8,
    ERROR_BUFFER = 64
};

static rr_table *table;
static rr_writer *writers[WRITERS];
static size_t writing;

/* Each writer has been allowed its rows, and has not published them, when the next one asks. */
static void extend_by_the_next_writer(const char *point)
{
    if (strcmp(point, "row.written") == 0 && ++writing < WRITERS)
        FAILS(try_extend(writers[writing], 0, 1000, WRITE(.timeout_ns = 0)), RR_TIMEOUT, "pacing");
}

TEST(moments, writers_that_extend_at_once_get_no_more_than_twice_the_error_buffer_ahead)
{
    table =
        row_table(WRITERS * 1024, CREATE(.writers = WRITERS, .chunk_rows = 1024,
                                         .samples_per_insert = 1, .error_buffer = ERROR_BUFFER));
    for (size_t i = 0; i < WRITERS; i++)
        writers[i] = new_writer(table, NULL);
    rri_crash_hook = extend_by_the_next_writer;
    FAILS(try_extend(writers[0], 0, 1000, WRITE(.timeout_ns = 0)), RR_TIMEOUT, "pacing");
    double balance = stat_number(table, "pacing.balance");
    CHECKF(balance > ERROR_BUFFER && balance <= 2 * ERROR_BUFFER + WRITERS, "the balance is %g",
           balance);
}

/* Between a look that found nothing and the pause that follows it. */
static void add_and_shut_down(const char *point)
{
    if (strcmp(point, "pin.held") != 0)
        return;
    rri_crash_hook = NULL;
    add_rows(writers[0], 0, 1);
    OK(rr_shutdown(table));
}

TEST(moments, a_row_that_comes_just_before_a_shutdown_is_still_read)
{
    table = row_table(8, NULL);
    writers[0] = new_writer(table, NULL);
    rr_sampler *sampler = new_sampler(table, NULL);
    batch *rows = sampler_batch(sampler, 1);
    rri_crash_hook = add_and_shut_down;
    OK(try_sample(sampler, rows, RR_FOREVER));
    check_serials(rows, 0, 1);
}
