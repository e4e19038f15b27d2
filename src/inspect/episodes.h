/* Summing up the episodes that a table holds. */
#ifndef RR_INSPECT_EPISODES_H
#define RR_INSPECT_EPISODES_H

#include "base/json.h"
#include "view/rule.h"

/* Refuses NULL, and a table of plain rows. `call` is for the message. */
int rri_check_episodes(const rr_table *table, const char *call);

/* Writes the stats' member "recent_episodes". */
void rri_put_recent_episodes(struct rri_json *json, const rr_table *table);

#endif
