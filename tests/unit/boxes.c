/* Mutable fields and their updater. tests/process/check.c damages their boxes. */
#include "support/changing.h"
#include "support/harness.h"
#include "support/parcels.h"
#include "support/saved.h"

enum {
    CAPACITY = 8
};

/* It has one ring, so a row's id is its serial number. */
static rr_table *full_table(const rr_create_opts *opts)
{
    rr_table *table = changing_table(CAPACITY, opts ? opts : CREATE(.chunk_rows = 2));
    rr_writer *writer = new_writer(table, NULL);
    add_changing(writer, 0, CAPACITY);
    release(writer);
    return table;
}

static int try_create(rr_field field, const rr_create_opts *opts)
{
    rr_table *table = NULL;
    int status = rr_create((rr_field[]){field, step_fields[2]}, 2, 100, opts, &table);
    rr_close(table);
    return status;
}

TEST(boxes, some_fields_cannot_be_mutable)
{
    const rr_create_opts *with_heap = CREATE(.memory = 1 << 20);
    FAILS(try_create((rr_field){"x", RR_UINT8, 1, {64}, .compress = true, .is_mutable = true},
                     with_heap),
          RR_INVALID, "\"x\"", "compressed", "mutable");
    FAILS(try_create((rr_field){"x", RR_UINT8, 1, {RR_VARIABLE}, .is_mutable = true}, with_heap),
          RR_INVALID, "\"x\"", "variable-length", "mutable");
    FAILS(try_create((rr_field){"obs", RR_UINT8, .is_mutable = true}, CREATE(.episodes = true)),
          RR_INVALID, "observation", "extras");
    OK(try_create((rr_field){"obs", RR_UINT8, .is_mutable = true}, NULL));
}

TEST(boxes, an_updater_needs_a_mutable_field_and_a_free_seat)
{
    rr_updater *updater = NULL;
    FAILS(rr_updater_open(row_table(8, NULL), NULL, &updater), RR_INVALID, "mutable");
    rr_table *table = full_table(NULL);
    FAILS(rr_updater_open(NULL, NULL, &updater), RR_INVALID, "table");
    FAILS(rr_updater_open(table, NULL, NULL), RR_INVALID, "updater");
    FAILS(rr_updater_open(table, UPDATER(.timeout_ns = -5), &updater), RR_INVALID, "timeout");
    FAILS(rr_updater_open(open_table(rr_table_name(table), OPEN(.monitor = true)), NULL, &updater),
          RR_INVALID, "monitor");
    rr_updater *first = new_updater(table);
    FAILS(rr_updater_open(table, UPDATER(.timeout_ns = 0), &updater), RR_BUSY, "one updater");
    CHECK(!updater);
    CHECK(set_version(first, 0, 0, 1));
    release(first);
    CHECK(set_version(new_updater(table), 0, 0, 2));
    EQ(stat_number(table, "updater.takeovers"), 0);
    rr_updater_close(NULL);
}

static void use_inherited(void *updater)
{
    FAILS(rr_update(updater, NULL, 0, BUFS({0}, {0}, {0}), CHANGING_FIELDS, NULL), RR_CLOSED,
          "fork");
    rr_updater_close(updater);
}

TEST(boxes, a_forked_child_can_neither_use_nor_free_the_seat)
{
    rr_table *table = full_table(NULL);
    rr_updater *updater = new_updater(table);
    child_join(child_start(use_inherited, updater));
    FAILS(rr_updater_open(table, UPDATER(.timeout_ns = 0), &(rr_updater *){NULL}), RR_BUSY, "held");
    CHECK(set_version(updater, 0, 0, 1));
}

TEST(boxes, a_wrong_update_changes_no_row)
{
    rr_table *table = full_table(NULL);
    rr_updater *updater = new_updater(table);
    const int64_t ids[] = {0, 1};
    uint64_t serials[2] = {0};
    uint32_t versions[2][3] = {{9}, {9}};
    const rr_buf *right = BUFS({0}, BUF(versions), {0});
    FAILS(rr_update(NULL, ids, 2, right, 3, NULL), RR_INVALID, "updater");
    FAILS(rr_update(updater, NULL, 2, right, 3, NULL), RR_INVALID, "ids");
    FAILS(rr_update(updater, ids, 2, NULL, 3, NULL), RR_INVALID, NULL);
    FAILS(rr_update(updater, ids, 2, right, 2, NULL), RR_INVALID, "2", "3");
    FAILS(rr_update(updater, ids, 1, right, 3, NULL), RR_INVALID, "\"version\"", "24");
    FAILS(rr_update(updater, ids, 2, BUFS({0}, {NULL, sizeof versions}, {0}), 3, NULL), RR_INVALID,
          "\"version\"");
    FAILS(rr_update(updater, ids, 2, BUFS(BUF(serials), BUF(versions), {0}), 3, NULL), RR_INVALID,
          "\"serial\"", "cannot change");
    FAILS(rr_update(updater, ids, 2, BUFS({0}, {0}, {0}), 3, NULL), RR_INVALID, "no field");
    FAILS(rr_update(updater, (int64_t[]){0, CAPACITY}, 2, right, 3, NULL), RR_INVALID, "8");
    FAILS(rr_update(updater, (int64_t[]){0, -2}, 2, right, 3, NULL), RR_INVALID, "-2");
    OK(rr_update(updater, NULL, 0, BUFS({0}, {0}, {0}), 3, NULL));
    check_versions(table, CAPACITY, 0);
    EQ(stat_number(table, "updater.updated") + stat_number(table, "updater.late"), 0);
}

TEST(boxes, an_update_passes_over_evicted_rows_and_keeps_the_fields_that_it_leaves_out)
{
    const rr_field fields[] = {{"a", RR_FLOAT32, .finite = true, .is_mutable = true},
                               {"b", RR_INT32, .is_mutable = true}};
    rr_table *table = new_table(fields, 2, 3, NULL);
    rr_writer *writer = new_writer(table, NULL);
    OK(rr_extend(writer, BUFS(BUF((float[4]){0}), BUF(((int32_t[]){1, 2, 3, 4}))), 2, 4, NULL));
    rr_updater *updater = new_updater(table);
    const int64_t ids[] = {3, 0, -1, 1, 3};
    float values[] = {10, 20, 30, 40, NAN};
    bool updated[COUNT(ids)];
    FAILS(rr_update(updater, ids, 5, BUFS(BUF(values), {0}), 2, updated), RR_INVALID, "\"a\"");
    HOLDS(held_rows(table), "a", 0, 0, 0);
    values[4] = 50;
    OK(rr_update(updater, ids, 5, BUFS(BUF(values), {0}), 2, updated));
    CHECK(updated[0] && !updated[1] && !updated[2] && updated[3] && updated[4]);
    HOLDS(held_rows(table), "a", 40, 0, 50);
    HOLDS(held_rows(table), "b", 2, 3, 4);
    EQ(stat_number(table, "updater.updated"), 3);
    EQ(stat_number(table, "updater.late"), 1);
}

TEST(boxes, rows_that_were_cleared_are_not_updated)
{
    rr_table *table = full_table(NULL);
    rr_writer *writer = new_writer(table, NULL);
    rr_updater *updater = new_updater(table);
    add_changing(writer, CAPACITY, 1);
    OK(rr_clear(writer));
    CHECK(!set_version(updater, CAPACITY, CAPACITY, 1));
    add_changing(writer, CAPACITY + 1, 3);
    check_versions(table, 3, 0);
    set_all_versions(table, updater, 1);
    check_versions(table, 3, 1);
}

TEST(boxes, a_reserved_row_keeps_its_box_while_all_the_others_move)
{
    rr_table *table = full_table(NULL);
    rr_writer *writer = new_writer(table, NULL);
    rr_updater *updater = new_updater(table);
    for (uint32_t serial = CAPACITY; serial < 5 * CAPACITY; serial++) {
        rr_buf row[CHANGING_FIELDS];
        int64_t id = -1;
        OK(rr_reserve(writer, row, CHANGING_FIELDS, WRITE(.ids = &id)));
        fill_changing(row, serial, serial);
        FAILS(rr_update(updater, &id, 1, BUFS({0}, row[1], {0}), CHANGING_FIELDS, NULL), RR_INVALID,
              NULL);
        set_all_versions(table, updater, serial);
        OK(rr_commit(writer, NULL));
        check_versions(table, CAPACITY, serial);
    }
}

TEST(boxes, a_lease_leaves_them_out_and_its_chunk_keeps_no_update_away)
{
    rr_table *table = full_table(CREATE(.chunk_rows = 2, .leases = 1));
    FAILS(rr_lease_rows(new_follower(table, NULL), 1, 0, &(rr_lease *){NULL}), RR_INVALID,
          "mutable", "fields");
    rr_lease *lease =
        new_lease(new_follower(table, FOLLOWER(.fields = NAMES("serial"), .field_count = 1)), 2);
    rr_writer *writer = new_writer(table, NULL);
    rr_updater *updater = new_updater(table);
    for (uint32_t lap = 1; lap < 6; lap++) {
        add_changing(writer, lap * CAPACITY, CAPACITY);
        CHECK(!set_version(updater, 0, 0, lap));
        check_versions(table, CAPACITY, 0);
        set_all_versions(table, updater, lap);
        check_versions(table, CAPACITY, lap);
    }
    EQ(*(const uint64_t *)rr_lease_data(lease, 0, NULL), 0);
}

TEST(boxes, a_parcel_carries_the_values_as_they_are_when_it_is_packed)
{
    rr_table *near = full_table(NULL);
    rr_table *far = changing_table(CAPACITY, CREATE(.remote = true, .chunk_rows = 4));
    rr_updater *updater = new_updater(near);
    rr_packer *packer = new_packer(near, NULL);
    rr_unpacker *unpacker = new_unpacker(far, packer, NULL);
    set_all_versions(near, updater, 1);
    rr_buf parcel = pack(packer);
    set_all_versions(near, updater, 2);
    OK(rr_acknowledge(packer, unpack(unpacker, parcel)));
    carry(packer, unpacker);
    check_versions(far, CAPACITY, 1);

    /* A parcel that comes twice does not undo what the far table has changed. */
    set_all_versions(far, new_updater(far), 3);
    unpack(unpacker, parcel);
    check_versions(far, CAPACITY, 3);
    check_versions(near, CAPACITY, 2);
}

TEST(boxes, each_save_has_the_newest_values_and_a_load_of_any_size_goes_on_changing)
{
    const char *path = checkpoint_path("saved");
    rr_table *table = full_table(NULL);
    rr_updater *updater = new_updater(table);
    add_changing(new_writer(table, NULL), CAPACITY, 2 * CAPACITY + 1);
    save(table, path);
    set_all_versions(table, updater, 1);
    save(table, path);
    for (uint64_t capacity = 3; capacity < 20; capacity += 5) {
        check_context("a capacity of %d", (int)capacity);
        rr_table *loaded = load(path, LOAD(.capacity = capacity, .chunk_rows = 4));
        check_versions(loaded, capacity < CAPACITY ? capacity : CAPACITY, 1);
        set_all_versions(loaded, new_updater(loaded), 0);
        add_changing(new_writer(loaded, NULL), 100, 10);
        check_versions(loaded, capacity, 0);
    }
}
