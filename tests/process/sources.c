/* What stats and rr_check() say of seats that have a source. */
#include "support/harness.h"
#include "support/parcels.h"
#include "table/remote.h"

static rr_table *table;
static rr_packer *packer;

static void set_up(const rr_create_opts *opts, const char *host)
{
    table = row_table(20, opts);
    packer = new_packer(row_table(4, NULL), PACKER(.host = host));
}

static void let_a_minute_pass(void)
{
    table->config.created -= 60 * RR_SECOND;
    table->sources->heard_at -= 60 * RR_SECOND;
}

static bool finds(const char *words)
{
    return strstr(stat_text(table, "findings"), words);
}

TEST(sources, a_silent_one_is_found_until_a_parcel_comes)
{
    set_up(CREATE(.remote = true), "ro\033[2Jbot\xff");
    rr_unpacker *unpacker = new_unpacker(table, packer, NULL);
    EQ(stat_number(table, "findings"), 0);
    let_a_minute_pass();
    SAME_TEXT(stat_text(table, "findings.0.kind"), "silent_source");
    CHECK(strstr(stat_text(table, "findings.0.message"), "host \"ro?[2Jbot?\" has sent seat 0 no"));
    unpack(unpacker, pack(packer));
    EQ(stat_number(table, "findings"), 0);

    release(unpacker);
    CHECK(finds("Seat 0 is kept for host") && !finds("silent_source"));
    let_a_minute_pass();
    CHECK(finds("replayring drop --source 0"));
    OK(rr_drop_source(table, 0));
    CHECK(finds("every seat is free") && !finds("silent_source"));
}

static rr_buf held_back;

static void unpack_for_ever(void *unused)
{
    (void)unused;
    rr_unpacker *unpacker;
    rr_buf receipt;
    OK(rr_unpacker_open(table, held_back, NULL, &unpacker));
    OK(rr_unpack(unpacker, held_back, RR_FOREVER, &receipt));
}

TEST(sources, one_whose_unpacker_waits_or_is_dead_is_not_called_silent)
{
    table = row_table(2, CREATE(.remote = true, .consumers = NAMES("c"), .consumer_count = 1));
    rr_table *from = row_table(4, NULL);
    add_rows(new_writer(from, NULL), 0, 4);
    held_back = pack(new_packer(from, PACKER(.host = "robot")));
    pid_t child = child_start(unpack_for_ever, NULL);
    while (!stat_is(table, "writers.0.state", "waiting"))
        usleep(1000);
    let_a_minute_pass();
    CHECK(finds("absent_consumer") && !finds("silent_source"));
    child_kill(child);
    CHECK(finds("the unpacker for host \\\"robot\\\", is dead. A new unpacker"));
    CHECK(!finds("silent_source"));
}

TEST(sources, a_reserved_seat_is_not_idle)
{
    set_up(CREATE(.remote = true, .writers = 2), "robot");
    add_rows(new_writer(table, WRITER(.index = 1)), 0, 15);
    CHECK(finds("idle_seats"));
    release(new_unpacker(table, packer, NULL));
    EQ(stat_number(table, "findings"), 0);
}

TEST(sources, gaps_are_a_warning_while_their_source_stays)
{
    table = row_table(20, CREATE(.remote = true));
    rr_table *from = row_table(4, NULL);
    packer = new_packer(from, PACKER(.host = "robot"));
    rr_unpacker *unpacker = new_unpacker(table, packer, NULL);
    add_rows(new_writer(from, NULL), 0, 7);
    carry(packer, unpacker);
    SAME_TEXT(stat_text(table, "findings.0.severity"), "warning");
    CHECK(finds("has had 1 gap and lost at least 3 rows"));
    release(unpacker);
    new_unpacker(table, new_packer(row_table(4, NULL), NULL),
                 UNPACKER(.index = 0, .replace = true));
    SAME_TEXT(stat_text(table, "findings.0.severity"), "note");
    CHECK(finds("has had 2 gaps"));
}

TEST(sources, check_finds_an_impossible_link)
{
    set_up(CREATE(.remote = true), NULL);
    new_unpacker(table, packer, NULL);
    const struct rri_link links[] = {{.change = 2},
                                     {.change = 1, .since = 1},
                                     {.change = 1, .first = UINT64_MAX},
                                     {.change = 1, .first = 5, .lost_to = 7}};
    for (size_t i = 0; i < COUNT(links); i++) {
        rri_write_link(table, table->rings, &links[i]);
        FAILS(rr_check(table, NULL, NULL), RR_CORRUPT, "writer 0, stream 0", "link");
    }
    rri_write_link(table, table->rings, &(struct rri_link){.change = 1, .first = 5, .lost_to = 6});
    OK(rr_check(table, NULL, NULL));
}
