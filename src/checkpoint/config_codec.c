#include "checkpoint/config_codec.h"

#include "format/features.h"
#include "schema/sizing.h"

#include <stdlib.h>

static struct rri_saved_field saved_field(const struct rri_schema *schema, size_t index)
{
    const rr_field *field = &schema->fields[index];
    struct rri_saved_field saved = {.dtype = field->dtype,
                                    .ndim = field->ndim,
                                    .stacked = field->stacked,
                                    .flags = (field->finite ? RRI_SAVED_FINITE : 0) |
                                             (field->compress ? RRI_SAVED_COMPRESS : 0) |
                                             (field->text ? RRI_SAVED_TEXT : 0) |
                                             (field->is_mutable ? RRI_SAVED_MUTABLE : 0),
                                    .offset = schema->columns[index].offset,
                                    .align = field->align};
    memcpy(saved.shape, field->shape, sizeof saved.shape);
    return saved;
}

int rri_config_to_manifest(const struct rri_config *config, struct rri_manifest *manifest)
{
    const struct rri_settings *from = &config->settings;
    struct rri_manifest_header *to = &manifest->header;
    memcpy(to->magic, RRI_MANIFEST_MAGIC, RRI_MAGIC_BYTES);
    to->features = from->features & ~RRI_FEATURE_DISK;
    to->format = rri_version_for(to->features);
    to->table_id = config->id;
    to->row_bytes = config->schema.row.bytes;
    to->box_bytes = config->schema.row.box_bytes;
    RRI_EACH_SAVED_SETTING(RRI_COPY_SETTING)
    for (size_t i = 0; i < config->schema.count; i++) {
        struct rri_saved_field field = saved_field(&config->schema, i);
        RRI_TRY(rri_manifest_append(manifest, RRI_ARRAY_FIELDS, &field, 1));
    }
    for (uint32_t seat = 0; seat < from->writers; seat++)
        RRI_TRY(rri_manifest_append(manifest, RRI_ARRAY_CAPACITIES,
                                    &config->geometry[seat].capacity, 1));
    RRI_TRY(rri_manifest_append(manifest, RRI_ARRAY_NAMES, config->names, config->name_bytes));
    RRI_TRY(rri_manifest_append(manifest, RRI_ARRAY_RINGS, NULL, config->ring_count));
    RRI_TRY(rri_manifest_append(manifest, RRI_ARRAY_PIECES, NULL, 0));
    if (from->remote) {
        RRI_TRY(rri_manifest_append(manifest, RRI_ARRAY_SOURCES, NULL, from->writers));
        RRI_TRY(rri_manifest_append(manifest, RRI_ARRAY_LINKS, NULL, config->ring_count));
    }
    RRI_TRY(rri_manifest_append(manifest, RRI_ARRAY_DROPPED, NULL, from->consumer_count));
    return rri_manifest_append(manifest, RRI_ARRAY_CURSORS, NULL,
                               (uint64_t)from->consumer_count * config->ring_count);
}

/* A checkpoint says nothing of chunks, so they are chosen anew. */
static int choose_saved_sizes(struct rri_config *config, const struct rri_manifest *manifest)
{
    uint64_t *capacities = calloc(config->settings.writers, sizeof *capacities);
    if (!capacities)
        return rri_fail_memory();
    for (uint32_t seat = 0; seat < config->settings.writers; seat++)
        capacities[seat] = rri_mul_sat(manifest->capacities[seat], config->settings.streams);
    int status = rri_choose_sizes(config, 0, capacities);
    free(capacities);
    return status;
}

static int decode(struct rri_config *config, const struct rri_manifest *manifest)
{
    const struct rri_manifest_header *from = &manifest->header;
    struct rri_settings *to = &(struct rri_settings){
        .field_count = (uint32_t)rri_count_of(manifest, RRI_ARRAY_FIELDS),
        .writers = (uint32_t)rri_count_of(manifest, RRI_ARRAY_CAPACITIES),
        .consumer_count = (uint32_t)rri_count_of(manifest, RRI_ARRAY_DROPPED),
    };
    RRI_EACH_SAVED_SETTING(RRI_COPY_SETTING)
    RRI_TRY(rri_config_begin(config, to));
    for (size_t i = 0; i < to->field_count; i++) {
        const struct rri_saved_field *saved = &manifest->fields[i];
        rr_field *field = &config->schema.fields[i];
        *field = (rr_field){.dtype = (rr_dtype)saved->dtype,
                            .ndim = saved->ndim,
                            .stacked = saved->stacked,
                            .finite = saved->flags & RRI_SAVED_FINITE,
                            .compress = saved->flags & RRI_SAVED_COMPRESS,
                            .text = saved->flags & RRI_SAVED_TEXT,
                            .align = saved->align,
                            .is_mutable = saved->flags & RRI_SAVED_MUTABLE};
        memcpy(field->shape, saved->shape, sizeof field->shape);
    }
    rri_config_point_at_names(config, manifest->names, rri_count_of(manifest, RRI_ARRAY_NAMES));
    RRI_TRY(rri_config_take_fields(config));
    return choose_saved_sizes(config, manifest);
}

int rri_config_from_manifest(struct rri_config *config, const struct rri_manifest *manifest)
{
    int status = decode(config, manifest);
    if (status < 0)
        return status == RR_INVALID ? RR_CORRUPT : status;
    /* Rows are saved as they lie in memory, so the two must agree on where each field is. */
    bool same = config->schema.row.bytes == manifest->header.row_bytes &&
                config->schema.row.box_bytes == manifest->header.box_bytes &&
                config->settings.block_bytes == manifest->header.block_bytes &&
                config->settings.features == manifest->header.features;
    for (size_t i = 0; i < config->schema.count; i++) {
        struct rri_saved_field expected = saved_field(&config->schema, i);
        same &= memcmp(&expected, &manifest->fields[i], sizeof expected) == 0;
    }
    return same ? RR_OK : rri_fail(RR_CORRUPT, "its fields do not add up to its rows");
}
