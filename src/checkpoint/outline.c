#include "checkpoint/outline.h"

#include "checkpoint/spool.h"
#include "table/create.h"
#include "table/options.h"

#include <stdlib.h>

static_assert(sizeof((struct rri_saved_field){0}.shape) == sizeof((rr_field){0}.shape),
              "checkpoint format");

static struct rri_saved_field saved_field(const struct rri_schema *schema, size_t index)
{
    const rr_field *field = &schema->fields[index];
    struct rri_saved_field saved = {.dtype = field->dtype,
                                    .ndim = field->ndim,
                                    .stacked = field->stacked,
                                    .flags = (field->finite ? RRI_SAVED_FINITE : 0) |
                                             (field->compress ? RRI_SAVED_COMPRESS : 0),
                                    .offset = schema->columns[index].offset};
    memcpy(saved.shape, field->shape, sizeof saved.shape);
    return saved;
}

static int append_name(struct rri_manifest *manifest, const char *name)
{
    return rri_manifest_append(manifest, RRI_PART_NAMES, name, strlen(name) + 1);
}

int rri_outline_table(struct rri_manifest *manifest, const rr_table *table)
{
    const rr_create_opts *opts = rri_opts_of(table);
    const struct rri_schema *schema = rri_schema_of(table);
    manifest->header = (struct rri_manifest_header){
        .format = RR_CHECKPOINT_FORMAT,
        .flags = (opts->episodes ? RRI_SAVED_EPISODES : 0) |
                 (opts->prioritized ? RRI_SAVED_PRIORITIZED : 0),
        .table_id = table->description.id,
        .row_bytes = schema->row_bytes,
        .stripe_bytes = rri_stripe_bytes(),
        .streams = opts->streams,
        .readers = opts->readers,
        .leases = opts->leases,
        .min_size = opts->min_size,
        .stall_timeout_ns = opts->stall_timeout_ns,
        .samples_per_insert = opts->samples_per_insert,
        .error_buffer = opts->error_buffer,
        .memory = opts->memory,
        .block_bytes = opts->block_bytes,
    };
    memcpy(manifest->header.magic, RRI_MANIFEST_MAGIC, RRI_MAGIC_BYTES);
    for (size_t i = 0; i < schema->count; i++) {
        struct rri_saved_field field = saved_field(schema, i);
        RRI_TRY(rri_manifest_append(manifest, RRI_PART_FIELDS, &field, 1));
        RRI_TRY(append_name(manifest, schema->fields[i].name));
    }
    for (uint32_t i = 0; i < opts->consumer_count; i++)
        RRI_TRY(append_name(manifest, opts->consumers[i]));
    for (uint32_t seat = 0; seat < opts->writers; seat++)
        RRI_TRY(rri_manifest_append(manifest, RRI_PART_CAPACITIES,
                                    &rri_seat_rings(table, seat)->capacity, 1));
    RRI_TRY(rri_manifest_append(manifest, RRI_PART_RINGS, NULL, rri_ring_count(table)));
    RRI_TRY(rri_manifest_append(manifest, RRI_PART_PIECES, NULL, 0));
    RRI_TRY(rri_manifest_append(manifest, RRI_PART_DROPPED, NULL, opts->consumer_count));
    return rri_manifest_append(manifest, RRI_PART_CURSORS, NULL,
                               (uint64_t)opts->consumer_count * rri_ring_count(table));
}

/* What rr_create() takes. The names point into the manifest. */
struct creation {
    rr_create_opts opts;
    uint64_t capacity;
    size_t field_count;
    rr_field fields[RR_MAX_FIELDS];
    const char *consumers[RR_MAX_CONSUMERS];
    uint64_t capacities[];
};

static void recall_names_and_fields(struct creation *creation, const struct rri_manifest *manifest)
{
    const char *name = manifest->names;
    creation->field_count = rri_count_of(manifest, RRI_PART_FIELDS);
    for (size_t i = 0; i < creation->field_count; i++, name += strlen(name) + 1) {
        const struct rri_saved_field *saved = &manifest->fields[i];
        creation->fields[i] = (rr_field){.name = name,
                                         .dtype = (rr_dtype)saved->dtype,
                                         .ndim = saved->ndim,
                                         .stacked = saved->stacked,
                                         .finite = saved->flags & RRI_SAVED_FINITE,
                                         .compress = saved->flags & RRI_SAVED_COMPRESS};
        memcpy(creation->fields[i].shape, saved->shape, sizeof saved->shape);
    }
    for (size_t i = 0; i < rri_count_of(manifest, RRI_PART_DROPPED); i++, name += strlen(name) + 1)
        creation->consumers[i] = name;
}

static void recall_options(struct creation *creation, const struct rri_manifest *manifest)
{
    const struct rri_manifest_header *header = &manifest->header;
    rr_create_opts *opts = &creation->opts;
    rr_create_opts_init(opts, sizeof *opts);
    opts->episodes = header->flags & RRI_SAVED_EPISODES;
    opts->prioritized = header->flags & RRI_SAVED_PRIORITIZED;
    opts->writers = (uint32_t)rri_count_of(manifest, RRI_PART_CAPACITIES);
    opts->streams = header->streams;
    opts->readers = header->readers;
    opts->leases = header->leases;
    opts->min_size = header->min_size;
    opts->stall_timeout_ns = header->stall_timeout_ns;
    opts->samples_per_insert = header->samples_per_insert;
    opts->error_buffer = header->error_buffer;
    opts->memory = header->memory;
    opts->block_bytes = header->block_bytes;
    opts->consumers = creation->consumers;
    opts->consumer_count = (uint32_t)rri_count_of(manifest, RRI_PART_DROPPED);
    opts->capacities = creation->capacities;
    for (uint32_t i = 0; i < opts->writers; i++)
        creation->capacities[i] = rri_times(manifest->capacities[i], header->streams);
}

static int design(const struct creation *creation, rr_table **table)
{
    return rri_table_design(creation->fields, creation->field_count, creation->capacity,
                            &creation->opts, table);
}

/* Rows are saved as they lie in memory, so the two must agree on where each field is. */
static int check_as_saved(const struct creation *creation, const struct rri_manifest *manifest)
{
    rr_table *table;
    int status = design(creation, &table);
    if (status < 0)
        return status == RR_INVALID ? RR_CORRUPT : status;
    const struct rri_schema *schema = rri_schema_of(table);
    bool same = schema->row_bytes == manifest->header.row_bytes &&
                rri_opts_of(table)->block_bytes == manifest->header.block_bytes;
    for (size_t i = 0; i < schema->count; i++) {
        struct rri_saved_field expected = saved_field(schema, i);
        same &= memcmp(&expected, &manifest->fields[i], sizeof expected) == 0;
    }
    rr_close(table);
    return same ? RR_OK : rri_fail(RR_CORRUPT, "its fields do not add up to its rows");
}

static int apply_changes(struct creation *creation, const rr_load_opts *changes)
{
    rr_create_opts *opts = &creation->opts;
    if (changes->capacities && changes->capacity_count != opts->writers)
        return rri_fail(RR_INVALID, "the checkpoint has %u writers, but %zu capacities were given",
                        opts->writers, changes->capacity_count);
    if (changes->min_size < RR_AS_SAVED)
        return rri_fail(RR_INVALID, "`min_size` is negative");
    if (changes->capacity || changes->capacities)
        opts->capacities = changes->capacities;
    creation->capacity = changes->capacity;
    opts->name = changes->name;
    opts->if_exists = changes->if_exists;
    opts->mode = changes->mode;
    opts->chunk_rows = changes->chunk_rows;
    opts->numa = changes->numa;
    opts->nodes = changes->nodes;
    opts->node_count = changes->node_count;
    opts->huge_pages = changes->huge_pages;
    if (changes->memory)
        opts->memory = changes->memory;
    if (changes->min_size != RR_AS_SAVED)
        opts->min_size = (uint64_t)changes->min_size;
    if (changes->stall_timeout_ns != RR_AS_SAVED)
        opts->stall_timeout_ns = changes->stall_timeout_ns;
    if (changes->readers != RR_AS_SAVED)
        opts->readers = (uint32_t)changes->readers;
    if (changes->leases != RR_AS_SAVED)
        opts->leases = (uint32_t)changes->leases;
    return RR_OK;
}

int rri_design_saved(const struct rri_manifest *manifest, const rr_load_opts *opts,
                     rr_table **table)
{
    struct creation *creation = calloc(
        1, sizeof *creation + rri_count_of(manifest, RRI_PART_CAPACITIES) * sizeof(uint64_t));
    if (!creation)
        return rri_fail_memory();
    recall_names_and_fields(creation, manifest);
    recall_options(creation, manifest);
    int status = check_as_saved(creation, manifest);
    if (status == RR_OK)
        status = apply_changes(creation, opts);
    if (status == RR_OK)
        status = design(creation, table);
    free(creation);
    return status;
}
