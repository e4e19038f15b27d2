#include "checkpoint/spool.h"

#include "os/testing.h"

#include <string.h>

uint32_t rri_stripe_bytes(void)
{
    return RRI_SMALL_STRIPES ? RRI_SECTOR : UINT32_C(1) << 20;
}

static struct rri_segment *segment_of(const struct rri_spool *spool)
{
    return &spool->output->job->manifest.segments[spool->segment];
}

static int reap(struct rri_job *job)
{
    const struct rri_transfer *written;
    RRI_TRY(rri_queue_reap(&job->queue, &written));
    RRI_CRASH_POINT("save.written");
    return rri_job_advance(job, written->bytes);
}

static int sync_files(struct rri_spool *spool)
{
    struct rri_job *job = spool->output->job;
    while (job->queue.pending)
        RRI_TRY(reap(job));
    for (uint32_t i = 0; i < spool->file_count; i++) {
        RRI_TRY(
            rri_file_sync(&spool->files[i], job->manifest.segments[spool->segment_of[i]].bytes));
        RRI_CRASH_POINT("save.synced");
        RRI_TRY(rri_job_advance(job, 0));
    }
    rri_spool_close(spool);
    return RR_OK;
}

/* Only now does a segment get its tag and its file, so that a small table is copied whole before
 * any system call. */
static int create_file(struct rri_spool *spool)
{
    struct rri_output *output = spool->output;
    struct rri_job *job = output->job;
    if (spool->file_count == RRI_OPEN_SEGMENTS)
        RRI_TRY(sync_files(spool));
    struct rri_segment_header header = {.table_id = job->manifest.header.table_id,
                                        .tag = output->next_tag};
    memcpy(header.magic, RRI_SEGMENT_MAGIC, sizeof header.magic);
    memcpy(spool->stripe->transfer.data, &header, sizeof header);
    struct rri_file *file = &spool->files[spool->file_count];
    RRI_TRY(rri_file_create(file, &job->directory,
                            rri_segment_name(header.table_id, header.tag).text, output->mode));
    segment_of(spool)->tag = output->next_tag++;
    spool->segment_of[spool->file_count++] = spool->segment;
    RRI_CRASH_POINT("save.created");
    rri_file_set_direct(file, job->opts->direct);
    if (spool->expected > job->manifest.header.stripe_bytes)
        rri_file_reserve(file, rri_min(spool->expected + RRI_SECTOR, output->segment_bytes));
    return RR_OK;
}

static int write_stripe(struct rri_spool *spool)
{
    struct rri_job *job = spool->output->job;
    if (segment_of(spool)->bytes == 0)
        RRI_TRY(create_file(spool));
    struct rri_segment *segment = segment_of(spool);
    struct rri_request *stripe = spool->stripe;
    struct rri_transfer *transfer = &stripe->transfer;
    *transfer = (struct rri_transfer){&spool->files[spool->file_count - 1], transfer->data,
                                      rri_round_up(spool->used, RRI_SECTOR), segment->bytes, true};
    memset(transfer->data + spool->used, 0, transfer->bytes - spool->used);
    job->manifest
        .checksums[segment->first_checksum + rri_stripes_of(&job->manifest, segment->bytes)] =
        rri_checksum(transfer->data, transfer->bytes);
    segment->bytes += transfer->bytes;
    spool->in_segment = segment->bytes < spool->output->segment_bytes;
    spool->expected = rri_less(spool->expected, spool->used);
    spool->stripe = NULL;
    RRI_TRY(rri_file_check_limit(transfer->file, segment->bytes));
    return rri_queue_submit(&job->queue, stripe);
}

static int start_segment(struct rri_spool *spool)
{
    struct rri_manifest *manifest = &spool->output->job->manifest;
    struct rri_segment segment = {.first_checksum = rri_count_of(manifest, RRI_PART_CHECKSUMS)};
    spool->segment = (uint32_t)rri_count_of(manifest, RRI_PART_SEGMENTS);
    spool->in_segment = true;
    RRI_TRY(rri_manifest_append(manifest, RRI_PART_CHECKSUMS, NULL,
                                rri_stripes_of(manifest, spool->output->segment_bytes)));
    return rri_manifest_append(manifest, RRI_PART_SEGMENTS, &segment, 1);
}

void rri_spool_rewind(struct rri_spool *spool)
{
    if (spool->stripe)
        spool->used = segment_of(spool)->bytes ? 0 : sizeof(struct rri_segment_header);
}

int rri_spool_room(struct rri_spool *spool, char **to, uint64_t *room)
{
    struct rri_job *job = spool->output->job;
    uint32_t stripe_bytes = job->manifest.header.stripe_bytes;
    if (spool->stripe && spool->used == stripe_bytes)
        RRI_TRY(write_stripe(spool));
    if (!spool->stripe) {
        if (!spool->in_segment)
            RRI_TRY(start_segment(spool));
        while (!(spool->stripe = rri_queue_take(&job->queue)))
            RRI_TRY(reap(job));
        rri_spool_rewind(spool);
    }
    *to = spool->stripe->transfer.data + spool->used;
    *room = stripe_bytes - spool->used;
    return RR_OK;
}

int rri_spool_commit(struct rri_spool *spool, uint32_t ring, enum rri_lane lane, uint64_t position,
                     uint64_t bytes)
{
    struct rri_manifest *manifest = &spool->output->job->manifest;
    struct rri_piece piece = {.position = position,
                              .bytes = bytes,
                              .offset = segment_of(spool)->bytes + spool->used,
                              .segment = spool->segment,
                              .ring = ring,
                              .lane = lane};
    spool->used += bytes;
    uint64_t count = rri_count_of(manifest, RRI_PART_PIECES);
    struct rri_piece *last = count ? &manifest->pieces[count - 1] : NULL;
    if (last && last->segment == piece.segment && last->ring == ring && last->lane == lane &&
        last->position + last->bytes == position && last->offset + last->bytes == piece.offset) {
        last->bytes += bytes;
        return RR_OK;
    }
    return rri_manifest_append(manifest, RRI_PART_PIECES, &piece, 1);
}

int rri_spool_finish(struct rri_spool *spool)
{
    if (spool->stripe && spool->used)
        RRI_TRY(write_stripe(spool));
    return sync_files(spool);
}

void rri_spool_close(struct rri_spool *spool)
{
    for (; spool->file_count > 0; spool->file_count--)
        rri_file_close(&spool->files[spool->file_count - 1]);
}
