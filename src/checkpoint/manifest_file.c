#include "checkpoint/manifest_file.h"

#include "checkpoint/validate.h"
#include "format/features.h"

#include <stdlib.h>
#include <string.h>

#define MAX_MANIFEST_BYTES (UINT64_C(1) << 30)

static uint64_t file_bytes_for(struct rri_manifest_header header)
{
    uint64_t bytes = sizeof header + sizeof(uint64_t);
    for (size_t array = 0; array < RRI_ARRAYS; array++)
        bytes =
            rri_add_sat(bytes, rri_mul_sat(*rri_count_in(&header, array), rri_record_bytes[array]));
    return bytes;
}

int rri_manifest_write(struct rri_manifest *manifest, struct rri_file *file)
{
    uint64_t bytes = manifest->header.bytes = file_bytes_for(manifest->header);
    if (bytes > MAX_MANIFEST_BYTES)
        return rri_fail(RR_INVALID, "the manifest would take %s; the limit is %s",
                        rri_bytes(bytes).text, rri_bytes(MAX_MANIFEST_BYTES).text);
    RRI_TRY(rri_file_check_limit(file, bytes));
    char *image = malloc(bytes);
    if (!image)
        return rri_fail_memory();
    char *at = mempcpy(image, &manifest->header, sizeof manifest->header);
    for (size_t array = 0; array < RRI_ARRAYS; array++) {
        if (manifest->arrays[array])
            at = mempcpy(at, manifest->arrays[array],
                         rri_count_of(manifest, array) * rri_record_bytes[array]);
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
    if (rri_check_version("format", header->format, header->features) < 0)
        return RR_EXISTS;
    if (file_bytes < sizeof *header)
        return rri_fail(RR_CORRUPT, "it is truncated to %s", rri_bytes(file_bytes).text);
    if (header->format == 0 || header->bytes != file_bytes_for(*header) ||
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
    const char *at = image + sizeof *header;
    for (size_t array = 0; array < RRI_ARRAYS; array++) {
        uint64_t count = rri_count_of(manifest, array);
        *rri_count_in(&manifest->header, array) = 0;
        RRI_TRY(rri_manifest_append(manifest, array, at, count));
        at += count * rri_record_bytes[array];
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
