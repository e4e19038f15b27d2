#include "rows.h"

#include "chance.h"

#include <inttypes.h>
#include <string.h>

const rr_field row_fields[ROW_FIELDS] = {
    {.name = "serial", .dtype = RR_UINT64},
    {.name = "echo", .dtype = RR_UINT64, .ndim = 1, .shape = {ECHO_WORDS}},
};

rr_table *row_table(uint64_t capacity, const rr_create_opts *opts)
{
    return new_table(row_fields, ROW_FIELDS, capacity, opts);
}

void fill_echo(uint64_t *echo, uint64_t serial)
{
    uint64_t base = scramble(serial);
    for (size_t word = 0; word < ECHO_WORDS; word++)
        echo[word] = base + word;
}

rr_buf *make_rows(uint64_t first, size_t count)
{
    uint64_t *serials = new_zeroed(count, sizeof *serials);
    uint64_t *echoes = new_zeroed(count * ECHO_WORDS, sizeof *echoes);
    for (size_t i = 0; i < count; i++) {
        serials[i] = first + i;
        fill_echo(&echoes[i * ECHO_WORDS], first + i);
    }
    rr_buf *values = new_zeroed(ROW_FIELDS, sizeof *values);
    values[0] = (rr_buf){serials, count * sizeof *serials};
    values[1] = (rr_buf){echoes, count * ECHO_WORDS * sizeof *echoes};
    return values;
}

int try_add(rr_writer *writer, uint64_t serial, const rr_write_opts *opts)
{
    uint64_t echo[ECHO_WORDS];
    fill_echo(echo, serial);
    return rr_add(writer, BUFS(BUF(serial), BUF(echo)), ROW_FIELDS, opts);
}

int try_extend(rr_writer *writer, uint64_t first, size_t count, const rr_write_opts *opts)
{
    uint64_t mark = keep_mark();
    int status = rr_extend(writer, make_rows(first, count), ROW_FIELDS, count, opts);
    release_since(mark);
    return status;
}

int64_t add_rows(rr_writer *writer, uint64_t first, uint64_t count)
{
    int64_t id = -1;
    for (uint64_t i = 0; i < count; i++)
        OK(try_add(writer, first + i, WRITE(.ids = &id)));
    return id;
}

int64_t add_with_priority(rr_writer *writer, uint64_t serial, double priority)
{
    int64_t id = -1;
    OK(try_add(writer, serial, WRITE(.ids = &id, .priorities = &priority, .priority_count = 1)));
    return id;
}

uint64_t serial_at(const batch *rows, size_t index)
{
    return ((const uint64_t *)rows->out[0].data)[index];
}

static void check_row(uint64_t serial, const void *echo)
{
    uint64_t want[ECHO_WORDS];
    fill_echo(want, serial);
    CHECKF(memcmp(echo, want, sizeof want) == 0, "row %#" PRIx64 " is torn", serial);
}

void check_whole(const batch *rows)
{
    size_t length = rr_field_bytes(&rows->outputs[0]) / sizeof(uint64_t);
    const uint64_t *echoes = rows->out[1].data;
    for (size_t i = 0; i < rows->count * length; i++) {
        check_row(serial_at(rows, i), &echoes[i * ECHO_WORDS]);
        if (i % length != 0)
            EQ(serial_at(rows, i), serial_at(rows, i - 1) + 1);
    }
}

void check_serials(const batch *rows, uint64_t first, size_t count)
{
    EQ(rows->count, count);
    check_whole(rows);
    for (size_t i = 0; i < count; i++)
        EQ(serial_at(rows, i), first + i);
}

void check_table_holds(rr_table *table, uint64_t first, size_t count)
{
    uint64_t mark = keep_mark();
    size_t held = 0;
    const int64_t *ids = held_ids(table, &held);
    EQ(held, count);
    EQ(rr_size(table), count);
    if (count > 0)
        check_serials(get(new_sampler(table, SAMPLER(.paced = false)), ids, count), first, count);
    release_since(mark);
}

uint64_t check_leased(const rr_lease *lease)
{
    size_t serial_stride = 0;
    size_t echo_stride = 0;
    const char *serials = rr_lease_data(lease, 0, &serial_stride);
    const char *echoes = rr_lease_data(lease, 1, &echo_stride);
    CHECK(serials && echoes && rr_lease_count(lease) > 0);
    uint64_t first = *(const uint64_t *)serials;
    for (size_t i = 0; i < rr_lease_count(lease); i++) {
        EQ(*(const uint64_t *)(serials + i * serial_stride), first + i);
        check_row(first + i, echoes + i * echo_stride);
    }
    return first;
}
