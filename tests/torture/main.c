/* The torture program. docs/reliability.md says what it does and what it has shown. */
#include "plot.h"
#include "process.h"
#include "round.h"

#include "os/testing.h"
#include "support/child.h"
#include "support/scratch.h"
#include "support/timing.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define USAGE                                                                                      \
    "usage: torture [--seconds N] [--kills N] [--stops N] [--rows N] [--faults N] [--without "     \
    "NAME]\n"                                                                                      \
    "Runs until it has reached all of the first four, and has had every kind of table.\n"          \
    "  --faults N      kills and stops on each table\n"                                            \
    "  --without NAME  removes a safeguard, and succeeds if a bad row shows before the end\n"      \
    "$RR_TEST_SEED sets the seed.\n"

static const char *const safeguards[] = {
    [RRI_PIN_FENCE] = "pin_fence",
    [RRI_SCAN_FENCE] = "scan_fence",
    [RRI_REVOCATION_CHECK] = "revocation_check",
    [RRI_DIRECTORY_SIZE] = "directory_size",
    [RRI_SCAN_ORDER] = "scan_order",
    [RRI_RETIREMENT_STAMP] = "retirement_stamp",
    [RRI_TAKEOVER_RETIRES] = "takeover_retires",
};

enum goal {
    SECONDS,
    KILLS,
    STOPS,
    ROWS,
    FAULTS,
    GOALS
};

static uint64_t goals[GOALS] = {[FAULTS] = 100};

static bool remove_safeguard(const char *name)
{
    for (size_t i = 0; i < COUNT(safeguards); i++) {
        if (safeguards[i] && strcmp(safeguards[i], name) == 0)
            rri_removed_safeguard = (enum rri_safeguard)i;
    }
    return rri_removed_safeguard != RRI_NO_SAFEGUARD;
}

static bool parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"seconds", required_argument, NULL, SECONDS},
        {"kills", required_argument, NULL, KILLS},
        {"stops", required_argument, NULL, STOPS},
        {"rows", required_argument, NULL, ROWS},
        {"faults", required_argument, NULL, FAULTS},
        {"without", required_argument, NULL, GOALS},
        {0},
    };
    bool right = true;
    for (int option; right && (option = getopt_long(argc, argv, "", options, NULL)) >= 0;) {
        char *end = NULL;
        if (option < GOALS)
            goals[option] = strtoull(optarg, &end, 10);
        right = end ? end != optarg && !*end : option == GOALS && remove_safeguard(optarg);
    }
    return right && optind == argc && goals[FAULTS] > 0;
}

/* Where a pin is never revoked, only the other safeguards stand between a reader and a writer. */
static struct plot plot_to_expose(enum rri_safeguard removed, uint64_t *random)
{
    struct plot plot = plot_for_round(0, random);
    plot.writers = plot.streams = plot.chunk_rows = 1;
    plot.ring_rows = 3;
    plot.frame_words = 8;
    plot.leases = removed == RRI_SCAN_ORDER ? 2 : 0;
    plot.stall_timeout_ns = removed == RRI_REVOCATION_CHECK ? 0 : RR_FOREVER;
    return plot;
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
    return totals->rounds >= PLOT_CYCLE && (uint64_t)(elapsed / RR_SECOND) >= goals[SECONDS] &&
           totals->kills >= goals[KILLS] && totals->stops >= goals[STOPS] &&
           totals->verified >= goals[ROWS];
}

/* Faults cost more than rows, so they come slower while the rows lag behind their goal. */
static int64_t gap_for(const struct plot *plot, const struct totals *totals)
{
    bool lags = (double)totals->verified * (double)goals[KILLS] <
                (double)totals->kills * (double)goals[ROWS];
    bool quick = plot->frame_words <= 8 && !plot->paced;
    return (lags && quick ? plot->episodes ? 10 : 60 : 2) * MILLISECOND;
}

static void supervise(void *unused)
{
    (void)unused;
    EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    process_collect_failures();
    uint64_t random = chance_seed("torture");
    enum rri_safeguard removed = rri_removed_safeguard;
    struct totals totals = {0};
    const char *failure = NULL;
    int64_t began = now_ns();
    for (int64_t printed = began; !failure && !is_enough(&totals, now_ns() - began);) {
        struct plot plot =
            removed ? plot_to_expose(removed, &random) : plot_for_round(totals.rounds, &random);
        check_context("%s", story_describe(&plot));
        failure = round_run(&plot, goals[FAULTS], gap_for(&plot, &totals), &random, &totals);
        if (now_ns() - printed > 30 * RR_SECOND) {
            printed = now_ns();
            print_totals(&totals, printed - began);
        }
    }
    print_totals(&totals, now_ns() - began);
    if (removed)
        CHECKF(failure, "the lack of %s went unnoticed", safeguards[removed]);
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
