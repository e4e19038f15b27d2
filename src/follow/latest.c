/* A ring's newest row. */
#include "base/sized.h"
#include "base/warning.h"
#include "follow/position.h"
#include "ring/bell.h"
#include "ring/lease.h"
#include "table/presence.h"
#include "view/ahead.h"

#include <inttypes.h>
#include <stdlib.h>

/* From this size on, a copy is too long to do under a pin if a lease is free. */
#define LONG_COPY 65536

struct request {
    const rr_table *table;
    const struct rri_view *view;
    const struct rri_ring *ring;
    const struct rri_claim *claim;
    uint64_t least;  /* the oldest row that will do */
    uint64_t lowest; /* the oldest that the last try looked at */
    struct rri_picks picks;
};

static int shared_view(rr_table *table, const struct rri_view **view)
{
    *view = atomic_load(&table->latest_view);
    if (*view)
        return RR_OK;
    const rr_sampler_opts view_opts = RR_SAMPLER_OPTS_INIT;
    struct rri_view *made;
    struct rri_view *found = NULL;
    RRI_TRY(rri_view_new(table, &view_opts, &made));
    if (!atomic_compare_exchange_strong(&table->latest_view, &found, made))
        free(made);
    *view = atomic_load(&table->latest_view);
    return RR_OK;
}

int rr_latest_outputs(rr_table *table, const rr_field **outputs, size_t *output_count)
{
    RRI_REQUIRE(table);
    RRI_REQUIRE(outputs);
    RRI_REQUIRE(output_count);
    const struct rri_view *view;
    RRI_TRY(shared_view(table, &view));
    *outputs = view->outputs;
    *output_count = view->count;
    return RR_OK;
}

/* Pins, and picks the newest view. Rows that a reset wrote are none. */
static bool pin_newest(struct request *request)
{
    rri_pin_claim(&request->table->shared, request->claim);
    struct rri_bounds bounds = rri_ring_bounds(request->ring);
    request->lowest = rri_max(request->least, bounds.oldest);
    for (uint64_t end = bounds.head; end > request->lowest; end--) {
        if (rri_pick_if_drawable(request->view, request->ring, &bounds, end - 1, &request->picks,
                                 0))
            return true;
    }
    return false;
}

static enum rri_outcome copy_newest(struct request *request, bool by_lease)
{
    struct rri_picks *picks = &request->picks;
    if (!pin_newest(request)) {
        bool whole =
            rri_pin_held(request->claim) || rri_row_survived(request->ring, request->lowest);
        return whole && !picks->damaged ? RRI_NOTHING_TO_READ : rri_outcome_of(picks, false);
    }
    if (!by_lease) {
        rri_read_ahead(request->view, picks, 0, 1);
        rri_gather(request->view, NULL, picks, 0, 1);
        return rri_outcome_of(picks, rri_pin_held(request->claim) ||
                                         rri_pick_survived(request->view, picks, 0));
    }
    struct rri_lease_ticket ticket;
    enum rri_outcome outcome =
        rri_lease_and_unpin(&request->table->shared, request->claim->index, request->ring,
                            picks->seqs[0], &ticket, &picks->rows[0]);
    if (outcome != RRI_SUCCEEDED)
        return outcome;
    rri_gather(request->view, NULL, picks, 0, 1);
    rri_lease_return(&ticket);
    return rri_outcome_of(picks, true);
}

/* 1 if it copied a row, 0 if there is none, or an error. */
static int try_latest(struct request *request, struct rri_wait *wait)
{
    const struct rri_shared_words *shared = &request->table->shared;
    bool may_lease = shared->lease_count && !shared->read_only && !shared->on_disk &&
                     rri_is_bare_row(request->view);
    bool by_lease = may_lease && request->ring->row_bytes >= LONG_COPY;

    if (rri_ring_head(request->ring) <= request->least)
        return 0;
    for (;;) {
        enum rri_outcome outcome = copy_newest(request, by_lease);
        RRI_TRY(rri_check_outcome(wait, outcome));
        if (outcome == RRI_SUCCEEDED || outcome == RRI_NOTHING_TO_READ)
            return outcome == RRI_SUCCEEDED;
        by_lease = may_lease && (outcome == RRI_OVERTAKEN || rri_slot_recover_leases(shared) > 0);
    }
}

static int find_ring(struct request *request, uint32_t seat, const rr_latest_opts *opts)
{
    const rr_table *table = request->table;
    const struct rri_settings *settings = rri_settings_of(table);
    if (seat >= settings->writers || opts->stream >= settings->streams)
        return rri_fail(RR_INVALID,
                        "table \"%s\" has writers 0 to %u with streams 0 to %u, and no writer %u "
                        "with stream %u",
                        table->name, settings->writers - 1, settings->streams - 1, seat,
                        opts->stream);
    request->ring = rri_seat_rings(table, seat) + opts->stream;
    request->least = 0;
    if (opts->after == -1)
        return RR_OK;
    uint32_t ring;
    if (!rri_split_id(table, opts->after, &ring, &request->least) || ring != request->ring->index)
        return rri_fail(RR_INVALID,
                        "`after` is %" PRId64 ", which is no id of writer %u, stream %u",
                        opts->after, seat, opts->stream);
    request->least++;
    return RR_OK;
}

/* A producer that restarts takes the emptiest seat, which leaves seat 0 stale. */
static int warn_of_other_seats(rr_table *table, uint32_t stream)
{
    for (uint32_t seat = 1; seat < rri_settings_of(table)->writers; seat++) {
        if (rri_ring_head(rri_seat_rings(table, seat) + stream))
            return rri_warn(
                &table->latest_warnings.given, RR_WARN_OTHER_SEAT,
                "latest() reads seat 0 of table \"%s\", but seat %u has rows too, which "
                "may be newer; give latest() a `writer`, and let the producer take "
                "that seat each time, as with writer(0)",
                table->name, seat);
    }
    return RR_OK;
}

static int copy_latest(rr_table *table, const struct rri_view *view, const rr_buf *out,
                       const rr_latest_opts *opts, bool sole, int64_t *id)
{
    uint32_t seat = sole ? 0 : opts->writer;
    RRI_TRY(rri_check_timeout(opts->timeout_ns));
    struct request request;
    request.table = table;
    request.view = view;
    rri_picks_begin(&request.picks, out, 1);
    request.picks.seqs[0] = 0;
    RRI_TRY(find_ring(&request, seat, opts));
    RRI_TRY(rri_warn_if_replaced(table, &table->latest_warnings, false));
    if (sole)
        RRI_TRY(warn_of_other_seats(table, opts->stream));
    struct rri_claim *claim;
    RRI_TRY(rri_borrow_slot(table, &claim));
    request.claim = claim;
    struct rri_wait wait = rri_wait_for_rows(table, claim->slot, opts->timeout_ns);
    wait.seats = rri_settings_of(table)->writers > 1 ? rri_seat_flag(seat) : 0;
    int status;
    while ((status = try_latest(&request, &wait)) == 0 &&
           (status = rri_await(&wait, &table->shared.control->rows_bell, RRI_FOR_ROWS)) == RR_OK) {
    }
    rri_wait_end(&wait);
    if (status == 1) {
        *id = rri_id(table, request.ring->index, request.picks.seqs[0]);
        rri_tally(&claim->slot->taken, 1);
    }
    rri_return_slot(table, claim);
    return status == 1 || status == RR_TIMEOUT ? RR_OK : status;
}

int rr_latest(rr_table *table, const rr_buf *out, size_t output_count, const rr_latest_opts *opts,
              int64_t *id)
{
    RRI_REQUIRE(id);
    *id = -1;
    RRI_REQUIRE(table);
    bool sole = !opts;
    RRI_TAKE_OPTS(opts, rr_latest_opts);
    sole |= opts->writer == RR_SOLE_WRITER;
    struct rri_view *narrowed = NULL;
    const struct rri_view *view;
    if (opts->fields || opts->field_count) {
        rr_sampler_opts view_opts = RR_SAMPLER_OPTS_INIT;
        view_opts.fields = opts->fields;
        view_opts.field_count = opts->field_count;
        RRI_TRY(rri_view_new(table, &view_opts, &narrowed));
        view = narrowed;
    } else {
        RRI_TRY(shared_view(table, &view));
    }
    int status = rri_check_outputs(view, out, output_count, 1);
    if (status == RR_OK)
        status = copy_latest(table, view, out, opts, sole, id);
    free(narrowed);
    return status;
}
