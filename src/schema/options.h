/* A config as rr_create()'s arguments. */
#ifndef RR_SCHEMA_OPTIONS_H
#define RR_SCHEMA_OPTIONS_H

#include "schema/config.h"

/* A load comes through here too, so see table/arguments.h for rules that only new tables keep. */
int rri_config_from_opts(struct rri_config *config, const rr_field *fields, size_t field_count,
                         uint64_t capacity, const rr_create_opts *from);

/* The options that would create such a table, with the defaults for all that a config lacks.
 * They point into the config, but for `capacities`, which the caller frees. */
int rri_config_to_opts(const struct rri_config *config, rr_create_opts *to);

#endif
