/* Changing fields of rows that are written already. Include <replayring.h>, which has the rules
 * that all calls share.
 *
 * Only fields with `is_mutable` can change. A table has one updater at a time, as a seat has one
 * writer. It waits for nobody, and nobody waits for it, so it may be killed or stopped at any
 * moment.
 */
#ifndef REPLAYRING_UPDATE_H
#define REPLAYRING_UPDATE_H

#include "table.h"

RR_BEGIN

typedef struct rr_updater rr_updater;

typedef struct rr_updater_opts {
    size_t size;
    int64_t timeout_ns; /* how long to wait for the present updater to close; then RR_BUSY */
} rr_updater_opts;

/* clang-format off */
#define RR_UPDATER_OPTS_INIT {sizeof(rr_updater_opts), 5 * RR_SECOND}
/* clang-format on */
RR_API void rr_updater_opts_init(rr_updater_opts *opts, size_t size);

/* Becomes the table's updater. That reads one word of each row. */
RR_API int rr_updater_open(rr_table *table, const rr_updater_opts *opts, rr_updater **updater);
RR_API void rr_updater_close(rr_updater *updater);

/* Gives the rows of these ids new values. `values` has a buffer for each of the table's fields. It
 * is {NULL, 0} for a field that stays as it is, and otherwise holds `count` values. They are
 * checked as rr_add() checks them, and an id that never existed is refused, all before anything is
 * written.
 *
 * The fields of one call change together for each row: a reader gets them all old or all new. If an
 * id comes twice, its last values win. A kill in the middle leaves a first part of the rows
 * changed.
 *
 * It passes over -1, and over a row that is evicted. `updated` may be NULL. Otherwise it gets false
 * for those ids, and true for the others, of which every later read has the new values. */
RR_API int rr_update(rr_updater *updater, const int64_t *ids, size_t count, const rr_buf *values,
                     size_t field_count, bool *updated);

RR_END

#endif
