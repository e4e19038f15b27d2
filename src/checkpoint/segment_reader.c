#include "checkpoint/segment_reader.h"

#include "base/testing.h"

struct segment_reader {
    struct rri_checkpoint_dir *dir;
    rri_sink sink;
    void *context;
    uint32_t segment;
    struct rri_file file;
};

/* The first piece that ends after this offset of the segment, or lies in a later one. */
static const struct rri_piece *first_piece(const struct segment_reader *reader, uint64_t offset)
{
    const struct rri_piece *piece = reader->dir->manifest.pieces;
    for (uint64_t left = rri_count_of(&reader->dir->manifest, RRI_ARRAY_PIECES); left > 0;) {
        const struct rri_piece *middle = piece + left / 2;
        bool before =
            middle->segment < reader->segment ||
            (middle->segment == reader->segment && middle->offset + middle->bytes <= offset);
        piece = before ? middle + 1 : piece;
        left = before ? left - left / 2 - 1 : left / 2;
    }
    return piece;
}

static bool starts_before(const struct segment_reader *reader, const struct rri_piece *piece,
                          uint64_t end)
{
    const struct rri_manifest *manifest = &reader->dir->manifest;
    return piece < manifest->pieces + rri_count_of(manifest, RRI_ARRAY_PIECES) &&
           piece->segment == reader->segment && piece->offset < end;
}

/* The offset of the next stripe to read, from this one on; the segment's size if there is none. */
static uint64_t next_stripe(const struct segment_reader *reader, uint64_t offset)
{
    const struct rri_manifest *manifest = &reader->dir->manifest;
    uint64_t size = manifest->segments[reader->segment].bytes;
    if (!reader->sink)
        return rri_min(offset, size);
    const struct rri_piece *piece = first_piece(reader, offset);
    if (!starts_before(reader, piece, size))
        return size;
    return rri_max(offset, piece->offset - piece->offset % manifest->header.stripe_bytes);
}

static uint64_t stripe_bytes_at(const struct segment_reader *reader, uint64_t offset)
{
    const struct rri_manifest *manifest = &reader->dir->manifest;
    return rri_min(manifest->header.stripe_bytes,
                   manifest->segments[reader->segment].bytes - offset);
}

static int take_stripe(struct segment_reader *reader)
{
    const struct rri_manifest *manifest = &reader->dir->manifest;
    const struct rri_transfer *stripe;
    RRI_TRY(rri_queue_reap(&reader->dir->queue, &stripe));
    uint64_t end = stripe->offset + stripe->bytes;
    uint64_t index = manifest->segments[reader->segment].first_checksum +
                     stripe->offset / manifest->header.stripe_bytes;
    if (!rri_is_intact(stripe->data, stripe->bytes, manifest->checksums[index]))
        return rri_fail(RR_CORRUPT, "%s/%s is damaged: bytes %s to %s fail their checksum",
                        reader->dir->directory.path, reader->file.name.text,
                        rri_number(stripe->offset).text, rri_number(end - 1).text);
    for (const struct rri_piece *piece = first_piece(reader, stripe->offset);
         reader->sink && starts_before(reader, piece, end); piece++) {
        uint64_t from = rri_max(piece->offset, stripe->offset);
        RRI_TRY(reader->sink(reader->context, piece, piece->position + (from - piece->offset),
                             stripe->data + (from - stripe->offset),
                             rri_min(piece->offset + piece->bytes, end) - from));
    }
    RRI_CRASH_POINT("load.read");
    return rri_report_progress(reader->dir, stripe->bytes);
}

static int read_segment(struct segment_reader *reader)
{
    struct rri_checkpoint_dir *dir = reader->dir;
    RRI_TRY(rri_segment_open(&reader->file, &dir->directory, &dir->manifest, reader->segment));
    rri_file_set_direct(&reader->file, dir->opts->direct);
    for (uint64_t offset = next_stripe(reader, 0); offset < reader->file.bytes;) {
        struct rri_request *request;
        while (!(request = rri_queue_take(&dir->queue)))
            RRI_TRY(take_stripe(reader));
        request->transfer = (struct rri_transfer){&reader->file, request->transfer.data,
                                                  stripe_bytes_at(reader, offset), offset, false};
        offset = next_stripe(reader, offset + request->transfer.bytes);
        RRI_TRY(rri_queue_submit(&dir->queue, request));
    }
    while (dir->queue.pending)
        RRI_TRY(take_stripe(reader));
    return RR_OK;
}

int rri_read_segments(struct rri_checkpoint_dir *dir, rri_sink sink, void *context)
{
    struct segment_reader reader = {.dir = dir, .sink = sink, .context = context};
    uint64_t count = rri_count_of(&dir->manifest, RRI_ARRAY_SEGMENTS);
    dir->done = dir->total = 0;
    for (; reader.segment < count; reader.segment++) {
        uint64_t size = dir->manifest.segments[reader.segment].bytes;
        for (uint64_t at = next_stripe(&reader, 0); at < size;
             at = next_stripe(&reader, at + stripe_bytes_at(&reader, at)))
            dir->total += stripe_bytes_at(&reader, at);
    }
    int status = RR_OK;
    for (reader.segment = 0; reader.segment < count && status == RR_OK; reader.segment++) {
        status = read_segment(&reader);
        if (status < 0)
            rri_queue_close(&dir->queue);
        rri_file_close(&reader.file);
    }
    return status;
}
