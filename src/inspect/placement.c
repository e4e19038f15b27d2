#include "inspect/placement.h"

#include "base/text.h"
#include "os/numa.h"

/* Each costs a page fault. They put a node's share within a few percent. */
#define PAGES_LOOKED_AT 512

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
    uint64_t bytes = table->config.layout.bytes;
    uint32_t found[RRI_MAX_NODES] = {0};
    if (rri_host_has_one_node() && !table->shared.on_disk) {
        found[0] = 1;
    } else if (table->shared.on_disk ||
               rri_locate_pages(table->shared.fd, 0, bytes, PAGES_LOOKED_AT, found) != 0) {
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
        /* Each takes its share of what is left, so that the shares add up. */
        uint64_t share = bytes * found[node] / looks;
        bytes -= share;
        looks -= found[node];
        rri_json_open(json, NULL, "{");
        rri_json_count(json, "node", node);
        rri_json_count(json, "bytes", share);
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
    const struct rri_placement *placement = &table->shared.control->placement;
    rri_json_open(json, "placement", "{");
    rri_json_text(json, "asked", names[RRI_PEEK(&placement->asked) % RRI_COUNT_OF(names)]);
    rri_json_text(json, "applied", names[RRI_PEEK(&placement->applied) % RRI_COUNT_OF(names)]);
    put_note(json, placement);
    put_pages(json, table);
    rri_json_bool(json, "huge_pages", RRI_PEEK(&placement->huge_pages));
    rri_json_count(json, "huge_bytes", RRI_PEEK(&placement->huge_bytes));
    rri_json_close(json, "}");
}
