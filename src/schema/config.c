#include "schema/config.h"

#include "format/features.h"
#include "format/limits.h"
#include "format/names.h"

#include <stdlib.h>

int rri_config_begin(struct rri_config *config, const struct rri_settings *settings)
{
    RRI_TRY(rri_check_settings(settings));
    struct rri_schema *schema = &config->schema;
    config->settings = *settings;
    config->ring_count = settings->writers * settings->streams;
    schema->count = settings->field_count;
    schema->fields = calloc(schema->count, sizeof *schema->fields);
    schema->columns = calloc(schema->count, sizeof *schema->columns);
    config->consumers = calloc(settings->consumer_count + 1, sizeof *config->consumers);
    config->geometry = calloc(settings->writers, sizeof *config->geometry);
    if (!schema->fields || !schema->columns || !config->consumers || !config->geometry)
        return rri_fail_memory();
    return RR_OK;
}

static size_t count_names(const struct rri_config *config)
{
    return config->schema.count + config->settings.consumer_count;
}

static const char **nth_name(const struct rri_config *config, size_t n)
{
    size_t fields = config->schema.count;
    return n < fields ? &config->schema.fields[n].name : &config->consumers[n - fields];
}

void rri_config_point_at_names(struct rri_config *config, const char *names, size_t bytes)
{
    for (size_t n = 0, at = 0; n < count_names(config); n++) {
        *nth_name(config, n) = names + at;
        at = rri_min(at + strlen(names + at) + 1, bytes - 1);
    }
}

static uint64_t features_used(const struct rri_config *config)
{
    uint64_t features = (config->schema.discount ? RRI_FEATURE_DISCOUNT : 0) |
                        (config->settings.remote ? RRI_FEATURE_REMOTE : 0) |
                        (config->settings.on_disk ? RRI_FEATURE_DISK : 0);
    for (size_t i = 0; i < config->schema.count; i++) {
        const rr_field *field = &config->schema.fields[i];
        features |= (field->text ? RRI_FEATURE_TEXT : 0) | (field->align ? RRI_FEATURE_ALIGN : 0) |
                    (field->is_mutable ? RRI_FEATURE_MUTABLE : 0);
    }
    return features;
}

int rri_config_take_fields(struct rri_config *config)
{
    RRI_TRY(rri_check_consumer_names(config->consumers, config->settings.consumer_count));
    RRI_TRY(rri_schema_finish(&config->schema, &config->settings));
    config->settings.features = features_used(config);
    for (size_t n = 0; n < count_names(config); n++)
        config->name_bytes += strlen(*nth_name(config, n)) + 1;
    char *to = config->names = calloc(config->name_bytes + 1, 1);
    if (!to)
        return rri_fail_memory();
    for (size_t n = 0; n < count_names(config); n++)
        to = stpcpy(to, *nth_name(config, n)) + 1;
    rri_config_point_at_names(config, config->names, config->name_bytes);
    return RR_OK;
}

int rri_config_finish(struct rri_config *config)
{
    RRI_TRY(rri_check_sizes(&config->settings, &config->schema.row, config->geometry));
    return rri_lay_out(&config->settings, config->geometry, &config->schema.row, config->name_bytes,
                       &config->layout);
}

void rri_config_free(struct rri_config *config)
{
    free(config->schema.fields);
    free(config->schema.columns);
    free(config->consumers);
    free(config->geometry);
    free(config->names);
    *config = (struct rri_config){0};
}
