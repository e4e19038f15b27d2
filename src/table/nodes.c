#include "table/nodes.h"

#include "os/numa.h"

int rr_writer_node(const rr_table *table, uint32_t writer)
{
    if (!table || writer >= rri_settings_of(table)->writers)
        return RR_NO_NODE;
    uint32_t node = RRI_PEEK(&table->seats[writer].node) - 1;
    return node < RRI_MAX_NODES ? (int)node : RR_NO_NODE;
}

int rr_run_near(const rr_table *table, uint32_t writer)
{
    RRI_REQUIRE(table);
    RRI_TRY(rri_check_seat(table, writer));
    int node = rr_writer_node(table, writer);
    return node == RR_NO_NODE ? RR_OK : rri_run_on_node(node);
}

int rri_callers_node(const rr_table *table)
{
    return rr_writer_node(table, 0) == RR_NO_NODE ? RR_NO_NODE : rri_home_node();
}
