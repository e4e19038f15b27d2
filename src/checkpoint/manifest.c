#include "checkpoint/manifest.h"

#include "checkpoint/validate.h"
#include "os/testing.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAX_MANIFEST_BYTES (UINT64_C(1) << 30)

static const size_t record_bytes[RRI_PARTS] = {
    [RRI_PART_FIELDS] = sizeof(struct rri_saved_field),
    [RRI_PART_CAPACITIES] = sizeof(uint64_t),
    [RRI_PART_RINGS] = sizeof(struct rri_saved_ring),
    [RRI_PART_DROPPED] = sizeof(uint64_t),
    [RRI_PART_CURSORS] = sizeof(uint64_t),
    [RRI_PART_SEGMENTS] = sizeof(struct rri_segment),
    [RRI_PART_CHECKSUMS] = sizeof(uint64_t),
    [RRI_PART_PIECES] = sizeof(struct rri_piece),
    [RRI_PART_NAMES] = 1,
};

uint64_t rri_checksum(const void *data, size_t bytes)
{
    return XXH3_64bits(data, bytes);
}

bool rri_is_intact(const void *data, size_t bytes, uint64_t checksum)
{
    return RRI_REMOVED(RRI_CHECKSUMS) || rri_checksum(data, bytes) == checksum;
}

int rri_manifest_append(struct rri_manifest *manifest, enum rri_part part, const void *records,
                        uint64_t count)
{
    uint64_t used = rri_count_of(manifest, part) * record_bytes[part];
    uint64_t added = count * record_bytes[part];
    /* The room is the next power of two, so it need not be stored. */
    if (!manifest->parts[part] || rri_log2_up(used + added) > rri_log2_up(used)) {
        void *larger = realloc(manifest->parts[part], UINT64_C(1) << rri_log2_up(used + added));
        if (!larger)
            return rri_fail_memory();
        manifest->parts[part] = larger;
    }
    char *end = (char *)manifest->parts[part] + used;
    if (records)
        memcpy(end, records, added);
    else
        memset(end, 0, added);
    manifest->header.counts[part] += count;
    return RR_OK;
}

void rri_manifest_free(struct rri_manifest *manifest)
{
    for (size_t part = 0; part < RRI_PARTS; part++)
        free(manifest->parts[part]);
    *manifest = (struct rri_manifest){0};
}

uint64_t rri_manifest_rows(const struct rri_manifest *manifest)
{
    uint64_t rows = 0;
    for (uint64_t i = 0; i < rri_count_of(manifest, RRI_PART_RINGS); i++)
        rows += manifest->rings[i].head - manifest->rings[i].oldest;
    return rows;
}

uint64_t rri_manifest_segment_bytes(const struct rri_manifest *manifest)
{
    uint64_t bytes = 0;
    for (uint64_t i = 0; i < rri_count_of(manifest, RRI_PART_SEGMENTS); i++)
        bytes += manifest->segments[i].bytes;
    return bytes;
}

static uint64_t file_bytes_for(const struct rri_manifest_header *header)
{
    uint64_t bytes = sizeof *header + sizeof(uint64_t);
    for (size_t part = 0; part < RRI_PARTS; part++)
        bytes = rri_plus(bytes, rri_times(header->counts[part], record_bytes[part]));
    return bytes;
}

int rri_manifest_write(struct rri_manifest *manifest, struct rri_file *file)
{
    uint64_t bytes = manifest->header.bytes = file_bytes_for(&manifest->header);
    if (bytes > MAX_MANIFEST_BYTES)
        return rri_fail(RR_INVALID, "the manifest would take %s; the limit is %s",
                        rri_bytes(bytes).text, rri_bytes(MAX_MANIFEST_BYTES).text);
    RRI_TRY(rri_file_check_limit(file, bytes));
    char *image = malloc(bytes);
    if (!image)
        return rri_fail_memory();
    char *at = mempcpy(image, &manifest->header, sizeof manifest->header);
    for (size_t part = 0; part < RRI_PARTS; part++) {
        if (manifest->parts[part])
            at = mempcpy(at, manifest->parts[part],
                         rri_count_of(manifest, part) * record_bytes[part]);
    }
    uint64_t checksum = rri_checksum(image, (size_t)(at - image));
    memcpy(at, &checksum, sizeof checksum);
    int status = rri_file_transfer(&(struct rri_transfer){file, image, bytes, 0, true}, 0);
    free(image);
    return status < 0 ? status : rri_file_sync(file, bytes);
}

static int check_header(const struct rri_manifest_header *header, uint64_t file_bytes)
{
    if (file_bytes == 0)
        return rri_fail(RR_EXISTS, "it is empty: truncated, or not a checkpoint's manifest");
    if (memcmp(header->magic, RRI_MANIFEST_MAGIC, rri_min(RRI_MAGIC_BYTES, file_bytes)) != 0)
        return rri_fail(RR_EXISTS, "it is not a checkpoint's manifest, or its start is damaged");
    if (header->format > RR_CHECKPOINT_FORMAT)
        return rri_fail(RR_EXISTS,
                        "it has format version %u, and this release reads up to %d; use a newer "
                        "release",
                        header->format, RR_CHECKPOINT_FORMAT);
    if (file_bytes < sizeof *header)
        return rri_fail(RR_CORRUPT, "it is truncated to %s", rri_bytes(file_bytes).text);
    if (header->format == 0 || header->bytes != file_bytes_for(header) ||
        header->bytes > MAX_MANIFEST_BYTES)
        return rri_fail(RR_CORRUPT, "its header is damaged");
    if (header->bytes != file_bytes)
        return rri_fail(RR_CORRUPT, "it is %s: it has %s bytes, not %s",
                        file_bytes < header->bytes ? "truncated" : "too long",
                        rri_number(file_bytes).text, rri_number(header->bytes).text);
    return RR_OK;
}

static int parse(struct rri_manifest *manifest, const struct rri_manifest_header *header,
                 const char *image)
{
    uint64_t checksum;
    memcpy(&checksum, image + header->bytes - sizeof checksum, sizeof checksum);
    if (!rri_is_intact(image, header->bytes - sizeof checksum, checksum))
        return rri_fail(RR_CORRUPT, "it is damaged: it fails its checksum");
    manifest->header = *header;
    memset(manifest->header.counts, 0, sizeof manifest->header.counts);
    const char *at = image + sizeof *header;
    for (size_t part = 0; part < RRI_PARTS; part++) {
        RRI_TRY(rri_manifest_append(manifest, part, at, header->counts[part]));
        at += header->counts[part] * record_bytes[part];
    }
    return rri_manifest_validate(manifest);
}

static int name_the_file(int status, const struct rri_file *file)
{
    if (status != RR_CORRUPT && status != RR_EXISTS)
        return status;
    return rri_fail(status, "%s/%s: %s", file->directory->path, file->name.text, rr_last_error());
}

int rri_manifest_read(struct rri_manifest *manifest, struct rri_file *file)
{
    struct rri_manifest_header header = {0};
    struct rri_transfer start = {file, (char *)&header, rri_min(sizeof header, file->bytes), 0,
                                 false};
    RRI_TRY(rri_file_transfer(&start, 0));
    RRI_TRY(name_the_file(check_header(&header, file->bytes), file));
    char *image = malloc(header.bytes);
    if (!image)
        return rri_fail_memory();
    memcpy(image, &header, sizeof header);
    int status = rri_file_transfer(&(struct rri_transfer){file, image, header.bytes, 0, false},
                                   sizeof header);
    if (status == RR_OK)
        status = name_the_file(parse(manifest, &header, image), file);
    free(image);
    return status;
}
