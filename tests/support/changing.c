#include "changing.h"

#include "chance.h"

#include <inttypes.h>
#include <string.h>

#define VERSION_WORDS 3

const rr_field changing_fields[CHANGING_FIELDS] = {
    {.name = "serial", .dtype = RR_UINT64},
    {"version", RR_UINT32, .ndim = 1, .shape = {VERSION_WORDS}, .is_mutable = true},
    {"echo", RR_UINT64, .ndim = 1, .shape = {ECHO_WORDS}, .is_mutable = true},
};

struct row {
    uint64_t serial;
    uint32_t version[VERSION_WORDS];
    uint64_t echo[ECHO_WORDS];
};

static struct row row_of(uint64_t serial, uint32_t version)
{
    struct row row = {serial, {version, (uint32_t)serial, ~version}, {0}};
    fill_echo(row.echo, scramble(serial) + version);
    return row;
}

rr_table *changing_table(uint64_t capacity, const rr_create_opts *opts)
{
    return new_table(changing_fields, CHANGING_FIELDS, capacity, opts);
}

void fill_changing(const rr_buf *row, uint64_t serial, uint32_t version)
{
    struct row made = row_of(serial, version);
    memcpy(row[0].data, &made.serial, sizeof made.serial);
    memcpy(row[1].data, made.version, sizeof made.version);
    memcpy(row[2].data, made.echo, sizeof made.echo);
}

int64_t add_changing(rr_writer *writer, uint64_t first, uint64_t count)
{
    int64_t id = -1;
    for (uint64_t serial = first; serial < first + count; serial++) {
        struct row row = row_of(serial, 0);
        OK(rr_add(writer, BUFS(BUF(serial), BUF(row.version), BUF(row.echo)), CHANGING_FIELDS,
                  WRITE(.ids = &id, .timeout_ns = 0)));
    }
    return id;
}

bool set_version(rr_updater *updater, int64_t id, uint64_t serial, uint32_t version)
{
    struct row row = row_of(serial, version);
    bool updated = false;
    OK(rr_update(updater, &id, 1, BUFS({0}, BUF(row.version), BUF(row.echo)), CHANGING_FIELDS,
                 &updated));
    return updated;
}

void set_all_versions(rr_table *table, rr_updater *updater, uint32_t version)
{
    uint64_t mark = keep_mark();
    batch *rows = held_rows(table);
    const int64_t *ids = held_ids(table, &(size_t){0});
    for (size_t i = 0; i < rows->count; i++)
        CHECK(set_version(updater, ids[i], serial_at(rows, i), version));
    release_since(mark);
}

uint32_t version_at(const batch *rows, size_t index)
{
    const uint32_t *version = (const uint32_t *)rows->out[1].data + index * VERSION_WORDS;
    const uint64_t *echo = (const uint64_t *)rows->out[2].data + index * ECHO_WORDS;
    struct row want = row_of(serial_at(rows, index), *version);
    CHECKF(memcmp(version, want.version, sizeof want.version) == 0 &&
               memcmp(echo, want.echo, sizeof want.echo) == 0,
           "row %" PRIu64 " is torn, or has another's values", want.serial);
    return *version;
}

batch *held_rows(rr_table *table)
{
    size_t count = 0;
    const int64_t *ids = held_ids(table, &count);
    return get(new_sampler(table, SAMPLER(.paced = false)), ids, count);
}

void check_versions(rr_table *table, size_t count, uint32_t version)
{
    uint64_t mark = keep_mark();
    OK(rr_check(table, NULL, NULL));
    batch *rows = held_rows(table);
    EQ(rows->count, count);
    for (size_t i = 0; i < count; i++)
        EQ(version_at(rows, i), version);
    release_since(mark);
}
