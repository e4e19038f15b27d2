/* Ending every wait on a table. */
#include "ring/bell.h"
#include "table/table.h"

int rr_shutdown(rr_table *table)
{
    RRI_TRY(rri_check_usable(table));
    struct rri_control *control = table->shared.control;
    atomic_store(&control->shutdown, 1);
    rri_wake_all(&control->shutdown);
    rri_bell_ring(&control->rows_bell);
    rri_bell_ring(&control->room_bell);
    return RR_OK;
}

bool rr_is_shut_down(const rr_table *table)
{
    return table && atomic_load(&table->shared.control->shutdown);
}
