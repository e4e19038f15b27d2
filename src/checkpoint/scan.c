#include "checkpoint/scan.h"

#include "os/testing.h"

struct scan {
    struct rri_job *job;
    rri_sink sink;
    void *context;
    uint32_t segment;
    struct rri_file file;
};

/* The first piece that ends after this offset of the segment, or lies in a later one. */
static const struct rri_piece *first_piece(const struct scan *scan, uint64_t offset)
{
    const struct rri_piece *piece = scan->job->manifest.pieces;
    for (uint64_t left = rri_count_of(&scan->job->manifest, RRI_PART_PIECES); left > 0;) {
        const struct rri_piece *middle = piece + left / 2;
        bool before = middle->segment < scan->segment || (middle->segment == scan->segment &&
                                                          middle->offset + middle->bytes <= offset);
        piece = before ? middle + 1 : piece;
        left = before ? left - left / 2 - 1 : left / 2;
    }
    return piece;
}

static bool starts_before(const struct scan *scan, const struct rri_piece *piece, uint64_t end)
{
    const struct rri_manifest *manifest = &scan->job->manifest;
    return piece < manifest->pieces + rri_count_of(manifest, RRI_PART_PIECES) &&
           piece->segment == scan->segment && piece->offset < end;
}

/* The offset of the next stripe to read, from this one on; the segment's size if there is none. */
static uint64_t next_stripe(const struct scan *scan, uint64_t offset)
{
    const struct rri_manifest *manifest = &scan->job->manifest;
    uint64_t size = manifest->segments[scan->segment].bytes;
    if (!scan->sink)
        return rri_min(offset, size);
    const struct rri_piece *piece = first_piece(scan, offset);
    if (!starts_before(scan, piece, size))
        return size;
    return rri_max(offset, piece->offset - piece->offset % manifest->header.stripe_bytes);
}

static uint64_t stripe_bytes_at(const struct scan *scan, uint64_t offset)
{
    const struct rri_manifest *manifest = &scan->job->manifest;
    return rri_min(manifest->header.stripe_bytes, manifest->segments[scan->segment].bytes - offset);
}

static int take_stripe(struct scan *scan)
{
    const struct rri_manifest *manifest = &scan->job->manifest;
    const struct rri_transfer *stripe;
    RRI_TRY(rri_queue_reap(&scan->job->queue, &stripe));
    uint64_t end = stripe->offset + stripe->bytes;
    uint64_t index = manifest->segments[scan->segment].first_checksum +
                     stripe->offset / manifest->header.stripe_bytes;
    if (!rri_is_intact(stripe->data, stripe->bytes, manifest->checksums[index]))
        return rri_fail(RR_CORRUPT, "%s/%s is damaged: bytes %s to %s fail their checksum",
                        scan->job->directory.path, scan->file.name.text,
                        rri_number(stripe->offset).text, rri_number(end - 1).text);
    for (const struct rri_piece *piece = first_piece(scan, stripe->offset);
         scan->sink && starts_before(scan, piece, end); piece++) {
        uint64_t from = rri_max(piece->offset, stripe->offset);
        RRI_TRY(scan->sink(scan->context, piece, piece->position + (from - piece->offset),
                           stripe->data + (from - stripe->offset),
                           rri_min(piece->offset + piece->bytes, end) - from));
    }
    RRI_CRASH_POINT("load.read");
    return rri_job_advance(scan->job, stripe->bytes);
}

static int read_segment(struct scan *scan)
{
    struct rri_job *job = scan->job;
    RRI_TRY(rri_segment_open(&scan->file, &job->directory, &job->manifest, scan->segment));
    rri_file_set_direct(&scan->file, job->opts->direct);
    for (uint64_t offset = next_stripe(scan, 0); offset < scan->file.bytes;) {
        struct rri_request *request;
        while (!(request = rri_queue_take(&job->queue)))
            RRI_TRY(take_stripe(scan));
        request->transfer = (struct rri_transfer){&scan->file, request->transfer.data,
                                                  stripe_bytes_at(scan, offset), offset, false};
        offset = next_stripe(scan, offset + request->transfer.bytes);
        RRI_TRY(rri_queue_submit(&job->queue, request));
    }
    while (job->queue.pending)
        RRI_TRY(take_stripe(scan));
    return RR_OK;
}

int rri_scan_segments(struct rri_job *job, rri_sink sink, void *context)
{
    struct scan scan = {.job = job, .sink = sink, .context = context};
    uint64_t count = rri_count_of(&job->manifest, RRI_PART_SEGMENTS);
    job->done = job->total = 0;
    for (; scan.segment < count; scan.segment++) {
        uint64_t size = job->manifest.segments[scan.segment].bytes;
        for (uint64_t at = next_stripe(&scan, 0); at < size;
             at = next_stripe(&scan, at + stripe_bytes_at(&scan, at)))
            job->total += stripe_bytes_at(&scan, at);
    }
    int status = RR_OK;
    for (scan.segment = 0; scan.segment < count && status == RR_OK; scan.segment++) {
        status = read_segment(&scan);
        if (status < 0)
            rri_queue_close(&job->queue);
        rri_file_close(&scan.file);
    }
    return status;
}
