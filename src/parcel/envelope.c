#include "parcel/envelope.h"

#include "base/text.h"
#include "format/row.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t checksum_of(rr_buf message)
{
    size_t start = offsetof(struct rri_envelope, source);
    return XXH3_64bits((const char *)message.data + start, message.size - start);
}

void rri_seal(rr_buf message, const char *magic)
{
    struct rri_envelope envelope = {.version = RRI_PARCEL_VERSION,
                                    .bytes = (uint32_t)message.size,
                                    .checksum = checksum_of(message)};
    memcpy(envelope.magic, magic, sizeof envelope.magic);
    memcpy(message.data, &envelope, offsetof(struct rri_envelope, source));
}

int rri_unseal(rr_buf message, const char *magic, void *header, size_t header_bytes)
{
    const char *noun = strcmp(magic, RRI_PARCEL_MAGIC) == 0 ? "parcel" : "receipt";
    struct rri_envelope envelope;
    if (!message.data && message.size)
        return rri_fail_null(noun);
    if (message.size > RR_MAX_PARCEL_BYTES)
        return rri_fail(RR_CORRUPT, "a %s has at most %s bytes, and this has %s", noun,
                        rri_number(RR_MAX_PARCEL_BYTES).text, rri_number(message.size).text);
    if (message.size < sizeof envelope || memcmp(message.data, magic, sizeof envelope.magic) != 0)
        return rri_fail(RR_CORRUPT, "these %s bytes are no %s, or its start is damaged",
                        rri_number(message.size).text, noun);
    memcpy(&envelope, message.data, sizeof envelope);
    if (envelope.version != RRI_PARCEL_VERSION)
        return rri_fail(RR_CORRUPT,
                        "the %s has version %u, which this release cannot read; use a newer one",
                        noun, envelope.version);
    if (envelope.bytes != message.size || message.size < header_bytes)
        return rri_fail(RR_CORRUPT, "the %s is %s: it has %s bytes, and says that it has %s", noun,
                        envelope.bytes < message.size ? "too long" : "truncated",
                        rri_number(message.size).text, rri_number(envelope.bytes).text);
    if (envelope.checksum != checksum_of(message))
        return rri_fail(RR_CORRUPT, "the %s is damaged: it fails its checksum", noun);
    memcpy(header, message.data, header_bytes);
    return RR_OK;
}

uint64_t rri_hash_fields(const rr_table *table)
{
    const struct rri_schema *schema = rri_schema_of(table);
    uint64_t hash = rri_settings_of(table)->episodes;
    for (const rr_field *field = schema->fields; field < schema->fields + schema->count; field++) {
        const uint32_t kind[] = {field->dtype, field->stacked, field->compress, field->text};
        hash = XXH64(field->name, strlen(field->name), hash);
        hash = XXH64(kind, sizeof kind, hash);
        hash = XXH64(field->shape, field->ndim * sizeof *field->shape, hash);
    }
    return hash;
}

size_t rri_fields_sent(const rr_table *table, unsigned flags)
{
    const struct rri_schema *schema = rri_schema_of(table);
    return rri_settings_of(table)->episodes && flags & RRI_FIRST ? schema->obs_count
                                                                 : schema->count;
}
