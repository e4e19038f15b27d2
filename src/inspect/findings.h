/* Findings: why a table is stuck. Each has a kind and a severity for programs, and a message for
 * people. The manual's page on troubleshooting lists them. */
#ifndef RR_INSPECT_FINDINGS_H
#define RR_INSPECT_FINDINGS_H

#include "base/json.h"
#include "inspect/clients.h"

/* Writes the stats' member "findings". */
void rri_put_findings(struct rri_json *json, const struct rri_clients *clients);

/* "sampler", "follower", or "table" for a call on the table itself. */
const char *rri_reader_kind(const struct rri_slot *slot);

#endif
