/* rr_check(): silent on a sound table however it is used, and specific on a damaged one. */
#include "flow/consumer.h"
#include "flow/priority.h"
#include "format/row.h"
#include "support/changing.h"
#include "support/harness.h"
#include "support/saved.h"
#include "table/heap.h"

#include <sys/mman.h>
#include <unistd.h>

static const rr_field episode_fields[] = {{.name = "obs", .dtype = RR_INT64},
                                          {.name = "reward", .dtype = RR_FLOAT32}};

static const rr_field blob = {.name = "x", .dtype = RR_UINT8, .ndim = 1, .shape = {RR_VARIABLE}};

/* Episodes of three steps, so row 4n is a reset. */
static void play_episodes(rr_writer *writer, int episodes)
{
    int64_t obs = 0;
    float reward = 0;
    for (int episode = 0; episode < episodes; episode++) {
        OK(rr_reset(writer, BUFS(BUF(obs)), 1, NULL));
        for (int step = 1; step <= 3; step++)
            OK(rr_step(writer, BUFS(BUF(obs), BUF(reward)), 2, step == 3, false, NULL));
    }
}

static rr_table *played_table(void)
{
    rr_table *table = new_table(episode_fields, 2, 64,
                                CREATE(.episodes = true, .prioritized = true, .chunk_rows = 4,
                                       .leases = 1, .consumers = NAMES("c"), .consumer_count = 1));
    play_episodes(new_writer(table, NULL), 10);
    EQ(mprotect(table->rows.at, table->rows.bytes, PROT_READ | PROT_WRITE), 0);
    OK(rr_check(table, NULL, NULL));
    return table;
}

static struct rri_row_header *header_of(const rr_table *table, uint64_t seq)
{
    bool damaged = false;
    return (struct rri_row_header *)rri_ring_row(table->rings, seq, &damaged);
}

#define FINDS(word, value, ...)                                                                    \
    do {                                                                                           \
        uint64_t before = (word);                                                                  \
        (word) = (value);                                                                          \
        FAILS(rr_check(table, NULL, NULL), RR_CORRUPT, "in 1 place:", __VA_ARGS__);                \
        (word) = before;                                                                           \
    } while (0)

TEST(check, finds_damage_to_the_shared_words)
{
    rr_table *table = played_table();
    struct rri_shared_words *shared = &table->shared;
    FINDS(((uint8_t *)table->words.at)[40], ~table->words.at[40], "checksum");
    FINDS(shared->control->epoch, 0, "epoch is 0");
    FINDS(shared->control->slots_used, 257, "256");
    FINDS(shared->control->max_priority, 0x7fc00000, "not finite");
    FINDS(shared->slots[5].pin, 1000, "slot 5", "epoch");
    FINDS(shared->slots[6].log_done, 1, "slot 6", "priority updates");
    FINDS(shared->slots[7].consumer, 2, "slot 7", "consumer");
    FINDS(shared->leases[0].word, UINT64_C(1) << 48 | 1000, "lease 0");
    FINDS(table->rings->words->head, UINT64_MAX, "last possible id");
    FINDS(table->rings->words->tail, 41, "writer 0, stream 0", "past its head");
    FINDS(table->rings->words->cut, 41, "past its head");
    FINDS(*rri_cursor(table, 0, 0), 41, "acknowledged");
    OK(rr_check(table, NULL, NULL));
}

TEST(check, finds_damage_to_a_ring)
{
    rr_table *table = played_table();
    const struct rri_ring *ring = table->rings;
    FINDS(ring->directory[2], ring->chunks, "chunk that does not exist");
    FINDS(ring->directory[2], ring->directory[7], "one chunk twice");
    FINDS(header_of(table, 9)->flags, 0x80, "row 9", "unknown flags");
    FINDS(header_of(table, 8)->flags, 0, "row 8", "neither");
    FINDS(header_of(table, 9)->flags, RRI_TERMINATED, "row 10", "does not continue");
    FINDS(header_of(table, 11)->step, 7, "row 11", "does not continue");
    FINDS(header_of(table, 39)->steps, 5, "row 39", "miscounts");
    FINDS(table->priorities[9], 0, "row 9", "another row");
    FINDS(table->priorities[9], rri_priority_word(ring, 9, RRI_NO_PRIORITY), "impossible priority");
    FINDS(table->priorities[8], rri_priority_word(ring, 8, 0), "row 8", "impossible priority");
}

TEST(check, finds_damage_to_a_heap)
{
    rr_table *table = new_table(&blob, 1, 8, CREATE(.memory = 1 << 20));
    rr_buf value = {"abc", 3};
    OK(rr_add(new_writer(table, NULL), BUFS(BUF(value)), 1, NULL));
    EQ(mprotect(table->rows.at, table->rows.bytes, PROT_READ | PROT_WRITE), 0);
    OK(rr_check(table, NULL, NULL));
    struct rri_span *span =
        (void *)((char *)header_of(table, 0) + rri_schema_of(table)->columns[0].offset);
    FINDS(span->length, 1000, "row 0", "outside its heap");
    FINDS(table->heaps->directory[0], table->heaps->chunks, "the heap of writer 0");
}

static void count_fault(void *count, const char *fault)
{
    CHECK(strstr(fault, "slot"));
    ++*(int *)count;
}

TEST(check, reports_the_first_hundred_faults_and_counts_all)
{
    rr_table *table = played_table();
    for (int i = 0; i < 150; i++)
        table->shared.slots[i].pin = 1000;
    int reported = 0;
    FAILS(rr_check(table, count_fault, &reported), RR_CORRUPT, "150 places", "slot 0");
    EQ(reported, 100);
    FAILS(rr_check(NULL, NULL, NULL), RR_INVALID, "NULL");
}

TEST(check, survives_a_file_that_shrank_after_it_was_opened)
{
    row_table(1000, CREATE(.name = "t"));
    rr_table *monitor = open_table("t", OPEN(.monitor = true));
    EQ(truncate(scratch_only_file(), 0), 0);
    FAILS(rr_check(monitor, NULL, NULL), RR_CORRUPT, "header");
}

static void play_for_ever(void *table)
{
    for (rr_writer *writer = new_writer(table, NULL);;)
        play_episodes(writer, 1000);
}

static void add_blobs_for_ever(void *table)
{
    static char bytes[3000];
    rr_writer *writer = new_writer(table, NULL);
    for (size_t size = 0;; size = (size + 977) % sizeof bytes)
        OK(rr_add(writer, BUFS(BUF(((rr_buf){bytes, size}))), 1, NULL));
}

static void check_while(void (*write)(void *), rr_table *table)
{
    rr_counters counters = {.size = sizeof counters};
    for (int round = 0; round < 10; round++) {
        pid_t writer = child_start(write, table);
        for (uint64_t enough = counters.inserted + 30000; counters.inserted < enough;) {
            OK(rr_check(table, NULL, NULL));
            OK(rr_count(table, &counters));
        }
        child_kill(writer);
        OK(rr_check(table, NULL, NULL));
    }
}

TEST(check, finds_nothing_under_writers_that_lap_it_and_get_killed)
{
    check_while(play_for_ever,
                new_table(episode_fields, 2, 30,
                          CREATE(.episodes = true, .prioritized = true, .chunk_rows = 2)));
    check_while(add_blobs_for_ever,
                new_table(&blob, 1, 1000, CREATE(.memory = 1 << 16, .block_bytes = 4096)));
}

static rr_table *table_with_boxes(void)
{
    rr_table *table = changing_table(8, CREATE(.chunk_rows = 2));
    add_changing(new_writer(table, NULL), 0, 8);
    return table;
}

static void name_box(rr_table *table, uint64_t place, uint64_t box)
{
    table->boxes.words[place] = box ^ place;
}

/* Its own box is then leaked: no word names it, and it is not the spare. */
TEST(check, finds_a_place_that_has_the_box_of_another)
{
    rr_table *table = table_with_boxes();
    name_box(table, 5, 2);
    FAILS(rr_check(table, NULL, NULL), RR_CORRUPT, "places 2 and 5 share a box");
    FAILS(rr_updater_open(table, NULL, &(rr_updater *){NULL}), RR_CORRUPT, "damaged",
          "places 2 and 5 share a box");
    name_box(table, 5, 5);
    set_all_versions(table, new_updater(table), 1);
    check_versions(table, 8, 1);
}

TEST(check, a_word_that_names_no_box_is_damage_to_all_who_meet_it)
{
    rr_table *table = table_with_boxes();
    rr_updater *updater = new_updater(table);
    rr_sampler *sampler = new_sampler(table, NULL);
    name_box(table, 3, table->boxes.places + 1);
    const int64_t id = 3;
    FAILS(rr_check(table, NULL, NULL), RR_CORRUPT, "place 3 names no box");
    FAILS(try_get(sampler, &id, sampler_batch(sampler, 1)), RR_CORRUPT, "damaged");
    FAILS(rr_save(table, checkpoint_path("saved"), CHECKPOINT()), RR_CORRUPT, "damaged");
    bool updated = true;
    FAILS(rr_update(updater, &id, 1, BUFS({0}, BUF((uint32_t[3]){0}), {0}), 3, &updated),
          RR_CORRUPT, "damaged");
    CHECK(!updated);
}
