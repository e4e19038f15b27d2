#include "schema/header.h"

#include "base/error.h"
#include "base/text.h"
#include "format/features.h"
#include "os/shm.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t checksum_of(const struct rri_stored_header *header)
{
    return XXH64(&header->id, header->bytes - offsetof(struct rri_stored_header, id), 0);
}

void rri_config_to_header(const struct rri_config *config, char *to)
{
    struct rri_stored_header *header = (struct rri_stored_header *)to;
    *header = (struct rri_stored_header){
        .version = rri_version_for(config->settings.features),
        .bytes = (uint32_t)config->layout.sections[RRI_HEADER].bytes,
        .id = config->id,
        .created = config->created,
        .settings = config->settings,
    };
    memcpy(header->magic, RRI_TABLE_MAGIC, sizeof header->magic);
    memcpy(header->sections, config->layout.sections, sizeof config->layout.sections);
    to = mempcpy(header + 1, config->geometry, config->settings.writers * sizeof *config->geometry);
    for (size_t i = 0; i < config->schema.count; i++) {
        const rr_field *field = &config->schema.fields[i];
        struct rri_stored_field stored = {.dtype = field->dtype,
                                          .ndim = field->ndim,
                                          .stacked = field->stacked,
                                          .finite = field->finite,
                                          .compress = field->compress,
                                          .text = field->text,
                                          .align = field->align,
                                          .is_mutable = field->is_mutable};
        memcpy(stored.shape, field->shape, sizeof stored.shape);
        to = mempcpy(to, &stored, sizeof stored);
    }
    memcpy(to, config->names, config->name_bytes);
    header->checksum = checksum_of(header);
}

/* The header is followed by a NUL of ours. */
static int decode(struct rri_config *config, const struct rri_stored_header *header)
{
    const struct rri_settings *settings = &header->settings;
    if (header->checksum != checksum_of(header))
        return rri_fail(RR_CORRUPT, "its header fails its checksum");
    uint64_t names_at = rri_bytes_before_names(settings);
    if (names_at > header->bytes)
        return rri_fail(RR_CORRUPT, "its header has impossible counts");
    RRI_TRY(rri_config_begin(config, settings));
    config->id = header->id;
    config->created = header->created;
    const struct rri_geometry *geometry = (const struct rri_geometry *)(header + 1);
    memcpy(config->geometry, geometry, settings->writers * sizeof *geometry);
    const struct rri_stored_field *stored = (const void *)(geometry + settings->writers);
    for (uint32_t i = 0; i < settings->field_count; i++) {
        rr_field *field = &config->schema.fields[i];
        *field = (rr_field){.dtype = (rr_dtype)stored[i].dtype,
                            .ndim = stored[i].ndim,
                            .stacked = stored[i].stacked,
                            .finite = stored[i].finite,
                            .compress = stored[i].compress,
                            .text = stored[i].text,
                            .align = stored[i].align,
                            .is_mutable = stored[i].is_mutable};
        memcpy(field->shape, stored[i].shape, sizeof field->shape);
    }
    rri_config_point_at_names(config, (const char *)header + names_at,
                              header->bytes - names_at + 1);
    RRI_TRY(rri_config_take_fields(config));
    return rri_config_finish(config);
}

/* Encoding the config again must give the same bytes. That shows that the sections lie where the
 * format puts them, and that every unused byte is zero. */
static int check_same_bytes(const struct rri_config *config, const struct rri_stored_header *header)
{
    uint64_t bytes = config->layout.sections[RRI_HEADER].bytes;
    char *expected = malloc(bytes);
    if (!expected)
        return rri_fail_memory();
    rri_config_to_header(config, expected);
    bool same = bytes == header->bytes && memcmp(expected, header, bytes) == 0 &&
                !header->settings.unused_flags &&
                rri_is_zero(header->settings.unused, sizeof header->settings.unused);
    free(expected);
    return same ? RR_OK : rri_fail(RR_CORRUPT, "its header contradicts itself");
}

int rri_config_from_header(struct rri_config *config, int fd, uint64_t file_bytes)
{
    struct rri_stored_header start = {0};
    if (file_bytes >= sizeof start)
        RRI_TRY(rri_shm_read(fd, &start, sizeof start, 0));
    if (memcmp(start.magic, RRI_TABLE_MAGIC, sizeof start.magic) != 0)
        return rri_fail(RR_CORRUPT, "it is not a table, or its header is damaged");
    RRI_TRY(rri_check_version("layout", start.version, start.settings.features));
    if (start.bytes < sizeof start || start.bytes > RRI_MAX_HEADER_BYTES)
        return rri_fail(RR_CORRUPT, "its header has an impossible size");

    struct rri_stored_header *header = calloc(1, start.bytes + 1);
    if (!header)
        return rri_fail_memory();
    *header = start;
    int status = rri_shm_read(fd, header + 1, start.bytes - sizeof start, sizeof start);
    if (status == RR_OK)
        status = decode(config, header);
    if (status == RR_OK)
        status = check_same_bytes(config, header);
    free(header);
    if (status == RR_OK && file_bytes != config->layout.bytes)
        return rri_fail(RR_CORRUPT, "the file has %s bytes, but its header says %s",
                        rri_number(file_bytes).text, rri_number(config->layout.bytes).text);
    return status == RR_INVALID ? RR_CORRUPT : status;
}
