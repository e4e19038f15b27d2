#include "view/selection.h"

#include "ring/bell.h"
#include "table/nodes.h"

#include <stdlib.h>

/* `wanted` has a flag for each seat. */
static int list_rings(const rr_table *table, const bool *wanted, bool local,
                      struct rri_selection *selection)
{
    const struct rri_settings *settings = rri_settings_of(table);
    int here = local ? rri_callers_node(table) : RR_NO_NODE;
    for (uint32_t seat = 0; seat < settings->writers; seat++) {
        if (!wanted[seat] || (local && rr_writer_node(table, seat) != here))
            continue;
        for (uint32_t stream = 0; stream < settings->streams; stream++)
            selection->rings[selection->count++] = seat * settings->streams + stream;
        selection->seats |= rri_seat_flag(seat);
        selection->largest = rri_max(selection->largest, rri_seat_rings(table, seat)->capacity);
    }
    if (selection->count == rri_ring_count(table))
        selection->seats = 0;
    if (selection->count == 0)
        return rri_fail(RR_INVALID,
                        "`local`: this thread is on node %d, and none of the sampler's writers "
                        "has its rows there; run it near one of them first",
                        here);
    return RR_OK;
}

int rri_select_rings(const rr_table *table, const uint32_t *writers, size_t writer_count,
                     bool local, struct rri_selection *selection)
{
    uint32_t seats = rri_settings_of(table)->writers;
    if (!writers && writer_count)
        return rri_fail(RR_INVALID, "`writer_count` is %zu, but `writers` is NULL", writer_count);
    if (writers && writer_count == 0)
        return rri_fail(RR_INVALID, "`writers` is empty");
    for (size_t i = 0; writers && i < writer_count; i++)
        RRI_TRY(rri_check_seat(table, writers[i]));
    *selection = (struct rri_selection){.rings = calloc(rri_ring_count(table), sizeof(uint32_t))};
    bool *wanted = selection->rings ? calloc(seats, sizeof *wanted) : NULL;
    if (!wanted)
        return rri_fail_memory();
    for (size_t i = 0; i < (writers ? writer_count : seats); i++)
        wanted[writers ? writers[i] : i] = true;
    int status = list_rings(table, wanted, local, selection);
    free(wanted);
    return status;
}
