/* Parcels, between two tables of one process. */
#include "support/parcels.h"
#include "support/harness.h"
#include "support/saved.h"

#include <string.h>

#define RELAYED .consumers = NAMES("relay"), .consumer_count = 1

TEST(parcels, rows_arrive_once_and_in_order_whatever_the_channel_does)
{
    rr_table *from = row_table(100, CREATE(RELAYED));
    rr_table *to = row_table(100, CREATE(.remote = true));
    rr_packer *packer = new_packer(from, PACKER(.consumer = "relay", .max_bytes = 1500));
    rr_unpacker *unpacker = new_unpacker(to, packer, NULL);
    add_rows(new_writer(from, NULL), 0, 50);
    rr_buf first = pack(packer), lost = pack(packer), early = pack(packer), later = pack(packer);
    CHECK(first.size <= 1500 && lost.size <= 1500);
    rr_buf receipt = unpack(unpacker, first);
    unpack(unpacker, first);
    OK(rr_acknowledge(packer, unpack(unpacker, early)));
    OK(rr_acknowledge(packer, receipt));
    check_table_holds(to, 0, 10);

    /* It has started again already, so this receipt does not send it back once more. */
    rr_buf stale = unpack(unpacker, later);
    OK(rr_acknowledge(packer, unpack(unpacker, pack(packer))));
    OK(rr_acknowledge(packer, stale));
    EQ(rr_packer_lag(packer), 30);
    carry(packer, unpacker);
    unpack(unpacker, lost);
    check_table_holds(to, 0, 50);
    EQ(stat_number(to, "writers.0.source.gaps"), 0);
}

TEST(parcels, the_last_parcel_and_the_last_cut_are_sent_again_if_they_were_lost)
{
    rr_table *from = episode_table(100, NULL), *to = episode_table(100, CREATE(.remote = true));
    rr_packer *packer = new_packer(from, NULL);
    rr_unpacker *unpacker = new_unpacker(to, packer, NULL);
    rr_writer *writer = new_writer(from, NULL);
    play(writer, 10, 12, GOES_ON);
    pack(packer);
    carry(packer, unpacker);
    release(writer);
    pack(packer);
    carry(packer, unpacker);
    HOLDS(every_view(to, new_sampler(to, NULL)), "truncated", 0, 1);
    EQ(stat_number(to, "writers.0.source.gaps"), 0);
}

TEST(parcels, a_source_that_was_loaded_from_a_checkpoint_is_a_new_one)
{
    rr_table *from = row_table(10, NULL), *to = row_table(10, CREATE(.remote = true));
    const char *path = checkpoint_path("source");
    save(from, path);
    rr_unpacker *unpacker = new_unpacker(to, new_packer(from, NULL), NULL);
    FAILS(try_unpack(unpacker, pack(new_packer(load(path, NULL), NULL))), RR_INVALID,
          "another source");
}

TEST(parcels, a_stack_after_a_gap_has_only_frames_of_its_own_episode)
{
    const rr_field fields[] = {{"obs", RR_INT32, 1, {3}, .stacked = 3}, step_fields[2]};
    /* The source's rows are its frames: 0 to 2 a reset, 3 to 5 steps, 6 to 8 a reset, and so on. */
    for (int32_t held = 5; held <= 17; held++) {
        check_context("the source holds %d rows", held);
        uint64_t mark = keep_mark();
        rr_table *from = new_table(fields, 2, (uint64_t)held, CREATE(.episodes = true));
        rr_table *to = new_table(fields, 2, 100, CREATE(.episodes = true, .remote = true));
        rr_writer *writer = new_writer(from, NULL);
        for (int32_t row = 2; row < 18; row += row % 6 == 5 ? 3 : 1) {
            const rr_buf *values = BUFS(BUF(((int32_t[]){row - 2, row - 1, row})), BUF((float){0}));
            OK(row % 6 == 2 ? rr_reset(writer, values, 1, NULL)
                            : rr_step(writer, values, 2, row % 6 == 5, false, NULL));
        }
        /* A row to a parcel, and a new unpacker for each. */
        rr_packer *packer = new_packer(from, PACKER(.max_bytes = 1));
        while (rr_packer_unacknowledged(packer)) {
            rr_unpacker *unpacker = new_unpacker(to, packer, NULL);
            OK(rr_acknowledge(packer, unpack(unpacker, pack(packer))));
            release(unpacker);
        }
        batch *steps = every_view(to, new_sampler(to, NULL));
        size_t count = 0;
        int32_t lost = 18 - held;
        for (int32_t row = 18 - held; row < 18; row++) {
            bool is_whole = row - 3 >= 18 - held;
            lost += row % 6 > 2 && !is_whole;
            for (size_t age = 0; row % 6 > 2 && is_whole && age < 3; age++, count++)
                EQ(element(steps, "obs", count), row - 3 + (int32_t)age);
        }
        EQ(3 * steps->count, count);
        EQ(stat_number(to, "writers.0.source.lost"), lost);
        OK(rr_check(to, NULL, NULL));
        release_since(mark);
    }
}

TEST(parcels, a_writer_waits_until_its_rows_have_arrived)
{
    rr_table *from = row_table(10, CREATE(RELAYED));
    rr_packer *packer = new_packer(from, PACKER(.consumer = "relay"));
    rr_unpacker *unpacker = new_unpacker(row_table(10, CREATE(.remote = true)), packer, NULL);
    rr_writer *writer = new_writer(from, NULL);
    add_rows(writer, 0, 10);
    rr_buf receipt = unpack(unpacker, pack(packer));
    FAILS(try_add(writer, 10, WRITE(.timeout_ns = 0)), RR_TIMEOUT, "relay");
    OK(rr_acknowledge(packer, receipt));
    add_rows(writer, 10, 10);
}

TEST(parcels, a_new_unpacker_goes_on_in_the_same_episode)
{
    rr_table *from = episode_table(100, NULL), *to = episode_table(100, CREATE(.remote = true));
    rr_writer *writer = new_writer(from, NULL);
    rr_packer *packer = new_packer(from, NULL);
    rr_unpacker *unpacker = new_unpacker(to, packer, NULL);
    play(writer, 10, 12, GOES_ON);
    carry(packer, unpacker);
    release(unpacker);
    rr_writer *intruder;
    FAILS(rr_writer_open(to, WRITER(.timeout_ns = 0), &intruder), RR_BUSY, "another host");

    unpacker = new_unpacker(to, packer, NULL);
    OK(try_step(writer, 13, 1, GOES_ON, NULL));
    carry(packer, unpacker);
    rr_sampler *sampler = new_sampler(to, NULL);
    HOLDS(every_view(to, sampler), "truncated", 0, 0, 0);
    release(writer);
    carry(packer, unpacker);
    HOLDS(every_view(to, sampler), "obs", 10, 11, 12);
    HOLDS(every_view(to, sampler), "truncated", 0, 0, 1);
    OK(rr_check(to, NULL, NULL));
}

TEST(parcels, no_step_spans_a_gap)
{
    rr_table *from = episode_table(4, NULL), *to = episode_table(100, CREATE(.remote = true));
    rr_writer *writer = new_writer(from, NULL);
    rr_packer *packer = new_packer(from, NULL);
    rr_unpacker *unpacker = new_unpacker(to, packer, NULL);
    play(writer, 10, 12, GOES_ON);
    carry(packer, unpacker);
    for (int obs = 13; obs <= 20; obs++)
        OK(try_step(writer, (float)obs, 1, GOES_ON, NULL));
    carry(packer, unpacker);
    batch *steps = every_view(to, new_sampler(to, NULL));
    HOLDS(steps, "obs", 10, 11, 17, 18, 19);
    HOLDS(steps, "next_obs", 11, 12, 18, 19, 20);
    HOLDS(steps, "truncated", 0, 1, 0, 0, 0);
    EQ(stat_number(to, "writers.0.source.gaps"), 1);
    EQ(stat_number(to, "writers.0.source.lost"), 5);
    OK(rr_check(to, NULL, NULL));
}

TEST(parcels, a_table_from_an_older_checkpoint_gets_what_the_source_still_holds)
{
    rr_table *from = row_table(20, CREATE(RELAYED)), *to = row_table(100, CREATE(.remote = true));
    rr_writer *writer = new_writer(from, NULL);
    rr_packer *packer = new_packer(from, PACKER(.consumer = "relay"));
    rr_unpacker *unpacker = new_unpacker(to, packer, NULL);
    const char *path = checkpoint_path("saved");
    for (uint64_t first = 0; first < 20; first += 10) {
        save(to, path);
        add_rows(writer, first, 10);
        carry(packer, unpacker);
    }
    rr_table *loaded = load(path, NULL);
    carry(packer, new_unpacker(loaded, packer, NULL));
    check_table_holds(loaded, 0, 20);
    EQ(stat_number(loaded, "writers.0.source.gaps"), 0);

    add_rows(writer, 20, 15);
    loaded = load(path, NULL);
    carry(packer, new_unpacker(loaded, packer, NULL));
    EQ(rr_size(loaded), 30);
    EQ(stat_number(loaded, "writers.0.source.lost"), 5);
}

TEST(parcels, a_replaced_source_is_refused_if_it_comes_back)
{
    rr_table *to = row_table(100, CREATE(.writers = 2, .remote = true));
    rr_packer *old = new_packer(row_table(10, NULL), PACKER(.host = "first"));
    rr_packer *fresh = new_packer(row_table(10, NULL), PACKER(.host = "second"));
    release(new_unpacker(to, old, UNPACKER(.index = 0)));
    rr_unpacker *unpacker;
    FAILS(rr_unpacker_open(to, pack(fresh), UNPACKER(.index = 0, .timeout_ns = 0), &unpacker),
          RR_BUSY, "another host");
    rr_unpacker *holder = new_unpacker(to, fresh, UNPACKER(.index = 0, .replace = true));
    FAILS(try_unpack(holder, pack(old)), RR_INVALID, "another source");
    FAILS(rr_unpacker_open(to, pack(old), NULL, &unpacker), RR_INVALID, "replaced");
    FAILS(rr_unpacker_open(to, pack(fresh), UNPACKER(.timeout_ns = 0), &unpacker), RR_BUSY,
          "same source");
    SAME_TEXT(stat_text(to, "writers.0.source.host"), "second");
    EQ(stat_number(to, "writers.0.source.gaps"), 1);

    release(holder);
    OK(rr_drop_source(to, 0));
    new_writer(to, WRITER(.index = 0));
    FAILS(rr_unpacker_open(to, pack(fresh), NULL, &unpacker), RR_INVALID, "dropped");
}

TEST(parcels, a_damaged_or_foreign_parcel_changes_nothing)
{
    rr_table *from = row_table(10, NULL), *to = row_table(10, CREATE(.remote = true));
    rr_packer *packer = new_packer(from, NULL);
    rr_unpacker *unpacker = new_unpacker(to, packer, NULL);
    add_rows(new_writer(from, NULL), 0, 2);
    rr_buf parcel = pack(packer);
    for (size_t at = 0; at < parcel.size; at++) {
        ((char *)parcel.data)[at] ^= 4;
        EQ(try_unpack(unpacker, parcel), RR_CORRUPT);
        ((char *)parcel.data)[at] ^= 4;
        EQ(try_unpack(unpacker, (rr_buf){parcel.data, at}), RR_CORRUPT);
    }
    FAILS(try_unpack(unpacker, (rr_buf){parcel.data, SIZE_MAX}), RR_CORRUPT, "at most");
    FAILS(try_unpack(unpacker, pack(new_packer(episode_table(9, NULL), NULL))), RR_INVALID,
          "other fields");
    FAILS(rr_acknowledge(packer, parcel), RR_CORRUPT, "no receipt");
    FAILS(rr_unpacker_open(from, parcel, NULL, &unpacker), RR_INVALID, "`remote`");
    EQ(rr_size(to), 0);
}

TEST(parcels, priorities_travel_and_the_default_is_the_far_ends)
{
    rr_table *from = row_table(10, CREATE(.prioritized = true));
    rr_table *to = row_table(10, CREATE(.prioritized = true, .remote = true));
    rr_writer *writer = new_writer(from, NULL);
    rr_packer *packer = new_packer(from, NULL);
    rr_unpacker *unpacker = new_unpacker(to, packer, NULL);
    add_with_priority(writer, 0, 0.25);
    add_with_priority(writer, 1, 2);
    carry(packer, unpacker);
    OK(rr_update_priorities(to, (int64_t[]){1}, (double[]){7}, 1, NULL));
    OK(rr_acknowledge(packer, unpack(unpacker, pack(packer))));
    add_rows(writer, 2, 1);
    carry(packer, unpacker);
    double priorities[3];
    OK(rr_priorities(to, (int64_t[]){0, 1, 2}, 3, priorities));
    CHECK(priorities[0] == 0.25 && priorities[1] == 7 && priorities[2] == 7);
}

TEST(parcels, frames_travel_once_and_compressed)
{
    enum {
        FRAME = 4096,
        STEPS = 300
    };
    const rr_field fields[] = {
        {"obs", RR_UINT8, 2, {2, FRAME}, .stacked = 2, .compress = true},
        {"reward", RR_FLOAT32, 0, {0}, .stacked = 0},
    };
    rr_table *from = new_table(fields, 2, 1000, CREATE(.episodes = true, .memory = 1 << 20));
    rr_table *to =
        new_table(fields, 2, 1000, CREATE(.episodes = true, .memory = 1 << 19, .remote = true));
    uint8_t *frames = new_zeroed(STEPS + 2, FRAME);
    for (size_t i = 0; i < (STEPS + 2) * (size_t)FRAME; i++)
        frames[i] = (uint8_t)(i % FRAME == i / FRAME ? 0 : (i % FRAME * 2654435761U) >> 13);
    rr_writer *writer = new_writer(from, NULL);
    float reward = 1;
    OK(rr_reset(writer, BUFS({frames, 2 * FRAME}), 1, NULL));
    for (size_t i = 1; i <= STEPS; i++)
        OK(rr_step(writer, BUFS({frames + i * FRAME, 2 * FRAME}, BUF(reward)), 2, false, false,
                   NULL));
    rr_packer *packer = new_packer(from, PACKER(.max_bytes = 6000));
    CHECK(carry(packer, new_unpacker(to, packer, NULL)) < STEPS * FRAME / 10);
    batch *steps = every_view(to, new_sampler(to, NULL));
    EQ(steps->count, STEPS);
    for (size_t i = 0; i < STEPS; i++)
        CHECK(!memcmp((char *)column(steps, "obs") + i * 2 * FRAME, frames + i * FRAME, 2 * FRAME));
    CHECK(stat_number(to, "memory.stored") <= 1.1 * stat_number(from, "memory.stored"));
}

TEST(parcels, a_patch_of_any_length_travels)
{
    enum {
        FRAME = 256
    };
    const rr_field field = {"x", RR_UINT8, 1, {FRAME}, .compress = true};
    uint8_t *frames = new_zeroed(FRAME, FRAME);
    for (size_t i = 0; i < (size_t)FRAME * FRAME; i++)
        frames[i] = (uint8_t)scramble(i % FRAME < i / FRAME ? i : i % FRAME);
    rr_table *from = new_table(&field, 1, FRAME, CREATE(.memory = 1 << 20));
    OK(rr_extend(new_writer(from, NULL), BUFS({frames, FRAME * FRAME}), 1, FRAME, NULL));
    /* In blocks this small, a key and a long patch would not fit together. */
    rr_table *to =
        new_table(&field, 1, FRAME, CREATE(.memory = 1 << 20, .block_bytes = 512, .remote = true));
    rr_packer *packer = new_packer(from, PACKER(.max_bytes = 1000));
    carry(packer, new_unpacker(to, packer, NULL));
    batch *rows = every_view(to, new_sampler(to, NULL));
    EQ(rows->count, FRAME);
    CHECK(memcmp(column(rows, "x"), frames, FRAME * FRAME) == 0);
    OK(rr_check(to, NULL, NULL));
}

TEST(parcels, newest_sends_one_row)
{
    rr_table *from = row_table(10, NULL), *to = row_table(10, CREATE(.remote = true));
    rr_packer *packer = new_packer(from, PACKER(.newest = true));
    add_rows(new_writer(from, NULL), 0, 5);
    carry(packer, new_unpacker(to, packer, NULL));
    check_table_holds(to, 4, 1);
}
