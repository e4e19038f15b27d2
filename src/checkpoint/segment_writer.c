#include "checkpoint/segment_writer.h"

#include "base/testing.h"

#include <string.h>

uint32_t rri_stripe_bytes(void)
{
    return RRI_SMALL_STRIPES ? RRI_SECTOR : UINT32_C(1) << 20;
}

static struct rri_segment *segment_of(const struct rri_segment_writer *writer)
{
    return &writer->segments->dir->manifest.segments[writer->segment];
}

static int reap(struct rri_checkpoint_dir *dir)
{
    const struct rri_transfer *written;
    RRI_TRY(rri_queue_reap(&dir->queue, &written));
    RRI_CRASH_POINT("save.written");
    return rri_report_progress(dir, written->bytes);
}

static int sync_files(struct rri_segment_writer *writer)
{
    struct rri_checkpoint_dir *dir = writer->segments->dir;
    while (dir->queue.pending)
        RRI_TRY(reap(dir));
    for (uint32_t i = 0; i < writer->file_count; i++) {
        RRI_TRY(
            rri_file_sync(&writer->files[i], dir->manifest.segments[writer->segment_of[i]].bytes));
        RRI_CRASH_POINT("save.synced");
        RRI_TRY(rri_report_progress(dir, 0));
    }
    rri_segment_writer_close(writer);
    return RR_OK;
}

/* Only now does a segment get its tag and its file, so that a small table is copied whole before
 * any system call. */
static int create_file(struct rri_segment_writer *writer)
{
    struct rri_new_segments *segments = writer->segments;
    struct rri_checkpoint_dir *dir = segments->dir;
    if (writer->file_count == RRI_OPEN_SEGMENTS)
        RRI_TRY(sync_files(writer));
    struct rri_segment_header header = {.table_id = dir->manifest.header.table_id,
                                        .tag = segments->next_tag};
    memcpy(header.magic, RRI_SEGMENT_MAGIC, sizeof header.magic);
    memcpy(writer->stripe->transfer.data, &header, sizeof header);
    struct rri_file *file = &writer->files[writer->file_count];
    RRI_TRY(rri_file_create(file, &dir->directory,
                            rri_segment_name(header.table_id, header.tag).text, segments->mode));
    segment_of(writer)->tag = segments->next_tag++;
    writer->segment_of[writer->file_count++] = writer->segment;
    RRI_CRASH_POINT("save.created");
    rri_file_set_direct(file, dir->opts->direct);
    if (writer->expected > dir->manifest.header.stripe_bytes)
        rri_file_reserve(file, rri_min(writer->expected + RRI_SECTOR, segments->segment_bytes));
    return RR_OK;
}

static int write_stripe(struct rri_segment_writer *writer)
{
    struct rri_checkpoint_dir *dir = writer->segments->dir;
    if (segment_of(writer)->bytes == 0)
        RRI_TRY(create_file(writer));
    struct rri_segment *segment = segment_of(writer);
    struct rri_request *stripe = writer->stripe;
    struct rri_transfer *transfer = &stripe->transfer;
    *transfer = (struct rri_transfer){&writer->files[writer->file_count - 1], transfer->data,
                                      rri_round_up(writer->used, RRI_SECTOR), segment->bytes, true};
    memset(transfer->data + writer->used, 0, transfer->bytes - writer->used);
    dir->manifest
        .checksums[segment->first_checksum + rri_stripes_of(&dir->manifest, segment->bytes)] =
        rri_checksum(transfer->data, transfer->bytes);
    segment->bytes += transfer->bytes;
    writer->in_segment = segment->bytes < writer->segments->segment_bytes;
    writer->expected = rri_sub_sat(writer->expected, writer->used);
    writer->stripe = NULL;
    RRI_TRY(rri_file_check_limit(transfer->file, segment->bytes));
    return rri_queue_submit(&dir->queue, stripe);
}

static int start_segment(struct rri_segment_writer *writer)
{
    struct rri_manifest *manifest = &writer->segments->dir->manifest;
    struct rri_segment segment = {.first_checksum = rri_count_of(manifest, RRI_ARRAY_CHECKSUMS)};
    writer->segment = (uint32_t)rri_count_of(manifest, RRI_ARRAY_SEGMENTS);
    writer->in_segment = true;
    RRI_TRY(rri_manifest_append(manifest, RRI_ARRAY_CHECKSUMS, NULL,
                                rri_stripes_of(manifest, writer->segments->segment_bytes)));
    return rri_manifest_append(manifest, RRI_ARRAY_SEGMENTS, &segment, 1);
}

void rri_segment_rewind(struct rri_segment_writer *writer)
{
    if (writer->stripe)
        writer->used = segment_of(writer)->bytes ? 0 : sizeof(struct rri_segment_header);
}

int rri_segment_room(struct rri_segment_writer *writer, char **to, uint64_t *room)
{
    struct rri_checkpoint_dir *dir = writer->segments->dir;
    uint32_t stripe_bytes = dir->manifest.header.stripe_bytes;
    if (writer->stripe && writer->used == stripe_bytes)
        RRI_TRY(write_stripe(writer));
    if (!writer->stripe) {
        if (!writer->in_segment)
            RRI_TRY(start_segment(writer));
        while (!(writer->stripe = rri_queue_take(&dir->queue)))
            RRI_TRY(reap(dir));
        rri_segment_rewind(writer);
    }
    *to = writer->stripe->transfer.data + writer->used;
    *room = stripe_bytes - writer->used;
    return RR_OK;
}

int rri_segment_commit(struct rri_segment_writer *writer, uint32_t ring, enum rri_lane lane,
                       uint64_t position, uint64_t bytes)
{
    struct rri_manifest *manifest = &writer->segments->dir->manifest;
    struct rri_piece piece = {.position = position,
                              .bytes = bytes,
                              .offset = segment_of(writer)->bytes + writer->used,
                              .segment = writer->segment,
                              .ring = ring,
                              .lane = lane};
    writer->used += bytes;
    uint64_t count = rri_count_of(manifest, RRI_ARRAY_PIECES);
    struct rri_piece *last = count ? &manifest->pieces[count - 1] : NULL;
    if (last && last->segment == piece.segment && last->ring == ring && last->lane == lane &&
        last->position + last->bytes == position && last->offset + last->bytes == piece.offset) {
        last->bytes += bytes;
        return RR_OK;
    }
    return rri_manifest_append(manifest, RRI_ARRAY_PIECES, &piece, 1);
}

int rri_segment_writer_finish(struct rri_segment_writer *writer)
{
    if (writer->stripe && writer->used)
        RRI_TRY(write_stripe(writer));
    return sync_files(writer);
}

void rri_segment_writer_close(struct rri_segment_writer *writer)
{
    for (; writer->file_count > 0; writer->file_count--)
        rri_file_close(&writer->files[writer->file_count - 1]);
}
