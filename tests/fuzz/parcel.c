/* Rows go from one table to another, and their parcels and receipts are changed on the way, mostly
 * with the checksum mended. A refusal must change nothing, and whatever is taken must leave both
 * tables sound. What was not changed must never pass for damaged. */
#include "session.h"

#include "base/error.h"
#include "parcel/envelope.h"
#include "table/remote.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    ON_THEIR_WAY = 2,
    LARGEST_MESSAGE = 1 << 14
};

struct message {
    size_t size;
    uint8_t bytes[LARGEST_MESSAGE];
};

struct channel {
    struct session near, far;
    rr_packer *packer;
    rr_unpacker *unpacker;
    struct message parcels[ON_THEIR_WAY], receipts[ON_THEIR_WAY];
    bool is_tampered;
};

/* The two tables have the same fields, and any of the rest may differ. */
static rr_table *create(struct input *input, uint64_t kind)
{
    rr_field fields[] = {
        {"obs", RR_UINT8, 2, {3, 20}, .compress = kind & 4},
        {.name = "reward", .dtype = RR_FLOAT32, .is_mutable = kind >= 192},
        {"note", kind & 16 ? RR_UINT8 : RR_UINT32, 1, {RR_VARIABLE}, .text = kind & 16}};
    uint64_t own = take_below(input, 256);
    rr_create_opts opts =
        *CREATE(.remote = true, .readers = 8, .episodes = kind & 1, .streams = kind & 32 ? 2 : 1,
                .prioritized = own & 1, .consumers = NAMES("one"), .consumer_count = own >> 1 & 1,
                .chunk_rows = 1U << (own >> 2 & 3));
    fields[0].stacked = opts.episodes && kind & 2 ? 3 : 0;
    fields[1].finite = own & 16;
    if (kind & (4 | 8)) {
        opts.block_bytes = own & 32 ? 1024 : 512;
        opts.memory = 9 * opts.block_bytes * opts.streams;
    }
    rr_table *table;
    OK(rr_create(fields, kind & 8 ? 3 : 2, (7 + 6 * (own >> 6)) * opts.streams, &opts, &table));
    return table;
}

static void post(struct message *message, rr_buf bytes)
{
    CHECK(bytes.size <= LARGEST_MESSAGE);
    message->size = bytes.size;
    memcpy(message->bytes, bytes.data, bytes.size);
}

/* A copy of just that size, so that a sanitizer sees any read past its end. */
static rr_buf deliver(const struct message *message)
{
    void *copy = new_zeroed(rri_max(message->size, 1), 1);
    return (rr_buf){memcpy(copy, message->bytes, message->size), message->size};
}

/* Sets a word or moves it a little, or puts any bytes in place of the end. */
static void tamper(struct input *input, struct message *message, const char *magic)
{
    /* Most changes to a parcel's header end in the same few refusals. */
    size_t start = take_below(input, 4) == 3 ? 0 : sizeof(struct rri_parcel_header);
    start = start < message->size ? start : 0;
    size_t at = start + take_below(input, message->size - start + 1);
    if (take_below(input, 4) == 3) {
        message->size = rri_min(at + take_below(input, 256), LARGEST_MESSAGE);
        take_bytes(input, message->bytes + at, message->size - at);
    } else {
        size_t width = rri_min((size_t)1 << take_below(input, 4), message->size - at);
        uint64_t value = 0;
        if (take_bool(input))
            memcpy(&value, message->bytes + at, width);
        value += take_edgy(input);
        memcpy(message->bytes + at, &value, width);
    }
    if (!take_rarely(input) && message->size >= sizeof(struct rri_envelope))
        rri_seal((rr_buf){message->bytes, message->size}, magic);
}

/* Of every byte that a call could change, but for the count of refusals. */
static uint64_t hash_of_table(const rr_table *table)
{
    const char *words = table->words.at;
    const char *count = (const char *)&table->sources->refused;
    const char *rest = count + sizeof table->sources->refused;
    return XXH3_64bits(words, (size_t)(count - words)) ^
           XXH3_64bits(rest, table->words.bytes - (size_t)(rest - words)) ^
           XXH3_64bits(table->rows.at, table->rows.bytes);
}

/* True if the call succeeded. */
static bool check_delivery(struct channel *channel, struct session *end, uint64_t hash_before,
                           int status)
{
    end->damaged = channel->is_tampered;
    bool succeeded = session_check(end, status);
    end->damaged = false;
    if (status == RR_CORRUPT || status == RR_INVALID)
        CHECKF(hash_of_table(end->table) == hash_before, "a refusal changed the table: %s",
               rr_last_error());
    OK(rr_check(end->table, NULL, NULL));
    return succeeded;
}

static void pack_into(struct channel *channel, struct message *message)
{
    struct session *near = &channel->near;
    if (!channel->packer) {
        uint64_t choice = take_below(near->input, 256);
        bool is_named = choice & 1 && rr_table_opts(near->table)->consumer_count;
        const rr_packer_opts *opts =
            PACKER(.consumer = is_named ? "one" : NULL, .newest = choice % 16 == 14, .host = "near",
                   .timeout_ns = 0, .max_bytes = 2000 - 130 * (choice / 16));
        if (!session_check(near, rr_packer_open(near->table, opts, &channel->packer)))
            return;
    }
    rr_buf parcel;
    if (session_check(near, rr_pack(channel->packer, 0, &parcel)))
        post(message, parcel);
}

static void unpack_from(struct channel *channel, const struct message *message,
                        struct message *answer)
{
    struct session *far = &channel->far;
    rr_buf parcel = deliver(message);
    if (!channel->unpacker) {
        const rr_unpacker_opts *opts = UNPACKER(.index = 0, .replace = true, .timeout_ns = 0);
        uint64_t hash = hash_of_table(far->table);
        int status = rr_unpacker_open(far->table, parcel, opts, &channel->unpacker);
        if (!check_delivery(channel, far, hash, status))
            return;
    }
    rr_buf receipt;
    uint64_t hash = hash_of_table(far->table);
    if (check_delivery(channel, far, hash, rr_unpack(channel->unpacker, parcel, 0, &receipt)))
        post(answer, receipt);
}

static void acknowledge(struct channel *channel, const struct message *message)
{
    if (!channel->packer || !message->size)
        return;
    uint64_t hash = hash_of_table(channel->near.table);
    uint64_t unpacked = rr_packer_lag(channel->packer);
    if (!check_delivery(channel, &channel->near, hash,
                        rr_acknowledge(channel->packer, deliver(message))))
        EQ(rr_packer_lag(channel->packer), unpacked);
}

static void change_ends(struct channel *channel, uint64_t choice, struct message *answer)
{
    rr_buf receipt;
    if (choice & 1) {
        rr_packer_close(channel->packer);
        channel->packer = NULL;
    }
    if (choice & 2) {
        rr_unpacker_close(channel->unpacker);
        channel->unpacker = NULL;
    }
    if (choice == 6)
        session_check(&channel->far, rr_drop_source(channel->far.table, 0));
    if (channel->unpacker && session_check(&channel->far, rr_receipt(channel->unpacker, &receipt)))
        post(answer, receipt);
}

static void take_turn(struct channel *channel, struct input *input)
{
    uint64_t choice = take_below(input, 16 * ON_THEIR_WAY);
    struct message *parcel = &channel->parcels[choice / 16];
    struct message *receipt = &channel->receipts[choice / 16];
    choice %= 16;
    if (choice == 3 && channel->near.table->updater) {
        session_change(&channel->near);
    } else if (choice < 4) {
        session_write(&channel->near);
    } else if (choice < 6) {
        session_call(choice == 4 ? &channel->near : &channel->far);
    } else if (choice < 8) {
        pack_into(channel, parcel);
    } else if (choice < 11 && parcel->size) {
        unpack_from(channel, parcel, receipt);
    } else if (choice == 11) {
        acknowledge(channel, receipt);
    } else if (choice == 12) {
        change_ends(channel, take_below(input, 8), receipt);
    } else if (choice == 13) {
        channel->is_tampered = true;
        for (uint64_t calls = 1 + take_below(input, 8); calls > 0; calls--)
            session_write(&channel->near);
        pack_into(channel, parcel);
        tamper(input, parcel, RRI_PARCEL_MAGIC);
        unpack_from(channel, parcel, receipt);
    } else if (choice > 13) {
        channel->is_tampered = true;
        tamper(input, choice == 15 ? receipt : parcel,
               choice == 15 ? RRI_RECEIPT_MAGIC : RRI_PARCEL_MAGIC);
    }
}

void fuzz(struct input *input)
{
    struct channel *channel = new_zeroed(1, sizeof *channel);
    uint64_t kind = take_below(input, 256);
    channel->near = (struct session){.input = input, .table = create(input, kind)};
    channel->far = (struct session){.input = input, .table = create(input, kind)};
    while (input->size) {
        uint64_t mark = keep_mark();
        take_turn(channel, input);
        release_since(mark);
    }
    rr_packer_close(channel->packer);
    rr_unpacker_close(channel->unpacker);
    session_close(&channel->near);
    session_close(&channel->far);
}
