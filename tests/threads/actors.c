/* The torture program's actors as threads that share one table handle, for ThreadSanitizer.
 *
 * The sanitizer knows memory by its address, and a writer maps its rows apart from the readers. So
 * here a table has one mapping. Then it checks the ordering of every row's writes and reads: the
 * releases and acquires that an x86 processor would forgive. A revoked pin is a race by design, so
 * these tables never revoke one. */
#include "os/testing.h"
#include "support/scratch.h"
#include "support/thread.h"
#include "support/timing.h"
#include "torture/actor.h"
#include "torture/plot.h"

#include <stdio.h>

/* That each writer makes, and each reader sees. */
#define LAPS 5

static struct rri_mapping whole;

/* The linker sends the library's calls here. */
int __real_rri_map(int fd, uint64_t offset, uint64_t bytes, bool writable,
                   struct rri_mapping *mapping);
int __wrap_rri_map(int fd, uint64_t offset, uint64_t bytes, bool writable,
                   struct rri_mapping *mapping);
void __real_rri_unmap(struct rri_mapping *mapping);
void __wrap_rri_unmap(struct rri_mapping *mapping);
const char *__tsan_default_suppressions(void);

int __wrap_rri_map(int fd, uint64_t offset, uint64_t bytes, bool writable,
                   struct rri_mapping *mapping)
{
    (void)writable;
    if (!whole.at) {
        struct rri_file_info file;
        OK(rri_shm_info(fd, &file));
        OK(__real_rri_map(fd, 0, file.bytes, true, &whole));
    }
    *mapping = (struct rri_mapping){whole.at + offset, bytes};
    return RR_OK;
}

void __wrap_rri_unmap(struct rri_mapping *mapping)
{
    if ((uintptr_t)mapping->at - (uintptr_t)whole.at >= whole.bytes)
        __real_rri_unmap(mapping);
}

/* These read rows with no pin, and then look whether the rows are still live. */
const char *__tsan_default_suppressions(void)
{
    return "race:count_steps\n"
           "race:list_ring\n"
           "race:rr_check\n"
           "race:rri_count_heaps\n"
           "race:rri_index_catch_up\n"
           "race:try_start\n";
}

static _Atomic bool finished;

static void take_turns(void *actor)
{
    while (!RRI_PEEK(&finished))
        actor_turn(actor);
    actor_close(actor);
}

static void run_round(const struct plot *plot, uint64_t *random)
{
    struct ledger ledgers[MOST_RINGS] = {0};
    struct story story = {.plot = *plot, .ledgers = ledgers};
    story_create(&story);
    struct actor actors[MOST_ACTORS];
    struct score scores[MOST_ACTORS] = {0};
    thread *threads[MOST_ACTORS];
    size_t count = actors_cast(plot, actors);
    finished = false;
    for (size_t i = 0; i < count; i++) {
        actors[i].story = story;
        actors[i].score = &scores[i];
        actors[i].random = chance_below(random, UINT64_MAX);
        actors[i].write_timeout_ns = plot->episodes ? RR_FOREVER : READ_TIMEOUT;
        threads[i] = thread_start(take_turns, &actors[i], 0);
    }

    for (size_t i = 0; i < count; i++) {
        uint64_t rows = actors[i].role == WRITES ? scaled(LAPS) * plot_lap(plot) : LAPS;
        for (uint64_t seen; (seen = RRI_PEEK(&scores[i].rows)) < rows;)
            EVENTUALLY(RRI_PEEK(&scores[i].rows) > seen);
    }
    finished = true;
    for (size_t i = 0; i < count; i++)
        thread_join(threads[i]);
    story_check_remains(&story);
    rr_close(story.table);
    __real_rri_unmap(&whole);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        SAME_TEXT(argv[1], "--without-retirement-stamp");
        rri_removed_safeguard = RRI_RETIREMENT_STAMP;
    }
    scratch_begin_run();
    uint64_t random = chance_seed("threads");
    for (uint64_t round = 0; round < PLOT_CYCLE * (argc > 1 ? 100 : 1); round++) {
        struct plot plot = plot_for_round(round, &random);
        plot.stall_timeout_ns = RR_FOREVER;
        plot.frame_words = (uint32_t)rri_min(plot.frame_words, 100);
        /* A timeout in the middle of a reset revokes pins, so such a writer has none; and then it
         * must not wait for anybody who may have finished. */
        plot.consumer &= !plot.episodes;
        plot.paced &= !plot.episodes;
        check_context("%s", story_describe(&plot));
        run_round(&plot, &random);
    }
    puts("no bad row and no lost row");
    return 0;
}
