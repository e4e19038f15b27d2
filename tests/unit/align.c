/* Values that start where a struct may, and pages that are there before their first use. */
#include "support/harness.h"

#include <sys/resource.h>

TEST(align, every_reserved_and_leased_value_is_aligned)
{
    for (uint8_t align = 1; align && align <= RR_MAX_ALIGN; align *= 2) {
        check_context("align %u", align);
        const rr_field fields[] = {
            {.name = "tag", .dtype = RR_UINT8},
            {.name = "pose", .dtype = RR_UINT8, .ndim = 1, .shape = {33}, .align = align},
            {.name = "t", .dtype = RR_INT64, .align = align}};
        rr_table *table = new_table(fields, 3, 30, CREATE(.writers = 2, .streams = 3, .leases = 1));
        EQ(stat_number(table, "layout"), 2);
        rr_writer *writer = new_writer(table, WRITER(.index = 1));
        rr_follower *follower = new_follower(table, NULL);
        for (uint32_t row = 0; row < 40; row++) {
            rr_buf values[3];
            OK(rr_reserve(writer, values, 3, WRITE(.stream = row % 3)));
            EQ((uintptr_t)values[1].data % align, 0);
            EQ((uintptr_t)values[2].data % (align > 8 ? align : 8), 0);
            OK(rr_commit(writer, WRITE(.stream = row % 3)));
            rr_lease *lease = new_lease(follower, 1);
            EQ((uintptr_t)rr_lease_data(lease, 1, NULL) % align, 0);
            release(lease);
        }
    }
}

TEST(align, is_kept_by_open_and_load_and_compared_by_create)
{
    rr_field field = {.name = "pose", .dtype = RR_UINT8, .ndim = 1, .shape = {48}, .align = 16};
    rr_table *table = new_table(&field, 1, 8, CREATE(.name = "poses"));
    EQ(rr_table_fields(open_table("poses", NULL), NULL)->align, 16);
    const char *path = text("%s/saved", scratch_dir());
    OK(rr_save(table, path, NULL));
    rr_table *loaded;
    OK(rr_load(path, NULL, NULL, &loaded));
    EQ(rr_table_fields(loaded, NULL)->align, 16);
    rr_close(loaded);
    field.align = 0;
    FAILS(rr_create(&field, 1, 8, CREATE(.name = "poses", .if_exists = RR_IF_EXISTS_OPEN), &loaded),
          RR_EXISTS, "align=16");
}

TEST(align, is_refused_where_it_cannot_be_had)
{
    rr_table *table;
    rr_field field = {.name = "x", .dtype = RR_UINT8, .ndim = 1, .shape = {48}, .align = 24};
    FAILS(rr_create(&field, 1, 8, NULL, &table), RR_INVALID, "power of two", "24");
    field.align = 128;
    FAILS(rr_create(&field, 1, 8, NULL, &table), RR_INVALID, "up to 64");
    field.align = 16;
    field.compress = true;
    FAILS(rr_create(&field, 1, 8, CREATE(.memory = 1 << 20), &table), RR_INVALID, "compressed");
    field.compress = false;
    field.shape[0] = RR_VARIABLE;
    FAILS(rr_create(&field, 1, 8, CREATE(.memory = 1 << 20), &table), RR_INVALID, "variable");
}

enum {
    FRAME_BYTES = 1 << 18,
    FRAMES = 64,
};

static long page_faults(void)
{
    struct rusage usage;
    EQ(getrusage(RUSAGE_THREAD, &usage), 0);
    return usage.ru_minflt;
}

/* Of touching each page of one lap, as a writer and then under leases. Nothing is copied, since a
 * sanitizer would take faults of its own for that. */
__attribute__((no_sanitize("address", "thread"))) static long faults_of_a_lap(bool prefault)
{
    const rr_field frame = {.name = "x", .dtype = RR_UINT8, .ndim = 1, .shape = {FRAME_BYTES}};
    const char *name = prefault ? "warm" : "cold";
    new_table(&frame, 1, FRAMES, CREATE(.name = name, .leases = 1));
    rr_table *table = open_table(name, OPEN(.prefault = prefault));
    rr_writer *writer = new_writer(table, NULL);
    rr_follower *follower = new_follower(table, NULL);
    long faults = 0;
    for (int row = 0; row < FRAMES; row++) {
        rr_buf value;
        OK(rr_reserve(writer, &value, 1, NULL));
        faults -= page_faults();
        for (size_t at = 0; at < FRAME_BYTES; at += 4096)
            ((char *)value.data)[at] = 7;
        faults += page_faults();
        OK(rr_commit(writer, NULL));
        rr_lease *lease = new_lease(follower, 1);
        const char *leased = rr_lease_data(lease, 0, NULL);
        int sum = 0;
        faults -= page_faults();
        for (size_t at = 0; at < FRAME_BYTES; at += 4096)
            sum += leased[at];
        faults += page_faults();
        EQ(sum, 7 * FRAME_BYTES / 4096);
        release(lease);
    }
    return faults;
}

TEST(prefault, leaves_the_first_lap_without_page_faults)
{
    long cold = faults_of_a_lap(false);
    if (cold < FRAMES)
        harness_skip("tables get huge pages here, so there are few faults to spare");
    CHECK(faults_of_a_lap(true) < cold / 8);
}
