/* Zero-copy reads. */
#include "support/harness.h"

TEST(leases, cover_the_next_rows_of_one_chunk)
{
    rr_table *table = row_table(16, CREATE(.leases = 3, .chunk_rows = 4));
    rr_follower *follower = new_follower(table, NULL);
    rr_lease *lease = NULL;
    OK(rr_lease_rows(follower, 4, MILLISECOND, &lease));
    CHECK(lease == NULL);
    int64_t ids[6];
    OK(try_extend(new_writer(table, NULL), 0, 6, WRITE(.ids = ids)));
    const size_t asked[] = {3, 100, 100};
    const size_t starts[] = {0, 3, 4, 6};
    for (size_t i = 0; i < 3; i++) {
        lease = new_lease(follower, asked[i]);
        EQ(check_leased(lease), starts[i]);
        EQ(rr_lease_count(lease), starts[i + 1] - starts[i]);
        EQ(rr_lease_id(lease, rr_lease_count(lease) - 1), ids[starts[i + 1] - 1]);
    }
    CHECK(rr_lease_data(lease, 2, &(size_t){0}) == NULL);
}

TEST(leases, rows_stay_while_writers_lap_and_handles_close)
{
    rr_table *table = row_table(8, CREATE(.leases = 3, .chunk_rows = 2));
    rr_follower *follower = new_follower(table, NULL);
    rr_lease *leases[3];
    for (uint64_t i = 0; i < 3; i++) {
        rr_writer *writer = new_writer(table, NULL);
        OK(try_extend(writer, 1000 * i, 1000, WRITE(.timeout_ns = 0)));
        leases[i] = new_lease(follower, 2);
        release(writer);
    }
    rr_writer *writer = new_writer(table, NULL);
    OK(try_extend(writer, 3000, 1000, WRITE(.timeout_ns = 0)));
    check_table_holds(table, 3992, 8);
    release(writer);
    release(follower);
    add_rows(new_writer(table, NULL), 4000, 100);
    release(table);
    for (uint64_t i = 0; i < 3; i++)
        EQ(check_leased(leases[i]), 1000 * i + 992);
}

TEST(leases, one_past_the_cap_names_the_holder_and_skips_no_row)
{
    rr_table *table = row_table(8, CREATE(.leases = 1));
    add_rows(new_writer(table, NULL), 0, 4);
    rr_follower *follower = new_follower(table, NULL);
    rr_lease *first = new_lease(follower, 1);
    rr_lease *second = NULL;
    FAILS(rr_lease_rows(follower, 1, 0, &second), RR_BUSY, "lease", text("%d", getpid()));
    EQ(stat_number(table, "leases.held.0.pid"), getpid());
    batch *row = latest_batch(table);
    OK(try_latest(table, row, NULL));
    check_serials(row, 3, 1);
    release(first);
    EQ(stat_number(table, "leases.held"), 0);
    EQ(check_leased(new_lease(follower, 1)), 1);
}

TEST(leases, a_closed_followers_lease_survives_the_next_reader)
{
    rr_table *table = row_table(4, CREATE(.leases = 1, .chunk_rows = 2));
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, 2);
    rr_follower *follower = new_follower(table, NULL);
    rr_lease *lease = new_lease(follower, 2);
    release(follower);
    new_sampler(table, NULL);
    add_rows(writer, 2, 100);
    FAILS(rr_lease_rows(new_follower(table, NULL), 1, 0, &(rr_lease *){NULL}), RR_BUSY, "lease");
    EQ(check_leased(lease), 0);
}

TEST(leases, need_a_cap_and_plain_rows)
{
    rr_lease *lease = NULL;
    FAILS(rr_lease_rows(new_follower(row_table(8, CREATE(.leases = 1)), NULL), 0, 0, &lease),
          RR_INVALID, "max_rows");
    rr_table *table = row_table(8, NULL);
    add_rows(new_writer(table, NULL), 0, 1);
    FAILS(rr_lease_rows(new_follower(table, NULL), 1, 0, &lease), RR_BUSY, "leases");
    table = episode_table(8, CREATE(.leases = 1));
    play(new_writer(table, NULL), 0, 3, GOES_ON);
    FAILS(rr_lease_rows(new_follower(table, NULL), 1, 0, &lease), RR_INVALID, "episodes");
}

TEST(leases, values_are_aligned_for_their_dtype)
{
    const rr_field fields[] = {{.name = "flag", .dtype = RR_BOOL},
                               {.name = "wide", .dtype = RR_FLOAT64},
                               {.name = "odd", .dtype = RR_UINT8}};
    rr_table *table = new_table(fields, 3, 8, CREATE(.leases = 1));
    bool flag = true;
    double wide = 2.5;
    OK(rr_add(new_writer(table, NULL), BUFS(BUF(flag), BUF(wide), BUF(flag)), 3, NULL));
    rr_follower *follower =
        new_follower(table, FOLLOWER(.fields = NAMES("wide"), .field_count = 1));
    size_t stride = 0;
    const double *value = rr_lease_data(new_lease(follower, 1), 0, &stride);
    CHECK((uintptr_t)value % 8 == 0 && stride % 8 == 0 && *value == wide);
}
