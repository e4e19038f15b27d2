/* A config as the header of a table's file: see format/header.h. */
#ifndef RR_SCHEMA_HEADER_H
#define RR_SCHEMA_HEADER_H

#include "schema/config.h"

/* `to` has room for the layout's section RRI_HEADER. */
void rri_config_to_header(const struct rri_config *config, char *to);

/* Trusts nothing in the file: afterwards it is safe to map as the config says.
 * RR_CORRUPT: it is damaged, it is no table, or it needs a later release. */
int rri_config_from_header(struct rri_config *config, int fd, uint64_t file_bytes);

#endif
