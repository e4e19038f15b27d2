/* A table's file is damaged while handles are open on it, and between one opening and the next.
 * Calls may then fail or give nonsense, but none may crash or hang. */
#include "session.h"

#include "support/scratch.h"
#include "table/table.h"

#include <fcntl.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define NAME "damaged"

/* In the file's header. */
enum {
    BYTES_AT = 20,
    CHECKSUM_AT = 24,
    SUMMED_FROM = 32
};

struct victim {
    struct session session;
    struct rri_layout layout;
    const char *file; /* if it is on a disk */
    int fd;
};

static rr_table *create(struct input *input)
{
    rr_field fields[] = {{.name = "obs", .dtype = RR_UINT8, .ndim = 2, .shape = {3, 20}},
                         {.name = "reward", .dtype = RR_FLOAT32},
                         {.name = "note", .dtype = RR_UINT32, .ndim = 1, .shape = {RR_VARIABLE}}};
    rr_create_opts opts = *CREATE(.name = NAME, .readers = 6, .consumers = NAMES("one", "two"));
    opts.episodes = take_bool(input);
    opts.prioritized = take_bool(input);
    opts.writers = 1 + take_bool(input);
    opts.streams = 1 + take_bool(input);
    opts.leases = (uint32_t)take_below(input, 3);
    opts.consumer_count = (uint32_t)take_below(input, 8) / 3;
    opts.chunk_rows = 1U << take_below(input, 4);
    opts.stall_timeout_ns = (int64_t[]){0, RR_SECOND / 10, RR_FOREVER}[take_below(input, 3)];
    if (take_rarely(input)) {
        opts.samples_per_insert = 1;
        opts.error_buffer = 20;
    }
    fields[0].stacked = opts.episodes && take_bool(input) ? 3 : 0;
    fields[0].compress = take_below(input, 4) == 1;
    uint64_t note = take_below(input, 256);
    opts.remote = note / 32 == 3;
    fields[1].is_mutable = note / 32 >= 5;
    fields[0].is_mutable = note / 32 >= 6 && !opts.episodes && !fields[0].compress;
    if (note / 16 == 11) {
        opts.name = NULL;
        opts.file = text("%s/" NAME, scratch_dir());
        opts.stall_timeout_ns = 0;
    }
    note %= 8;
    size_t field_count = COUNT(fields) - (note % 4 != 1);
    fields[2].text = note == 5;
    fields[2].dtype = fields[2].text ? RR_UINT8 : RR_UINT32;
    if (fields[0].compress || field_count == COUNT(fields)) {
        opts.block_bytes = 512;
        opts.memory = 10 * opts.block_bytes * opts.writers * opts.streams;
    }
    rr_table *table;
    uint64_t ring_rows = 7 + take_below(input, 20);
    OK(rr_create(fields, field_count, ring_rows * opts.writers * opts.streams, &opts, &table));
    return table;
}

/* Sets a word of some section, or moves it a little, or fills a run of bytes with it. */
static void damage(struct victim *victim)
{
    struct input *input = victim->session.input;
    struct rri_extent section = victim->layout.sections[take_below(input, RRI_SECTIONS)];
    size_t width = (size_t)1 << take_below(input, 4);
    if (section.bytes < width)
        return;
    uint64_t words = section.bytes / width;
    uint64_t first = take_below(input, take_bool(input) ? words : rri_min(words, 64));
    uint64_t count = take_rarely(input) ? take_below(input, 256) : 1;
    bool moves = take_bool(input);
    uint64_t given = take_edgy(input);
    for (uint64_t i = first; i < rri_min(first + count, words); i++) {
        off_t at = (off_t)(section.offset + i * width);
        uint64_t value = 0;
        if (moves)
            CHECK(pread(victim->fd, &value, width, at) >= 0);
        value += given;
        EQ(pwrite(victim->fd, &value, width, at), width);
    }
    victim->session.damaged = true;
}

/* So that damage to the header gets past the checksum, to the checks behind it. */
static void mend_checksum(const struct victim *victim)
{
    char header[4096] = {0};
    uint32_t bytes;
    CHECK(pread(victim->fd, header, sizeof header, 0) >= 0);
    memcpy(&bytes, header + BYTES_AT, sizeof bytes);
    if (bytes < SUMMED_FROM || bytes > sizeof header)
        return;
    uint64_t checksum = XXH64(header + SUMMED_FROM, bytes - SUMMED_FROM, 0);
    EQ(pwrite(victim->fd, &checksum, sizeof checksum, CHECKSUM_AT), sizeof checksum);
}

static void reopen(struct victim *victim)
{
    struct session *session = &victim->session;
    session_close(session);
    if (!take_rarely(session->input))
        mend_checksum(victim);
    if (take_rarely(session->input)) {
        EQ(ftruncate(victim->fd, (off_t)take_below(session->input, 2 * victim->layout.bytes)), 0);
        session->damaged = true;
    }
    const rr_open_opts *opts = OPEN(.monitor = take_rarely(session->input), .file = victim->file,
                                    .recover = victim->file && take_bool(session->input));
    session_check(session, rr_open(victim->file ? NULL : NAME, opts, &session->table));
}

void fuzz(struct input *input)
{
    struct victim victim = {.session = {.input = input, .table = create(input)}};
    victim.layout = victim.session.table->config.layout;
    const char *path = text("%s", scratch_only_file());
    victim.file = rr_table_opts(victim.session.table)->file ? path : NULL;
    victim.fd = open(path, O_RDWR | O_CLOEXEC);
    CHECK(victim.fd >= 0);
    while (input->size && victim.session.table) {
        uint64_t choice = take_below(input, 32);
        if (choice == 31)
            reopen(&victim);
        else if (choice >= 24)
            damage(&victim);
        else if (choice >= 20 && rr_table_opts(victim.session.table)->remote)
            session_carry(&victim.session);
        else
            session_call(&victim.session);
    }
    session_close(&victim.session);
    close(victim.fd);
    /* The library would not remove a file whose magic is gone. */
    OK(victim.file ? unlink(path) : rr_remove(NAME));
}
