#include "table/description.h"

#include "os/error.h"
#include "os/shm.h"
#include "os/text.h"

#include <assert.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAGIC "replayring table"
#define MAX_DESCRIPTION_BYTES (4 << 20)

enum {
    EPISODES = 1,
    PRIORITIZED = 2
};

/* Then the shapes, the fields, and the names of the fields and the consumers, each with its NUL. */
struct header {
    char magic[16];
    uint32_t version;
    uint32_t bytes;    /* of the whole description */
    uint64_t checksum; /* of all that follows it */
    uint64_t id;
    int64_t created;
    uint64_t min_size;
    int64_t stall_timeout_ns;
    double samples_per_insert;
    double error_buffer;
    uint64_t memory;
    uint64_t block_bytes;
    uint32_t flags;
    uint32_t field_count;
    uint32_t writers;
    uint32_t streams;
    uint32_t readers;
    uint32_t leases;
    uint32_t consumer_count;
    uint32_t chunk_rows;
    uint8_t unused[128];
    struct rri_extent sections[32];
};

struct stored_field {
    uint32_t dtype;
    uint32_t ndim;
    uint32_t stacked;
    uint16_t finite;
    uint16_t compress;
    int64_t shape[RR_MAX_DIMS];
    uint8_t unused[16];
};

static_assert(sizeof(struct header) == 768 && offsetof(struct header, id) == 32, "shared layout");
static_assert(sizeof(struct stored_field) == 128, "shared layout");
static_assert(sizeof(struct rri_shape) == 16, "shared layout");

static uint64_t bytes_before_names(uint64_t writers, uint64_t field_count)
{
    return sizeof(struct header) + writers * sizeof(struct rri_shape) +
           field_count * sizeof(struct stored_field);
}

static const char *name_at(const struct rri_blueprint *blueprint, size_t position)
{
    const struct rri_schema *schema = &blueprint->schema;
    return position < schema->count ? schema->fields[position].name
                                    : blueprint->opts.consumers[position - schema->count];
}

uint64_t rri_description_bytes(const struct rri_blueprint *blueprint)
{
    uint64_t bytes = bytes_before_names(blueprint->opts.writers, blueprint->schema.count);
    for (size_t i = 0; i < blueprint->schema.count + blueprint->opts.consumer_count; i++)
        bytes += strlen(name_at(blueprint, i)) + 1;
    return bytes;
}

int rri_description_finish(struct rri_description *description)
{
    description->layout = rri_lay_out(&description->blueprint);
    if (description->layout.bytes > INT64_MAX)
        return rri_fail(RR_INVALID, "the size of %s rows of %s overflows",
                        rri_number(description->blueprint.capacity).text,
                        rri_bytes(description->blueprint.schema.row_bytes).text);
    /* Logs of updates hold 32-bit positions. */
    if (description->blueprint.opts.prioritized && description->layout.leaves > UINT32_MAX)
        return rri_fail(RR_INVALID,
                        "a prioritized table's capacity is limited to about 4,000,000,000");
    return RR_OK;
}

static uint64_t checksum_of(const struct header *header)
{
    return XXH64(&header->id, header->bytes - offsetof(struct header, id), 0);
}

void rri_description_write(const struct rri_description *description, char *to)
{
    const struct rri_blueprint *blueprint = &description->blueprint;
    const rr_create_opts *opts = &blueprint->opts;
    struct header *header = (struct header *)to;
    *header = (struct header){
        .version = RRI_LAYOUT_VERSION,
        .bytes = (uint32_t)description->layout.sections[RRI_DESCRIPTION].bytes,
        .id = description->id,
        .created = description->created,
        .min_size = opts->min_size,
        .stall_timeout_ns = opts->stall_timeout_ns,
        .samples_per_insert = opts->samples_per_insert,
        .error_buffer = opts->error_buffer,
        .flags = (opts->episodes ? EPISODES : 0) | (opts->prioritized ? PRIORITIZED : 0),
        .field_count = (uint32_t)blueprint->schema.count,
        .writers = opts->writers,
        .streams = opts->streams,
        .readers = opts->readers,
        .leases = opts->leases,
        .consumer_count = opts->consumer_count,
        .chunk_rows = opts->chunk_rows,
        .memory = opts->memory,
        .block_bytes = opts->block_bytes,
    };
    memcpy(header->magic, MAGIC, sizeof header->magic);
    memcpy(header->sections, description->layout.sections, sizeof description->layout.sections);
    to = mempcpy(header + 1, blueprint->shapes, opts->writers * sizeof *blueprint->shapes);
    for (size_t i = 0; i < blueprint->schema.count; i++) {
        const rr_field *field = &blueprint->schema.fields[i];
        struct stored_field stored = {.dtype = field->dtype,
                                      .ndim = field->ndim,
                                      .stacked = field->stacked,
                                      .finite = field->finite,
                                      .compress = field->compress};
        memcpy(stored.shape, field->shape, sizeof stored.shape);
        to = mempcpy(to, &stored, sizeof stored);
    }
    for (size_t i = 0; i < blueprint->schema.count + opts->consumer_count; i++)
        to = stpcpy(to, name_at(blueprint, i)) + 1;
    header->checksum = checksum_of(header);
}

/* rr_create()'s arguments, pointing into the bytes that were read. */
struct arguments {
    rr_field fields[RR_MAX_FIELDS];
    const char *consumers[RR_MAX_CONSUMERS];
    uint64_t capacities[];
};

/* The bytes end in a NUL of ours, which stands for any name that is missing. */
static const char *next_name(const char **at, const char *end)
{
    const char *name = *at;
    *at += rri_min(strlen(name) + 1, (uint64_t)(end - name));
    return name;
}

static int build_blueprint(struct rri_blueprint *blueprint, const struct header *header,
                           struct arguments *arguments)
{
    const struct rri_shape *shapes = (const struct rri_shape *)(header + 1);
    const struct stored_field *stored = (const struct stored_field *)(shapes + header->writers);
    const char *names = (const char *)(stored + header->field_count);
    const char *end = (const char *)header + header->bytes;
    for (uint32_t i = 0; i < header->field_count; i++) {
        rr_field *field = &arguments->fields[i];
        *field = (rr_field){.name = next_name(&names, end),
                            .dtype = (rr_dtype)stored[i].dtype,
                            .ndim = stored[i].ndim,
                            .stacked = stored[i].stacked,
                            .finite = stored[i].finite,
                            .compress = stored[i].compress};
        memcpy(field->shape, stored[i].shape, sizeof field->shape);
    }
    for (uint32_t i = 0; i < header->consumer_count; i++)
        arguments->consumers[i] = next_name(&names, end);
    for (uint32_t i = 0; i < header->writers; i++)
        arguments->capacities[i] = rri_times(shapes[i].capacity, header->streams);
    rr_create_opts opts = {
        .mode = 0600,
        .writers = header->writers,
        .streams = header->streams,
        .readers = header->readers,
        .leases = header->leases,
        .capacities = arguments->capacities,
        .min_size = header->min_size,
        .stall_timeout_ns = header->stall_timeout_ns,
        .samples_per_insert = header->samples_per_insert,
        .error_buffer = header->error_buffer,
        .consumers = arguments->consumers,
        .consumer_count = header->consumer_count,
        .chunk_rows = header->chunk_rows,
        .memory = header->memory,
        .block_bytes = header->block_bytes,
        .episodes = header->flags & EPISODES,
        .prioritized = header->flags & PRIORITIZED,
    };
    RRI_TRY(rri_blueprint_build(blueprint, arguments->fields, header->field_count, 0, &opts));
    /* The stored shapes stand, so that a later release may choose others for new tables. */
    for (uint32_t i = 0; i < header->writers; i++) {
        if (!rri_shape_is_sound(blueprint, i, &shapes[i]))
            return rri_fail(RR_CORRUPT, "the rings of writer %u have an impossible shape", i);
        blueprint->shapes[i] = shapes[i];
    }
    return RR_OK;
}

static int parse(struct rri_description *description, const struct header *header)
{
    if (header->checksum != checksum_of(header))
        return rri_fail(RR_CORRUPT, "its header fails its checksum");
    if (header->field_count > RR_MAX_FIELDS || header->consumer_count > RR_MAX_CONSUMERS ||
        bytes_before_names(header->writers, header->field_count) > header->bytes)
        return rri_fail(RR_CORRUPT, "its header has impossible counts");
    struct arguments *arguments = malloc(sizeof *arguments + header->writers * sizeof(uint64_t));
    if (!arguments)
        return rri_fail_memory();
    int status = build_blueprint(&description->blueprint, header, arguments);
    free(arguments);
    RRI_TRY(status);
    description->id = header->id;
    description->created = header->created;
    RRI_TRY(rri_description_finish(description));

    char *expected = calloc(1, description->layout.sections[RRI_DESCRIPTION].bytes);
    if (!expected)
        return rri_fail_memory();
    rri_description_write(description, expected);
    bool same = ((struct header *)expected)->bytes == header->bytes &&
                memcmp(expected, header, header->bytes) == 0;
    free(expected);
    return same ? RR_OK
                : rri_fail(RR_CORRUPT,
                           "its header contradicts itself, or uses features of a later release");
}

int rri_description_read(struct rri_description *description, int fd, uint64_t file_bytes)
{
    struct header start = {0};
    if (file_bytes >= sizeof start)
        RRI_TRY(rri_shm_read(fd, &start, sizeof start, 0));
    if (memcmp(start.magic, MAGIC, sizeof start.magic) != 0)
        return rri_fail(RR_CORRUPT, "it is not a table, or its header is damaged");
    if (start.version != RRI_LAYOUT_VERSION)
        return rri_fail(RR_CORRUPT, "it has layout version %u, and this release reads up to %d",
                        start.version, RRI_LAYOUT_VERSION);
    if (start.bytes < sizeof start || start.bytes > MAX_DESCRIPTION_BYTES)
        return rri_fail(RR_CORRUPT, "its header has an impossible size");

    struct header *header = calloc(1, start.bytes + 1);
    if (!header)
        return rri_fail_memory();
    *header = start;
    int status = rri_shm_read(fd, header + 1, start.bytes - sizeof start, sizeof start);
    if (status == RR_OK)
        status = parse(description, header);
    free(header);
    if (status == RR_OK && file_bytes != description->layout.bytes)
        return rri_fail(RR_CORRUPT, "the file has %s bytes, but its header says %s",
                        rri_number(file_bytes).text, rri_number(description->layout.bytes).text);
    return status == RR_INVALID ? RR_CORRUPT : status;
}
