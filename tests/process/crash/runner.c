/* Kills, and separately stops, a real process at every crash point. */
#include "scenario.h"

#include "base/testing.h"

#include <sys/wait.h>

static const struct scenario *const scenarios[] = {
    &creating_named,
    &replacing,
    &creating_unnamed,
    &writing_rows,
    &writing_episodes,
    &clearing,
    &keeping_a_digest,
    &sampling,
    &updating,
    &updating_while_lapped,
    &consuming,
    &leasing,
    &waiting,
    &writing_heaps,
    &sampling_heaps,
    &saving,
    &loading,
    &writing_a_file,
    &syncing_for_the_dead,
    &replacing_a_file,
    &polling,
    &acting_for_a_packer,
    &relaying,
    &packing_while_lapped,
    &unpacking_across_a_gap,
    &replacing_a_source,
    &saving_beside_an_unpacker,
    &changing_rows,
    &changing_while_lapped,
    &refilling_boxes,
    &reading_boxes,
    &summing_boxes,
    &saving_boxes,
    &packing_boxes,
};

struct progress *progress;

/* A child stops when it comes to this point, having passed it so many times. */
static const char *wanted_point;
static uint64_t passes_left;

/* In shared memory: how often the victim of a rehearsal passed each point. */
static uint64_t *passes;

static void stop_if_due(const char *point)
{
    if (strcmp(point, wanted_point) == 0 && passes_left-- == 0)
        child_pause();
}

static void count_pass(const char *point)
{
    size_t index = 0;
    while (rri_crash_points[index] && strcmp(rri_crash_points[index], point) != 0)
        index++;
    CHECKF(rri_crash_points[index], "%s is not in the list of crash points", point);
    passes[index]++;
}

/* With no point, the child counts the points that it passes. */
static pid_t start_with_hook(const char *point, uint64_t pass, void (*run)(void *), void *argument)
{
    wanted_point = point;
    passes_left = pass;
    rri_crash_hook = point ? stop_if_due : count_pass;
    pid_t child = child_start(run, argument);
    rri_crash_hook = NULL;
    return child;
}

pid_t start_until_point(const char *point, void (*run)(void *))
{
    pid_t child = start_with_hook(point, 0, run, NULL);
    CHECKF(WIFSTOPPED(child_wait(child)), "a bystander never reached %s", point);
    return child;
}

static void act(void *scenario)
{
    ((const struct scenario *)scenario)->act();
}

/* False if the victim was not struck: how often a wait goes round differs from run to run. */
static bool play_scenario(const struct scenario *scenario, const char *point, uint64_t pass,
                          bool dead)
{
    check_context("%s, pass %d of %s", scenario->name, (int)pass, point ? point : "a rehearsal");
    uint64_t mark = keep_mark();
    progress->begun = progress->done = 0;
    scenario->prepare();
    pid_t victim = start_with_hook(point, pass, act, (void *)scenario);
    int status = child_wait(victim);
    bool struck = WIFSTOPPED(status);
    CHECKF(struck || status == 0, "the victim failed with status %#x", status);
    if (struck && dead) {
        child_kill(victim);
        scenario->meanwhile(true);
    } else if (struck) {
        scenario->meanwhile(false);
        child_resume(victim);
        child_join(victim);
    }
    scenario->afterwards(struck && dead);
    release_since(mark);
    OK(rr_gc(NULL));
    EQ(count_entries(scratch_dir()), 0);
    return struck;
}

static void strike_everywhere(bool dead)
{
    size_t point_count = 0;
    while (rri_crash_points[point_count])
        point_count++;
    progress = shared_memory(sizeof *progress);
    passes = shared_memory(point_count * sizeof *passes);
    uint64_t *strikes = new_zeroed(point_count, sizeof *strikes);
    for (size_t i = 0; i < COUNT(scenarios); i++) {
        memset(passes, 0, point_count * sizeof *passes);
        play_scenario(scenarios[i], NULL, 0, dead);
        for (size_t point = 0; point < point_count; point++)
            for (uint64_t pass = 0; pass < passes[point]; pass++)
                strikes[point] += play_scenario(scenarios[i], rri_crash_points[point], pass, dead);
    }
    check_context("in the end");
    for (size_t point = 0; point < point_count; point++)
        CHECKF(strikes[point] > 0, "no scenario reaches %s", rri_crash_points[point]);
}

TEST(crash, a_kill_at_any_point_harms_nobody)
{
    strike_everywhere(true);
}

TEST(crash, a_stop_at_any_point_harms_nobody)
{
    strike_everywhere(false);
}
