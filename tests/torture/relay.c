/* The actors at the two ends of a route's channel. */
#include "route.h"

#include "parcel/envelope.h"
#include "support/options.h"
#include "support/timing.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#define LARGEST_MESSAGE (1 << 17)

struct relay {
    rr_packer *packer;
    rr_unpacker *unpacker;
    int end;
    rr_buf received; /* of an unpacker: until it has taken the whole */
    rr_buf delayed;
    char room[2][LARGEST_MESSAGE];
};

static struct relay *relay_open(struct actor *actor, int end)
{
    struct relay *relay = actor->relay = calloc(1, sizeof *relay);
    CHECK(relay);
    relay->end = end;
    relay->received.data = relay->room[0];
    relay->delayed.data = relay->room[1];
    return relay;
}

void relay_close(struct actor *actor)
{
    if (!actor->relay)
        return;
    rr_packer_close(actor->relay->packer);
    rr_unpacker_close(actor->relay->unpacker);
    free(actor->relay);
    actor->relay = NULL;
}

/* A channel that is full loses the message. */
static void put(const struct relay *relay, rr_buf message)
{
    CHECK(send(relay->end, message.data, message.size, 0) >= 0 || errno == EAGAIN);
}

static void send_badly(struct actor *actor, rr_buf message)
{
    struct relay *relay = actor->relay;
    CHECK(message.size <= LARGEST_MESSAGE);
    enum {
        LOSES,
        REPEATS,
        DAMAGES,
        DELAYS,
        SENDS_THE_DELAYED,
        FATES = 48
    };
    uint64_t fate = actor_pick(actor, FATES);
    if (fate == DAMAGES || fate == DELAYS)
        relay->delayed = (rr_buf){memcpy(relay->room[1], message.data, message.size), message.size};
    if (fate == DAMAGES)
        relay->room[1][actor_pick(actor, message.size)] ^= 0x10;
    if ((fate == DAMAGES || fate == SENDS_THE_DELAYED) && relay->delayed.size)
        put(relay, relay->delayed);
    if (fate == REPEATS)
        put(relay, message);
    if (fate != LOSES && fate != DAMAGES && fate != DELAYS)
        put(relay, message);
}

static bool receive(struct relay *relay, int milliseconds)
{
    (void)poll(&(struct pollfd){.fd = relay->end, .events = POLLIN}, 1, milliseconds);
    ssize_t size = recv(relay->end, relay->received.data, LARGEST_MESSAGE, 0);
    CHECK(size > 0 || errno == EAGAIN);
    relay->received.size = size > 0 ? (size_t)size : 0;
    return size > 0;
}

/* Only what the channel has damaged may be refused, or what is left there of a replaced source. */
static void check_refusal(const struct actor *actor, int status)
{
    char why[400];
    snprintf(why, sizeof why, "%s", rr_last_error());
    const char *magic = actor->role == PACKS ? RRI_RECEIPT_MAGIC : RRI_PARCEL_MAGIC;
    struct rri_envelope envelope;
    bool is_damaged = rri_unseal(actor->relay->received, magic, &envelope, sizeof envelope) < 0;
    bool is_foreign = actor->route->seat > 0 && (strstr(why, "another") || strstr(why, "replaced"));
    CHECKF(status == RR_CORRUPT ? is_damaged : status == RR_INVALID && is_foreign, "refused: %s",
           why);
}

void packer_open(struct actor *actor)
{
    struct relay *relay = relay_open(actor, actor->route->near_end);
    const rr_packer_opts *opts =
        PACKER(.consumer = actor->checked.config.consumer ? CHECKED_CONSUMER : NULL,
               .timeout_ns = PATIENCE, .writer = actor->route->seat,
               .max_bytes = UINT64_C(64) << actor_pick(actor, 11));
    OK(rr_packer_open(actor->checked.table, opts, &relay->packer));
}

uint64_t packer_turn(struct actor *actor)
{
    struct relay *relay = actor->relay;
    for (uint64_t parcels = 1 + actor_pick(actor, 4); parcels > 0; parcels--) {
        rr_buf parcel;
        int status = rr_pack(relay->packer, actor_pick(actor, 4) ? 0 : READ_TIMEOUT, &parcel);
        CHECKF(status == RR_OK || status == RR_BUSY, "a pack failed: %s", rr_last_error());
        if (status == RR_OK)
            send_badly(actor, parcel);
    }
    uint64_t receipts = 0;
    while (receive(relay, receipts ? 0 : 5)) {
        int status = rr_acknowledge(relay->packer, relay->received);
        if (status != RR_OK)
            check_refusal(actor, status);
        receipts++;
    }
    return receipts;
}

void unpacker_open(struct actor *actor)
{
    relay_open(actor, actor->route->far_end);
}

static int unpack_received(struct actor *actor)
{
    struct relay *relay = actor->relay;
    rr_buf receipt;
    if (!relay->unpacker) {
        const rr_unpacker_opts *opts =
            UNPACKER(.timeout_ns = PATIENCE, .index = 0, .replace = true);
        RRI_TRY(rr_unpacker_open(actor->route->far.table, relay->received, opts, &relay->unpacker));
        OK(rr_receipt(relay->unpacker, &receipt));
        send_badly(actor, receipt);
    }
    RRI_TRY(rr_unpack(relay->unpacker, relay->received, READ_TIMEOUT, &receipt));
    send_badly(actor, receipt);
    return RR_OK;
}

uint64_t unpacker_turn(struct actor *actor)
{
    struct relay *relay = actor->relay;
    if (!relay->received.size && !receive(relay, 5))
        return 0;
    int status = unpack_received(actor);
    if (status == RR_TIMEOUT)
        return 0;
    relay->received.size = 0;
    if (status != RR_OK)
        check_refusal(actor, status);
    /* The next parcel may be the first of the new source. */
    if (status == RR_INVALID) {
        rr_unpacker_close(relay->unpacker);
        relay->unpacker = NULL;
    }
    return status == RR_OK;
}
