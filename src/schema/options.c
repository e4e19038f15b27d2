#include "schema/options.h"

#include "base/sized.h"
#include "schema/sizing.h"

#include <stdlib.h>

int rri_config_from_opts(struct rri_config *config, const rr_field *fields, size_t field_count,
                         uint64_t capacity, const rr_create_opts *from)
{
    struct rri_settings *to =
        &(struct rri_settings){.field_count = (uint32_t)rri_min(field_count, UINT32_MAX)};
    RRI_EACH_SETTING(RRI_COPY_SETTING)
    to->on_disk = from->file != NULL;
    RRI_TRY(rri_config_begin(config, to));
    RRI_REQUIRE(fields);
    memcpy(config->schema.fields, fields, field_count * sizeof *fields);
    RRI_CHECK_ARRAY(from, consumers, consumer_count);
    for (uint32_t i = 0; i < from->consumer_count; i++)
        config->consumers[i] = from->consumers[i];
    RRI_TRY(rri_config_take_fields(config));
    return rri_choose_sizes(config, capacity, from->capacities);
}

int rri_config_to_opts(const struct rri_config *config, rr_create_opts *to)
{
    const struct rri_settings *from = &config->settings;
    uint64_t *capacities = calloc(from->writers, sizeof *capacities);
    if (!capacities)
        return rri_fail_memory();
    for (uint32_t seat = 0; seat < from->writers; seat++)
        capacities[seat] = rri_seat_capacity(config, seat);
    rr_create_opts_init(to, sizeof *to);
    RRI_EACH_SETTING(RRI_COPY_SETTING)
    to->capacities = capacities;
    to->consumers = from->consumer_count ? config->consumers : NULL;
    return RR_OK;
}
