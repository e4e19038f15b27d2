/* Every option of a field, a table and a checkpoint.
 *
 * A new option of a table takes one line here, and a typed parameter of create() in _catalog.py;
 * plan() needs nothing. If a load may change the option too, its line goes in SHARED_OPTIONS, and
 * load() gets the parameter as well. tests/python/test_options.py fails if these lists, the
 * signatures and the library's structs disagree.
 */
#include "tables/config.h"

static const Option field_options[] = {
    {"name", OPTION(rr_field, name, OPTION_TEXT)},
    {"dtype", OPTION(rr_field, dtype, OPTION_CHOICE),
     CHOICES("", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
             "float16", "bfloat16", "float32", "float64")},
    {"shape", ARRAY_OPTION(rr_field, shape, OPTION_SHAPE, ndim)},
    {"stacked", OPTION(rr_field, stacked, OPTION_U32), .minimum = 1},
    {"compress", OPTION(rr_field, compress, OPTION_BOOL)},
    {"finite", OPTION(rr_field, finite, OPTION_BOOL)},
    {"text", OPTION(rr_field, text, OPTION_BOOL)},
    {"align", OPTION(rr_field, align, OPTION_ALIGNMENT)},
    {"mutable", OPTION(rr_field, is_mutable, OPTION_BOOL)},
    {0},
};

#define CREATE(member, kind) OPTION(CreateConfig, table_opts.member, kind)
#define LOAD(member, kind) OPTION(CheckpointConfig, table_opts.member, kind)

/* What create() and load() take alike. MEMBER is CREATE or LOAD. */
/* clang-format off */
#define SHARED_OPTIONS(Config, MEMBER) \
    {"name", MEMBER(name, OPTION_TEXT)}, \
    {"file", MEMBER(file, OPTION_TEXT)}, \
    {"if_exists", MEMBER(if_exists, OPTION_CHOICE), CHOICES("error", "open", "replace")}, \
    {"mode", MEMBER(mode, OPTION_U32)}, \
    {"group", MEMBER(group, OPTION_U64)}, \
    {"min_size", MEMBER(min_size, OPTION_U64)}, \
    {"stall_timeout", MEMBER(stall_timeout_ns, OPTION_SECONDS)}, \
    {"chunk_rows", MEMBER(chunk_rows, OPTION_U32), .minimum = 1}, \
    {"numa", MEMBER(numa, OPTION_CHOICE), \
     CHOICES("auto", "none", "local", "interleave", "nodes")}, \
    {"nodes", MEMBER(nodes, OPTION_U32S), COUNTED_BY(Config, table_opts.node_count)}, \
    {"huge_pages", MEMBER(huge_pages, OPTION_BOOL)}
/* clang-format on */

static const Option create_options[] = {
    SHARED_OPTIONS(CreateConfig, CREATE),
    {"capacity", OPTION(CreateConfig, capacity, OPTION_U64), .minimum = 1},
    {"capacities", CREATE(capacities, OPTION_U64S), COUNTED_BY(CreateConfig, capacity_count),
     .minimum = 1},
    {"memory", CREATE(memory, OPTION_U64)},
    {"readers", CREATE(readers, OPTION_U32), .minimum = 1},
    {"leases", CREATE(leases, OPTION_U32)},
    {"writers", CREATE(writers, OPTION_U32), .minimum = 1},
    {"streams", CREATE(streams, OPTION_U32), .minimum = 1},
    {"samples_per_insert", CREATE(samples_per_insert, OPTION_REAL)},
    {"error_buffer", CREATE(error_buffer, OPTION_REAL)},
    {"consumers", CREATE(consumers, OPTION_TEXTS),
     COUNTED_BY(CreateConfig, table_opts.consumer_count)},
    {"block_bytes", CREATE(block_bytes, OPTION_U64), .minimum = 1},
    {"episodes", CREATE(episodes, OPTION_BOOL)},
    {"prioritized", CREATE(prioritized, OPTION_BOOL)},
    {"remote", CREATE(remote, OPTION_BOOL)},
    {0},
};

const Option checkpoint_options[] = {
    SHARED_OPTIONS(CheckpointConfig, LOAD),
    /* These differ from create()'s in type or range, since one of their values means "as saved". */
    {"capacity", LOAD(capacity, OPTION_U64), .minimum = 1},
    {"capacities", LOAD(capacities, OPTION_U64S),
     COUNTED_BY(CheckpointConfig, table_opts.capacity_count), .minimum = 1},
    {"memory", LOAD(memory, OPTION_U64), .minimum = 1},
    {"readers", LOAD(readers, OPTION_INDEX)},
    {"leases", LOAD(leases, OPTION_INDEX)},
    /* These are the call's own. */
    {"timeout", OPTION(CheckpointConfig, opts.timeout_ns, OPTION_SECONDS)},
    {"io", OPTION(CheckpointConfig, opts.io, OPTION_CHOICE), CHOICES("auto", "io_uring", "plain")},
    {"direct", OPTION(CheckpointConfig, opts.direct, OPTION_BOOL)},
    {"full", OPTION(CheckpointConfig, opts.full, OPTION_BOOL)},
    {0},
};

bool read_create_config(CreateConfig *config, PyObject *args, PyObject *keepalive)
{
    *config = (CreateConfig){.table_opts = RR_CREATE_OPTS_INIT};
    PyObject *fields, *options;
    if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &fields, &options)) {
        return false;
    }
    config->field_count = (size_t)PyTuple_GET_SIZE(fields);
    config->fields = kept_memory(keepalive, config->field_count * sizeof(rr_field));
    bool ok = config->fields && read_options(options, create_options, config, keepalive);
    for (size_t i = 0; ok && i < config->field_count; i++) {
        ok =
            read_options(PyTuple_GET_ITEM(fields, i), field_options, &config->fields[i], keepalive);
    }
    if (ok && config->table_opts.capacities &&
        config->capacity_count != config->table_opts.writers) {
        return refuse("capacity: expected one for each of the %u writers, got %zu",
                      config->table_opts.writers, config->capacity_count);
    }
    return ok;
}
