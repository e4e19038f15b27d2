/* Writing plain rows. */
#include "support/harness.h"

TEST(write, size_and_draws_are_exact_around_the_fill_boundary)
{
    const uint64_t capacities[] = {1, 7, 8, 4096};
    for (size_t i = 0; i < COUNT(capacities); i++) {
        uint64_t capacity = capacities[i];
        rr_table *table = row_table(capacity, NULL);
        rr_writer *writer = new_writer(table, NULL);
        rr_sampler *sampler = new_sampler(table, NULL);
        add_rows(writer, 0, capacity - 1);
        for (uint64_t added = capacity - 1; added <= capacity + 1; added++) {
            check_context("%d rows into %d", (int)added, (int)capacity);
            uint64_t held = added < capacity ? added : capacity;
            check_serials(every_view(table, sampler), added - held, held);
            add_rows(writer, added, 1);
        }
    }
}

TEST(write, a_ring_holds_its_newest_rows_whatever_the_chunks)
{
    for (uint32_t chunk_rows = 1; chunk_rows <= 16; chunk_rows *= 2) {
        for (uint64_t capacity = 1; capacity <= 19; capacity += 3) {
            check_context("chunks of %u, capacity %d", chunk_rows, (int)capacity);
            rr_table *table = row_table(capacity, CREATE(.chunk_rows = chunk_rows));
            uint64_t added = 0;
            for (size_t rows = 0; rows < 45; added += rows, rows += 1 + rows / 4) {
                rr_writer *writer = new_writer(table, NULL);
                OK(try_extend(writer, added, rows, NULL));
                release(writer);
                uint64_t held = added + rows < capacity ? added + rows : capacity;
                check_table_holds(table, added + rows - held, held);
            }
            release(table);
        }
    }
}

TEST(write, every_dtype_comes_back_bit_for_bit)
{
    const uint64_t bits[] = {1,
                             0x80,
                             0x8001,
                             0x80000001,
                             (UINT64_C(1) << 53) + 1,
                             255,
                             0xffff,
                             0xffffffff,
                             UINT64_MAX,
                             0x3800,
                             0x7fc1,
                             0x7fa00001,
                             UINT64_C(0x8000000000000000)};
    rr_field fields[COUNT(bits)];
    rr_buf values[COUNT(bits)];
    for (size_t i = 0; i < COUNT(bits); i++) {
        rr_dtype dtype = (rr_dtype)(RR_BOOL + i);
        fields[i] = (rr_field){.name = rr_dtype_name(dtype), .dtype = dtype};
        values[i] = (rr_buf){(void *)&bits[i], rr_dtype_size(dtype)};
    }
    rr_table *table = new_table(fields, COUNT(fields), 4, NULL);
    OK(rr_add(new_writer(table, NULL), values, COUNT(values), NULL));
    batch *drawn = sample(new_sampler(table, NULL), 1);
    for (size_t i = 0; i < COUNT(bits); i++)
        CHECKF(memcmp(drawn->out[i].data, &bits[i], values[i].size) == 0, "%s", fields[i].name);
}

TEST(write, a_wrong_size_names_the_field_and_writes_nothing)
{
    const rr_field field = {"speed", RR_FLOAT32, .ndim = 1, .shape = {3}};
    rr_table *table = new_table(&field, 1, 8, NULL);
    rr_writer *writer = new_writer(table, NULL);
    float nine[9] = {0};
    FAILS(rr_add(writer, BUFS(BUF(nine)), 1, NULL), RR_INVALID, "speed", "12", "36");
    FAILS(rr_add(writer, BUFS(BUF(nine[0])), 1, NULL), RR_INVALID, "speed", "12", "4");
    FAILS(rr_add(writer, BUFS({NULL, 12}), 1, NULL), RR_INVALID, "speed");
    FAILS(rr_add(writer, BUFS({nine, 12}, {nine, 12}), 2, NULL), RR_INVALID, "1", "2");
    FAILS(rr_add(writer, NULL, 1, NULL), RR_INVALID, NULL);
    FAILS(rr_add(writer, BUFS({nine, 12}), 1, WRITE(.stream = 1)), RR_INVALID, "stream");
    FAILS(rr_add(writer, BUFS({nine, 12}), 1, WRITE(.timeout_ns = -1)), RR_INVALID, "timeout");
    FAILS(rr_extend(writer, BUFS(BUF(nine)), 1, 2, NULL), RR_INVALID, "speed", "24", "36");
    /* So many rows that their bytes wrap round to 36. */
    FAILS(rr_extend(writer, BUFS(BUF(nine)), 1, (SIZE_MAX >> 2) + 4, NULL), RR_INVALID, NULL);
    OK(rr_extend(writer, BUFS({NULL, 0}), 1, 0, NULL));
    EQ(rr_size(table), 0);
    OK(rr_extend(writer, BUFS(BUF(nine)), 1, 3, NULL));
    EQ(rr_size(table), 3);
}

static void check_finite(rr_dtype dtype, uint64_t infinity, uint64_t sign)
{
    check_context("%s", rr_dtype_name(dtype));
    const rr_field field = {"loss", dtype, .ndim = 1, .shape = {37}, .finite = true};
    rr_table *table = new_table(&field, 1, 8, NULL);
    rr_writer *writer = new_writer(table, NULL);
    size_t size = rr_dtype_size(dtype);
    rr_buf rows = {new_zeroed(74, size), 74 * size};
    const uint64_t bad[] = {infinity, infinity | sign, infinity + 1};
    for (size_t at = 0; at < 74; at++) {
        memcpy((char *)rows.data + at * size, &bad[at % 3], size);
        FAILS(rr_extend(writer, &rows, 1, 2, NULL), RR_INVALID, "loss");
        if (at < 37)
            FAILS(rr_add(writer, BUFS({rows.data, 37 * size}), 1, NULL), RR_INVALID, "loss");
        memcpy((char *)rows.data + at * size, &(uint64_t){bad[at % 2] - 1}, size);
    }
    rr_buf place;
    OK(rr_reserve(writer, &place, 1, NULL));
    memset(place.data, 0xff, place.size);
    FAILS(rr_commit(writer, NULL), RR_INVALID, "loss");
    EQ(rr_size(table), 0);
    OK(rr_extend(writer, &rows, 1, 2, NULL));
}

TEST(write, finite_fields_refuse_nan_and_infinity_anywhere)
{
    check_finite(RR_FLOAT16, 0x7c00, 0x8000);
    check_finite(RR_BFLOAT16, 0x7f80, 0x8000);
    check_finite(RR_FLOAT32, 0x7f800000, 0x80000000);
    check_finite(RR_FLOAT64, UINT64_C(0x7ff) << 52, UINT64_C(1) << 63);
}

TEST(write, extend_gives_an_id_for_every_row_even_past_the_capacity)
{
    rr_table *table = row_table(10, NULL);
    int64_t ids[100];
    size_t written = 0;
    OK(try_extend(new_writer(table, NULL), 0, 100, WRITE(.ids = ids, .written = &written)));
    EQ(written, 100);
    for (size_t i = 1; i < 100; i++)
        CHECK(ids[i] > ids[i - 1] && ids[0] >= 0);
    rr_sampler *sampler = new_sampler(table, NULL);
    check_serials(get(sampler, &ids[90], 10), 90, 10);
    FAILS(try_get(sampler, &ids[89], sampler_batch(sampler, 2)), RR_EVICTED, NULL);
}

TEST(write, vector_extend_deals_rows_to_the_streams_named)
{
    rr_table *table = row_table(48, CREATE(.writers = 2, .streams = 3));
    rr_writer *writer = new_writer(table, WRITER(.index = 1));
    int64_t ids[8];
    int32_t writers[8];
    int32_t streams[8];
    rr_buf *rows = make_rows(0, 8);
#define ON(...) WRITE(.streams = (uint32_t[]){__VA_ARGS__}, .stream_count = 2, .ids = ids)
    FAILS(rr_vector_extend(writer, rows, ROW_FIELDS, 4, ON(1, 1)), RR_INVALID, "stream");
    FAILS(rr_vector_extend(writer, rows, ROW_FIELDS, 4, ON(0, 3)), RR_INVALID, "stream", "3");
    FAILS(rr_vector_extend(writer, rows, ROW_FIELDS, 4, NULL), RR_INVALID, "serial");
    EQ(rr_size(table), 0);
    OK(rr_vector_extend(writer, rows, ROW_FIELDS, 4, ON(2, 0)));
    check_serials(get(new_sampler(table, NULL), ids, 8), 0, 8);
    OK(rr_id_origins(table, ids, 8, writers, streams));
    for (size_t i = 0; i < 8; i++)
        CHECK(writers[i] == 1 && streams[i] == (i < 4 ? 2 : 0));
    FAILS(rr_id_origins(table, &(int64_t){-2}, 1, writers, NULL), RR_INVALID, "-2");
    OK(rr_id_origins(table, &(int64_t){-1}, 1, writers, streams));
    CHECK(writers[0] == -1 && streams[0] == -1);
}

TEST(write, each_writer_may_have_its_own_capacity)
{
    rr_table *table = row_table(0, CREATE(.writers = 2, .capacities = (uint64_t[]){3, 20}));
    EQ(rr_table_capacity(table), 23);
    add_rows(new_writer(table, WRITER(.index = 0)), 0, 100);
    rr_writer *second = new_writer(table, WRITER(.index = 1));
    add_rows(second, 0, 100);
    add_rows(second, 100, 20);
    check_serials(every_view(table, new_sampler(table, NULL)), 97, 23);
}

static void reserve_and_fill(rr_writer *writer, uint64_t serial)
{
    rr_buf place[ROW_FIELDS];
    OK(rr_reserve(writer, place, ROW_FIELDS, NULL));
    EQ(place[1].size, ECHO_WORDS * sizeof serial);
    *(uint64_t *)place[0].data = serial;
    fill_echo(place[1].data, serial);
}

TEST(write, a_reserved_row_shows_only_once_committed)
{
    rr_table *table = row_table(4, CREATE(.chunk_rows = 2));
    rr_writer *writer = new_writer(table, NULL);
    FAILS(rr_commit(writer, NULL), RR_INVALID, "reserve");
    add_rows(writer, 0, 4);
    for (uint64_t serial = 4; serial < 30; serial++) {
        reserve_and_fill(writer, serial);
        check_table_holds(table, serial - 4, 4);
        int64_t id = -1;
        OK(rr_commit(writer, WRITE(.ids = &id)));
        EQ(id, held_ids(table, &(size_t){0})[3]);
        FAILS(rr_commit(writer, NULL), RR_INVALID, "reserve");
    }
}

TEST(write, another_write_or_a_close_abandons_a_reservation)
{
    rr_table *table = row_table(8, NULL);
    rr_writer *writer = new_writer(table, NULL);
    reserve_and_fill(writer, 77);
    add_rows(writer, 0, 1);
    FAILS(rr_commit(writer, NULL), RR_INVALID, "reserve");
    reserve_and_fill(writer, 78);
    release(writer);
    FAILS(rr_commit(new_writer(table, NULL), NULL), RR_INVALID, "reserve");
    check_table_holds(table, 0, 1);
}

TEST(write, a_new_writer_takes_the_emptiest_free_seat)
{
    rr_table *table = row_table(30, CREATE(.writers = 3));
    const uint64_t rows[] = {5, 1, 3};
    for (int32_t seat = 0; seat < 3; seat++) {
        rr_writer *writer = new_writer(table, WRITER(.index = seat));
        add_rows(writer, 0, rows[seat]);
        release(writer);
    }
    EQ(rr_writer_index(new_writer(table, NULL)), 1);
    EQ(rr_writer_index(new_writer(table, NULL)), 2);
    EQ(rr_writer_index(new_writer(table, NULL)), 0);
    rr_writer *extra = NULL;
    FAILS(rr_writer_open(table, WRITER(.timeout_ns = 0), &extra), RR_BUSY, "seat");
    FAILS(rr_writer_open(table, WRITER(.timeout_ns = MILLISECOND, .index = 2), &extra), RR_BUSY,
          text("%d", getpid()));
    FAILS(rr_writer_open(table, WRITER(.index = 3), &extra), RR_INVALID, "3");
    FAILS(rr_writer_open(table, WRITER(.index = -2), &extra), RR_INVALID, "-2");
    FAILS(rr_writer_open(table, WRITER(.autoreset = 9), &extra), RR_INVALID, "autoreset");
}
