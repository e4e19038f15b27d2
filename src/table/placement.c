/* Using and describing a table's placement. */
#include "table/placement.h"

#include "os/numa.h"
#include "os/text.h"

#include <string.h>

/* Each costs a page fault. They put a node's share within a few percent. */
#define PAGES_LOOKED_AT 512

int rr_writer_node(const rr_table *table, uint32_t writer)
{
    if (!table || writer >= rri_opts_of(table)->writers)
        return RR_NO_NODE;
    uint32_t node = RRI_PEEK(&table->seats[writer].node) - 1;
    return node < RRI_MAX_NODES ? (int)node : RR_NO_NODE;
}

static int check_seat(const rr_table *table, uint32_t seat)
{
    uint32_t seats = rri_opts_of(table)->writers;
    if (seat >= seats)
        return rri_fail(RR_INVALID, "table \"%s\" has writers 0 to %u, and no writer %u",
                        table->name, seats - 1, seat);
    return RR_OK;
}

int rr_run_near(const rr_table *table, uint32_t writer)
{
    RRI_REQUIRE(table);
    RRI_TRY(check_seat(table, writer));
    int node = rr_writer_node(table, writer);
    return node == RR_NO_NODE ? RR_OK : rri_run_on_node(node);
}

int rri_callers_node(const rr_table *table)
{
    return rr_writer_node(table, 0) == RR_NO_NODE ? RR_NO_NODE : rri_home_node();
}

int rri_local_seats(const rr_table *table, const uint32_t *seats, size_t count, uint32_t *local,
                    size_t *local_count)
{
    int here = rri_callers_node(table);
    /* First as marks; the list that replaces them never gets ahead of them. */
    for (uint32_t seat = 0; seat < rri_opts_of(table)->writers; seat++)
        local[seat] = !seats;
    for (size_t i = 0; seats && i < count; i++) {
        RRI_TRY(check_seat(table, seats[i]));
        local[seats[i]] = true;
    }
    *local_count = 0;
    for (uint32_t seat = 0; seat < rri_opts_of(table)->writers; seat++) {
        if (local[seat] && rr_writer_node(table, seat) == here)
            local[(*local_count)++] = seat;
    }
    if (*local_count == 0 && (count || !seats))
        return rri_fail(RR_INVALID,
                        "`local`: this thread is on node %d, and none of the sampler's writers "
                        "has its rows there; run it near one of them first",
                        here);
    return RR_OK;
}

void rri_put_writer_node(struct rri_json *json, const rr_table *table, uint32_t seat)
{
    int node = rr_writer_node(table, seat);
    if (node == RR_NO_NODE)
        rri_json_null(json, "node");
    else
        rri_json_count(json, "node", (uint64_t)node);
}

static void put_note(struct rri_json *json, const struct rri_placement *placement)
{
    char text[160] = "";
    char reason[64];
    uint32_t note = RRI_PEEK(&placement->note);
    int detail = (int)RRI_PEEK(&placement->detail);
    if (note == RRI_OWN_POLICY)
        rri_append(text, sizeof text, "the creator had a memory policy of its own");
    if (note == RRI_REFUSED)
        rri_append(text, sizeof text, "mbind was refused: %s",
                   strerror_r(detail, reason, sizeof reason));
    if (note == RRI_SPILLED)
        rri_append(text, sizeof text, "node %d was full, and spilled to others", detail);
    rri_json_text(json, "note", *text ? text : NULL);
}

static void put_pages(struct rri_json *json, const rr_table *table)
{
    uint64_t bytes = table->description.layout.bytes;
    uint32_t found[RRI_MAX_NODES] = {0};
    if (rri_host_has_one_node()) {
        found[0] = 1;
    } else if (rri_locate_pages(table->commons.fd, 0, bytes, PAGES_LOOKED_AT, found) != 0) {
        rri_json_null(json, "pages");
        return;
    }
    uint64_t looks = 0;
    for (size_t node = 0; node < RRI_MAX_NODES; node++)
        looks += found[node];
    rri_json_open(json, "pages", "[");
    for (size_t node = 0; node < RRI_MAX_NODES; node++) {
        if (found[node] == 0)
            continue;
        /* Each takes its part of what is left, so that the parts add up. */
        uint64_t part = bytes * found[node] / looks;
        bytes -= part;
        looks -= found[node];
        rri_json_open(json, NULL, "{");
        rri_json_count(json, "node", node);
        rri_json_count(json, "bytes", part);
        rri_json_close(json, "}");
    }
    rri_json_close(json, "]");
}

void rri_put_placement(struct rri_json *json, const rr_table *table)
{
    static const char *const names[] = {[RR_NUMA_AUTO] = "auto",
                                        [RR_NUMA_NONE] = "none",
                                        [RR_NUMA_LOCAL] = "local",
                                        [RR_NUMA_INTERLEAVE] = "interleave",
                                        [RR_NUMA_NODES] = "nodes"};
    const struct rri_placement *placement = &table->commons.control->placement;
    rri_json_open(json, "placement", "{");
    rri_json_text(json, "asked", names[RRI_PEEK(&placement->asked) % RRI_COUNT_OF(names)]);
    rri_json_text(json, "applied", names[RRI_PEEK(&placement->applied) % RRI_COUNT_OF(names)]);
    put_note(json, placement);
    put_pages(json, table);
    rri_json_bool(json, "huge_pages", RRI_PEEK(&placement->huge_pages));
    rri_json_count(json, "huge_bytes", RRI_PEEK(&placement->huge_bytes));
    rri_json_close(json, "}");
}
