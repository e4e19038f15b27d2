/* The torture program. docs/reliability.md says what it does and what it has shown. */
#include "process.h"
#include "round.h"
#include "table_config.h"

#include "base/testing.h"
#include "support/child.h"
#include "support/scratch.h"
#include "support/timing.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define USAGE                                                                                      \
    "usage: torture [--seconds N] [--kills N] [--stops N] [--rows N] [--faults N] [--parcels]\n"   \
    "               [--without NAME]\n"                                                            \
    "Runs until it has reached all of the first four, and has had every kind of table.\n"          \
    "  --faults N      kills and stops on each table\n"                                            \
    "  --parcels       sends the rows to another table, over a bad channel, and reads them "       \
    "there\n"                                                                                      \
    "  --without NAME  in a build without that safeguard: succeeds if a bad row shows\n"           \
    "$RR_TEST_SEED sets the seed.\n"

/* The safeguard that this build lacks, or NULL: see safeguards/meson.build. */
static const char *removed;

static bool parcels;

enum goal {
    SECONDS,
    KILLS,
    STOPS,
    ROWS,
    FAULTS,
    GOALS
};

static uint64_t goals[GOALS] = {[FAULTS] = 100};

static bool parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"seconds", required_argument, NULL, SECONDS}, {"kills", required_argument, NULL, KILLS},
        {"stops", required_argument, NULL, STOPS},     {"rows", required_argument, NULL, ROWS},
        {"faults", required_argument, NULL, FAULTS},   {"without", required_argument, NULL, GOALS},
        {"parcels", no_argument, NULL, GOALS + 1},     {0},
    };
    bool right = true;
    for (int option; right && (option = getopt_long(argc, argv, "", options, NULL)) >= 0;) {
        char *end = NULL;
        if (option < GOALS)
            goals[option] = strtoull(optarg, &end, 10);
        if (option == GOALS)
            removed = optarg;
        parcels |= option == GOALS + 1;
        right = end ? end != optarg && !*end : option != '?';
    }
    return right && optind == argc && goals[FAULTS] > 0;
}

/* Where a pin is never revoked, only the other safeguards stand between a reader and a writer. */
static struct table_config config_to_expose(uint64_t *random)
{
    struct table_config config = config_for_round(0, random);
    config.writers = config.streams = config.chunk_rows = 1;
    config.ring_rows = 3;
    config.frame_words = 8;
    config.leases = 0;
    config.changing = strcmp(removed, "box_counter") == 0;
    config.stall_timeout_ns = strcmp(removed, "revocation_check") == 0 ? 0 : RR_FOREVER;
    return config;
}

static void print_totals(const struct totals *totals, int64_t elapsed)
{
    printf("%.1f s: %" PRIu64 " tables, %" PRIu64 " kills, %" PRIu64 " stops, %" PRIu64
           " forks, %" PRIu64 " revocations, %" PRIu64 " rows written, %" PRIu64 " verified\n",
           (double)elapsed / RR_SECOND, totals->rounds, totals->kills, totals->stops, totals->forks,
           totals->revocations, totals->written, totals->verified);
    fflush(stdout);
}

static bool is_enough(const struct totals *totals, int64_t elapsed)
{
    return totals->rounds >= CONFIG_CYCLE && (uint64_t)(elapsed / RR_SECOND) >= goals[SECONDS] &&
           totals->kills >= goals[KILLS] && totals->stops >= goals[STOPS] &&
           totals->verified >= goals[ROWS];
}

/* Faults cost more than rows, so they come slower while the rows lag behind their goal. */
static int64_t gap_for(const struct table_config *config, const struct totals *totals)
{
    bool lags = (double)totals->verified * (double)goals[KILLS] <
                (double)totals->kills * (double)goals[ROWS];
    bool quick = config->frame_words <= 8 && !config->paced;
    return (lags && quick ? config->episodes ? 10 : 60 : 2) * MILLISECOND;
}

static void supervise(void *unused)
{
    (void)unused;
    EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    process_collect_failures();
    uint64_t random = chance_seed("torture");
    struct totals totals = {0};
    const char *failure = NULL;
    int64_t began = now_ns();
    for (int64_t printed = began; !failure && !is_enough(&totals, now_ns() - began);) {
        struct table_config config =
            removed ? config_to_expose(&random) : config_for_round(totals.rounds, &random);
        check_context("%s", checked_describe(&config));
        failure =
            round_run(&config, parcels, goals[FAULTS], gap_for(&config, &totals), &random, &totals);
        if (now_ns() - printed > 30 * RR_SECOND) {
            printed = now_ns();
            print_totals(&totals, printed - began);
        }
    }
    print_totals(&totals, now_ns() - began);
    if (removed)
        CHECKF(failure, "the lack of %s went unnoticed", removed);
    CHECKF(!failure || (removed && strstr(failure, "bad row")), "%s", failure);
    puts(failure ? failure : "no bad row, no lost row, no hang");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (!parse_arguments(argc, argv)) {
        fputs(USAGE, stderr);
        return 2;
    }
    scratch_begin_run();
    /* In a process whose only children are actors. */
    return child_wait(child_start(supervise, NULL)) == 0 ? 0 : 1;
}
