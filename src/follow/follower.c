#include "follow/follower.h"

#include "base/sized.h"
#include "base/text.h"
#include "flow/consumer.h"
#include "follow/poll.h"
#include "follow/position.h"
#include "ring/bell.h"

#include <stdlib.h>

void rri_reader_release(struct rri_reader *reader)
{
    if (!reader || atomic_fetch_sub(&reader->references, 1) > 1)
        return;
    rri_slot_release(&reader->claim);
    rr_close(reader->table);
    free(reader->view);
    free(reader);
}

static int find_positions(rr_follower *follower, const struct rri_selection *selection,
                          rr_start start)
{
    const rr_table *table = follower->table;
    follower->positions = calloc(selection->count, sizeof *follower->positions);
    if (!follower->positions)
        return rri_fail_memory();
    follower->position_count = selection->count;
    follower->seats = selection->seats;
    for (uint32_t i = 0; i < selection->count; i++) {
        uint32_t ring = selection->rings[i];
        uint64_t wanted = start == RR_START_NEWEST ? UINT64_MAX : 0;
        if (follower->consumer >= 0)
            wanted = RRI_PEEK(rri_cursor(table, (uint32_t)follower->consumer, ring));
        follower->positions[i].ring = &table->rings[ring];
        RRI_TRY(rri_put_near(follower, &follower->positions[i], wanted));
    }
    rri_show_positions(follower);
    return RR_OK;
}

/* Tells monitors which seats the follower's sums are of, by a lock on each run of them. No word of
 * a slot could hold any set of seats, and a lock goes when its owner dies. */
static int show_seats(const rr_follower *follower, const struct rri_selection *selection)
{
    const struct rri_claim *claim = &follower->reader->claim;
    uint32_t streams = rri_settings_of(follower->table)->streams;
    for (uint32_t first = 0, end = 1; !claim->unseen && end <= selection->count; end++) {
        if (end < selection->count && selection->rings[end] == selection->rings[end - 1] + 1)
            continue;
        RRI_TRY(rri_lock_try_range(
            claim->lock.fd, RRI_FOLLOWED_BYTE(claim->index, selection->rings[first] / streams),
            (end - first) / streams));
        first = end;
    }
    return RR_OK;
}

static int hold_name(rr_follower *follower, const rr_follower_opts *opts)
{
    const rr_table *table = follower->table;
    RRI_TRY(rri_check_usable(table));
    if (opts->writers || opts->start != RR_START_OLDEST)
        return rri_fail(RR_INVALID, "a named consumer reads every row, so it takes no `%s`",
                        opts->writers ? "writers" : "start");
    int consumer = rri_consumer_hold(table, opts->consumer, opts->timeout_ns, &follower->name);
    RRI_TRY(consumer);
    if (atomic_load(&table->consumers[consumer].dropped))
        return rri_fail(RR_NOT_FOUND, "consumer \"%s\" of table \"%s\" was dropped", opts->consumer,
                        table->name);
    follower->consumer = consumer;
    return RR_OK;
}

/* Writers wait for a named consumer. If its ring filled up with less than an unroll, each would
 * wait for the other. So every one of its rings must hold an unroll of the shortest episodes. */
static int check_unroll_fits(const rr_table *table, const rr_follower_opts *opts,
                             const struct rri_selection *selection)
{
    uint64_t behind = rri_rows_behind(&table->config);
    uint64_t rows = opts->length * (opts->consumer ? 1 + behind : 1) + behind;
    uint64_t capacity = selection->largest;
    for (uint32_t i = 0; opts->consumer && i < selection->count; i++)
        capacity = rri_min(capacity, table->rings[selection->rings[i]].capacity);
    if (opts->length && rows > capacity)
        return rri_fail(RR_INVALID,
                        "an unroll with a `length` of %s %s %s rows, and a ring's capacity is %s",
                        rri_number(opts->length).text,
                        opts->consumer && behind ? "can take, with its resets," : "takes",
                        rri_number(rows).text, rri_number(capacity).text);
    return RR_OK;
}

static int set_up(rr_follower *follower, const rr_follower_opts *opts,
                  struct rri_selection *selection)
{
    struct rri_reader *reader = follower->reader;
    const rr_table *table = follower->table;
    RRI_CHECK_RESERVED(opts);
    RRI_CHECK_ZERO(opts, reserved2);
    RRI_TRY(rri_check_timeout(opts->timeout_ns));
    if ((unsigned)opts->start > RR_START_NEWEST)
        return rri_fail(RR_INVALID, "%d is no place to `start`", (int)opts->start);
    if (opts->manual_ack && !opts->consumer)
        return rri_fail(RR_INVALID, "only a named consumer acknowledges rows, so a follower with "
                                    "no name takes no auto_ack=False (in C, `manual_ack`)");
    follower->manual_ack = opts->manual_ack;
    follower->unroll = opts->length;
    RRI_TRY(rri_view_for_follower(table, opts, &reader->view));
    follower->view = reader->view;
    RRI_TRY(rri_select_rings(table, opts->writers, opts->writer_count, false, selection));
    RRI_TRY(check_unroll_fits(table, opts, selection));
    if (opts->consumer)
        RRI_TRY(hold_name(follower, opts));
    RRI_TRY(rri_slot_claim(&table->shared, RRI_FOLLOWER_SLOT, &reader->claim));
    follower->slot = reader->claim.slot;
    if (follower->consumer >= 0) {
        struct rri_consumer *consumer = &table->consumers[follower->consumer];
        RRI_POKE(&follower->slot->consumer, (uint32_t)follower->consumer + 1);
        RRI_POKE(&consumer->pid, RRI_PEEK(&follower->slot->owner.pid));
        atomic_store(&consumer->slot, reader->claim.index + 1);
    }
    RRI_TRY(find_positions(follower, selection, opts->start));
    return show_seats(follower, selection);
}

int rr_follower_open(rr_table *table, const rr_follower_opts *opts, rr_follower **follower)
{
    RRI_REQUIRE(follower);
    *follower = NULL;
    RRI_REQUIRE(table);
    RRI_TAKE_OPTS(opts, rr_follower_opts);
    rr_follower *fresh = malloc(sizeof *fresh);
    struct rri_reader *reader = malloc(sizeof *reader);
    if (!fresh || !reader) {
        free(fresh);
        free(reader);
        return rri_fail_memory();
    }
    *reader = (struct rri_reader){.table = rr_retain(table), .references = 1};
    *fresh = (rr_follower){.reader = reader, .table = table, .consumer = -1};
    struct rri_selection selection = {0};
    int status = set_up(fresh, opts, &selection);
    free(selection.rings);
    if (status < 0)
        rr_follower_close(fresh);
    else
        *follower = fresh;
    return status;
}

void rr_follower_close(rr_follower *follower)
{
    if (!follower)
        return;
    if (follower->consumer >= 0 && follower->slot && rri_lock_is_ours(&follower->name)) {
        atomic_store(&follower->table->consumers[follower->consumer].slot, 0);
        RRI_POKE(&follower->slot->consumer, 0);
    }
    rri_lock_close(&follower->name);
    rri_poll_close(follower->poll);
    rri_reader_release(follower->reader);
    free(follower->positions);
    free(follower);
}

const rr_field *rr_follower_outputs(const rr_follower *follower, size_t *output_count)
{
    if (output_count)
        *output_count = follower ? follower->view->count : 0;
    return follower ? follower->view->outputs : NULL;
}
