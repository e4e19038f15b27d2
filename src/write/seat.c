#include "write/seat.h"

#include "base/text.h"
#include "ring/wait.h"
#include "table/counts.h"
#include "table/nodes.h"
#include "table/remote.h"

#include <stdlib.h>

struct candidate {
    uint32_t seat;
    bool abandoned;
    bool near;
    double fullness;
};

static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (a->abandoned != b->abandoned)
        return a->abandoned;
    if (a->fullness != b->fullness)
        return a->fullness < b->fullness;
    return a->near != b->near ? a->near : a->seat < b->seat;
}

/* A seat that has a pid is a dead writer's, if it can be locked at all. */
static struct candidate size_up(const rr_table *table, uint32_t seat, int here)
{
    const struct rri_settings *settings = rri_settings_of(table);
    uint64_t held = rri_count_rings(table, rri_seat_rings(table, seat), settings->streams).held;
    return (struct candidate){
        .seat = seat,
        .abandoned = RRI_PEEK(&table->seats[seat].owner.pid) != 0,
        .near = rr_writer_node(table, seat) == here,
        .fullness = held ? (double)held / (double)rri_seat_capacity(&table->config, seat) : 0,
    };
}

static bool is_reserved(const rr_writer *writer, uint32_t seat)
{
    uint64_t source = rri_source_of(writer->table, seat);
    return source && source != writer->claim.source && !writer->claim.takes_any;
}

/* Each of these gives 1 if the writer now holds the lock of a seat, else 0 or an error. */

static int lock_seat(rr_writer *writer, uint32_t seat)
{
    writer->index = seat;
    int locked = is_reserved(writer, seat) ? 0 : rri_lock_try(writer->lock.fd, RRI_SEAT_BYTE(seat));
    /* Only the seat's holder changes its source, so only this second look is sure. */
    if (locked > 0 && is_reserved(writer, seat)) {
        rri_lock_drop(writer->lock.fd, RRI_SEAT_BYTE(seat));
        return 0;
    }
    return locked;
}

static int lock_best_seat(rr_writer *writer)
{
    const rr_table *table = writer->table;
    uint32_t seats = rri_settings_of(table)->writers;
    struct candidate *candidates = malloc(seats * sizeof *candidates);
    if (!candidates)
        return rri_fail_memory();
    int here = rri_callers_node(table);
    struct rri_roll_call roll_call = {.fd = table->shared.fd};
    uint32_t count = 0;
    for (uint32_t seat = 0; seat < seats; seat++) {
        if (!rri_seems_held(&roll_call, &table->seats[seat].owner, RRI_SEAT_BYTE(seat)))
            candidates[count++] = size_up(table, seat, here);
    }
    /* The first try nearly always succeeds, so sorting them would be wasted. */
    int locked = 0;
    while (count > 0 && locked == 0) {
        struct candidate *best = candidates;
        for (struct candidate *other = best + 1; other < candidates + count; other++)
            best = is_better(other, best) ? other : best;
        locked = lock_seat(writer, best->seat);
        *best = candidates[--count];
    }
    free(candidates);
    for (uint32_t seat = 0; seat < seats && locked == 0; seat++)
        locked = lock_seat(writer, seat);
    return locked;
}

/* One try to take a seat. */
struct attempt {
    rr_writer *writer;
    int32_t index;
};

static int try_seat(void *argument)
{
    const struct attempt *attempt = argument;
    return attempt->index == RR_ANY_SEAT ? lock_best_seat(attempt->writer)
                                         : lock_seat(attempt->writer, (uint32_t)attempt->index);
}

static void explain_seats(const struct rri_wait *wait, char *text, size_t size)
{
    const struct attempt *attempt = wait->context;
    const rr_table *table = attempt->writer->table;
    bool held_by_caller;
    if (attempt->index == RR_ANY_SEAT) {
        rri_append(text, size, "a seat in table \"%s\", which was created with `writers` = %u; ",
                   table->name, rri_settings_of(table)->writers);
        held_by_caller = rri_append_writers(text, size, table);
    } else {
        struct rri_owner_status owner = rri_seat_owner(table, (uint32_t)attempt->index);
        rri_append(text, size, "seat %d of table \"%s\", which is held by ", attempt->index,
                   table->name);
        rri_append_owner(text, size, &owner);
        held_by_caller = owner.is_caller;
    }
    uint32_t reserved = 0;
    for (uint32_t seat = 0; seat < rri_settings_of(table)->writers; seat++)
        reserved += (attempt->index == RR_ANY_SEAT || (uint32_t)attempt->index == seat) &&
                    is_reserved(attempt->writer, seat);
    if (reserved)
        rri_append(text, size,
                   "; %u kept for rows from another host, until that source is dropped or replaced",
                   reserved);
    else if (held_by_caller)
        rri_append(text, size,
                   "; this process has a writer open already: close it first, or go on using it");
}

int rri_lock_seat(rr_writer *writer, const rr_writer_opts *opts)
{
    struct attempt attempt = {writer, opts->index};
    struct rri_wait wait = {.shared = &writer->table->shared,
                            .timeout_ns = opts->timeout_ns,
                            .explain = explain_seats,
                            .context = &attempt};
    RRI_TRY(rri_lock_open(&writer->lock, writer->table->shared.fd));
    RRI_TRY(rri_await_lock(&wait, try_seat, &attempt));
    if (writer->duties & RRI_KEEP_DIGEST) {
        /* A shared lock keeps other writers out just as well, since they ask for an exclusive one.
         */
        RRI_TRY(rri_lock_try_shared(writer->lock.fd, RRI_SEAT_BYTE(writer->index)));
        rri_digest_renew(writer->table, writer->lock.fd);
    }
    return RR_OK;
}
