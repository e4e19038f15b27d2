/* rr_open(), which may have to check a table before it hands it over. */
#include "table/open.h"

#include "base/sized.h"
#include "base/warning.h"
#include "table/marks.h"

/* The marks say that the table may not be whole. */
static int recover(const rr_table *table)
{
    if (rr_check(table, NULL, NULL) < 0)
        return rri_fail(RR_CORRUPT, "it cannot be recovered: %s", rr_last_error());
    RRI_TRY(rri_warn(NULL, RR_WARN_RECOVERED,
                     "table %s was being written when the host went down or its disk failed. Its "
                     "structure is sound, but if the power was lost, some rows may be wrong",
                     table->name));
    return table->monitor ? RR_OK : rri_clear_dead_marks(table, true);
}

int rr_open(const char *name, const rr_open_opts *opts, rr_table **table)
{
    RRI_REQUIRE(table);
    *table = NULL;
    RRI_TAKE_OPTS(opts, rr_open_opts);
    RRI_TRY(rri_table_open(name, opts, table));
    int status = opts->recover ? rri_check_marks(*table) : RR_OK;
    if (status == RR_CORRUPT)
        status = recover(*table);
    if (status < 0) {
        rr_close(*table);
        *table = NULL;
    }
    return status;
}
