#include "write/admit.h"

#include "base/text.h"
#include "flow/consumer.h"
#include "flow/pace.h"
#include "flow/priority.h"
#include "os/sleep.h"
#include "write/blank.h"
#include "write/heap.h"

static void explain_wait(const struct rri_wait *wait, char *text, size_t size)
{
    const struct rri_write *write = wait->context;
    const rr_table *table = write->writer->table;
    if (wait->reason == RRI_FOR_PACING) {
        rri_explain_pacing(table, true, text, size);
    } else if (wait->reason == RRI_FOR_CONSUMER) {
        rri_explain_consumer(table, &write->held_up->fill.ring, text, size);
    } else {
        struct rri_owner_status reader =
            rri_slot_owner(&table->shared, write->writer->reclaimer.blocker);
        rri_append(text, size,
                   "a reader of table \"%s\" to unpin, as its stall_timeout asks: ", table->name);
        rri_append_owner(text, size, &reader);
    }
}

static bool stall_is_over(rr_writer *writer, int64_t stall_timeout)
{
    int64_t now = rri_now();
    /* Kept across calls, so that a writer that only polls gets through too. */
    if (!writer->stalled_since)
        writer->stalled_since = now;
    return now - writer->stalled_since >= stall_timeout;
}

/* Unless the call `may_fail`, the end of its wait revokes the pin that is in the way. */
static int open_chunk(struct rri_write *write, struct rri_fill *fill, bool may_fail)
{
    rr_writer *writer = write->writer;
    int64_t stall_timeout = rri_settings_of(writer->table)->stall_timeout_ns;
    bool revoke = stall_timeout == 0;
    enum rri_opened opened;
    while ((opened = rri_fill_open_chunk(fill, &writer->reclaimer, revoke)) == RRI_PINNED) {
        revoke = stall_is_over(writer, stall_timeout);
        if (revoke || rri_pass_dead_blocker(&writer->reclaimer))
            continue;
        int status = rri_nap(&write->wait, RRI_FOR_READER);
        if (status < 0 && (may_fail || !rri_lock_is_ours(&writer->lock)))
            return status;
        revoke = status < 0;
    }
    rri_wait_end(&write->wait);
    writer->stalled_since = 0;
    return opened == RRI_OPENED ? RR_OK : rri_fail_damaged(writer->table);
}

static int open_rows(struct rri_write *write, struct rri_stream *stream, bool may_fail)
{
    const rr_writer *writer = write->writer;
    if (writer->table->shared.on_disk)
        rri_send_chunk(writer, &stream->fill);
    RRI_TRY(open_chunk(write, &stream->fill, may_fail));
    if (writer->duties & RRI_FILL_BOXES)
        rri_take_boxes(&writer->table->boxes, &stream->fill.ring, stream->fill.head);
    if (writer->table->shared.on_disk)
        rri_blank_chunk(writer, &stream->fill);
    return RR_OK;
}

int rri_write_continue(struct rri_write *write, struct rri_stream *stream)
{
    return open_rows(write, stream, false);
}

static int await_room(struct rri_write *write, enum rri_reason reason)
{
    return rri_await(&write->wait, &write->writer->table->shared.control->room_bell, reason);
}

/* Waits until no consumer needs a row that this head would evict. It refuses a head that ids have
 * no bits for. */
static int pass_limit(struct rri_write *write, struct rri_stream *stream, uint64_t head)
{
    const rr_table *table = write->writer->table;
    while (stream->limit < head) {
        if (head > rri_last_head(table))
            return rri_fail(RR_INVALID,
                            "stream %td has used up its ids: with %s rings, a table takes %s rows "
                            "in each; go on in a new table",
                            stream - write->writer->streams, rri_number(rri_ring_count(table)).text,
                            rri_number(rri_last_head(table)).text);
        uint32_t slowest;
        stream->limit =
            rri_min(rri_consumer_limit(table, &stream->fill.ring, &slowest), rri_last_head(table));
        write->held_up = stream;
        if (stream->limit < head)
            RRI_TRY(await_room(write, RRI_FOR_CONSUMER));
    }
    return RR_OK;
}

static int open_block(struct rri_write *write, struct rri_stream *stream)
{
    const rr_table *table = write->writer->table;
    uint64_t tail = rri_tail_after_block(write->writer, stream);
    /* Writers that died between a value and its row can fill every kept block with values of no
     * row. The tail then reaches the head, and a consumer that has read everything would still hold
     * back the rows that its next step starts from. It does not need them: a reset comes next. */
    uint64_t needed =
        rri_min(tail, rri_sub_sat(stream->fill.head, rri_rows_behind(&table->config)));
    if (tail > rri_ring_bounds(&stream->fill.ring).oldest)
        RRI_TRY(pass_limit(write, stream,
                           rri_min(needed + stream->fill.ring.capacity, rri_last_head(table))));
    rri_leave_block(write->writer, stream, tail);
    /* Now, since the call may yet wait or fail, and samplers would go on weighing evicted rows. */
    if (write->writer->duties & RRI_KEEP_DIGEST)
        rri_digest_count(table, &(struct rri_uncounted){
                                    .bands = 1U << rri_band_of(table, stream->fill.ring.index)});
    return open_chunk(write, &stream->heap, true);
}

int rri_write_admit(struct rri_write *write, bool inserts, uint64_t *most)
{
    rr_writer *writer = write->writer;
    uint64_t rows = UINT64_MAX;
    write->wait.explain = explain_wait;
    if (writer->duties & RRI_HEED_PACING && inserts) {
        while ((rows = rri_insert_allowance(writer->table, &writer->inserts)) == 0)
            RRI_TRY(await_room(write, RRI_FOR_PACING));
        if (write->target_count > 1)
            rows = rri_divide_up(rows, write->target_count);
    }
    for (size_t i = 0; i < write->target_count; i++) {
        const struct rri_target *target = &write->targets[i];
        struct rri_stream *stream = target->stream;
        if (target->rows == 0)
            continue;
        RRI_TRY(pass_limit(write, stream, stream->fill.head + target->rows));
        if (stream->fill.room == 0)
            RRI_TRY(open_rows(write, stream, true));
        /* A block's last byte stays free, so that only rri_leave_block() brings the head to its
         * end. */
        if (writer->duties & RRI_FILL_HEAP) {
            if (stream->heap.room <= target->heap_bytes)
                RRI_TRY(open_block(write, stream));
            if (RRI_UNLIKELY(writer->table->shared.on_disk))
                rri_blank_heap(writer, stream, target->heap_bytes);
        }
        rows = rri_min(rows, rri_min(stream->fill.room, stream->limit - stream->fill.head));
    }
    rri_wait_end(&write->wait);

    if (most)
        *most = rows;
    return RR_OK;
}
