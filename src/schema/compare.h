/* Whether the table that has a name is the one that a caller would have created. */
#ifndef RR_SCHEMA_COMPARE_H
#define RR_SCHEMA_COMPARE_H

#include "schema/config.h"

/* RR_EXISTS if they differ. The message goes on from "differs in its", and gives both values. */
int rri_config_compare(const struct rri_config *found, const struct rri_config *wanted);

#endif
