/* The torture program's actors as threads that share one table handle, for ThreadSanitizer.
 *
 * The sanitizer knows memory by its address, and a writer maps its rows apart from the readers. So
 * here a table has one mapping. Then it checks the ordering of every row's writes and reads: the
 * releases and acquires that an x86 processor would forgive. A revoked pin is a race by design, so
 * these tables never revoke one. */
#include "base/testing.h"
#include "support/scratch.h"
#include "support/thread.h"
#include "support/timing.h"
#include "torture/actor.h"
#include "torture/table_config.h"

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
           "race:find_cause\n"
           "race:list_ring\n"
           "race:rr_check\n"
           "race:rri_count_heaps\n"
           "race:rri_index_catch_up\n"
           "race:rri_put_recent_episodes\n"
           "race:try_start\n";
}

static _Atomic bool finished;

static void take_turns(void *actor)
{
    while (!RRI_PEEK(&finished))
        actor_turn(actor);
    actor_close(actor);
}

static void run_round(const struct table_config *config, uint64_t *random)
{
    struct ledger ledgers[MOST_RINGS] = {0};
    struct checked_table checked = {.config = *config, .ledgers = ledgers};
    checked_create(&checked);
    struct actor actors[MOST_ACTORS];
    struct score scores[MOST_ACTORS] = {0};
    thread *threads[MOST_ACTORS];
    size_t count = actors_cast(config, actors);
    finished = false;
    for (size_t i = 0; i < count; i++) {
        actors[i].checked = checked;
        actors[i].score = &scores[i];
        actors[i].random = chance_below(random, UINT64_MAX);
        actors[i].write_timeout_ns = config->episodes ? RR_FOREVER : READ_TIMEOUT;
        threads[i] = thread_start(take_turns, &actors[i], 0);
    }

    for (size_t i = 0; i < count; i++) {
        uint64_t rows = actors[i].role == WRITES ? scaled(LAPS) * config_lap(config) : LAPS;
        for (uint64_t seen; (seen = RRI_PEEK(&scores[i].rows)) < rows;)
            EVENTUALLY(RRI_PEEK(&scores[i].rows) > seen);
    }
    finished = true;
    for (size_t i = 0; i < count; i++)
        thread_join(threads[i]);
    checked_check_remains(&checked);
    rr_close(checked.table);
    __real_rri_unmap(&whole);
}

/* With an argument it runs for long, since this is a build whose flaw must show. */
int main(int argc, char **argv)
{
    (void)argv;
    scratch_begin_run();
    uint64_t random = chance_seed("threads");
    for (uint64_t round = 0; round < CONFIG_CYCLE * (argc > 1 ? 100 : 1); round++) {
        struct table_config config = config_for_round(round, &random);
        config.stall_timeout_ns = RR_FOREVER;
        config.frame_words = (uint32_t)rri_min(config.frame_words, 100);
        /* A timeout in the middle of a reset revokes pins, so such a writer has none; and then it
         * must not wait for anybody who may have finished. */
        config.consumer &= !config.episodes;
        config.paced &= !config.episodes;
        check_context("%s", checked_describe(&config));
        run_round(&config, &random);
    }
    puts("no bad row and no lost row");
    return 0;
}
