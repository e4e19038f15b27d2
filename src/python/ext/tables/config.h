/* A table's configuration, as the dicts that _catalog.py passes fill it in. */
#ifndef RR_PYTHON_CONFIG_H
#define RR_PYTHON_CONFIG_H

#include "support/options.h"

/* The arguments of rr_create() and rr_plan(). */
typedef struct CreateConfig {
    rr_field *fields;
    size_t field_count;
    uint64_t capacity;
    size_t capacity_count;
    rr_create_opts table_opts;
} CreateConfig;

/* `args` is a tuple with a dict of options for each field, and then a dict of the table's. */
bool read_create_config(CreateConfig *config, PyObject *args, PyObject *keepalive);

/* The options of a save, a check or a load. Only a load uses `table_opts`. */
typedef struct CheckpointConfig {
    rr_checkpoint_opts opts;
    rr_load_opts table_opts;
} CheckpointConfig;

extern const Option checkpoint_options[];

#endif
