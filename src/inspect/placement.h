/* What stats say of NUMA nodes and huge pages. */
#ifndef RR_INSPECT_PLACEMENT_H
#define RR_INSPECT_PLACEMENT_H

#include "base/json.h"
#include "table/table.h"

void rri_put_placement(struct rri_json *json, const rr_table *table);

#endif
