/* Kills, and separately stops, a real process at every crash point. */
#include "scenario.h"

#include "os/testing.h"

#include <sys/wait.h>

static const struct scenario *const scenarios[] = {
    &creating_named, &replacing,     &creating_unnamed,      &writing_rows, &writing_episodes,
    &sampling,       &updating,      &updating_while_lapped, &consuming,    &leasing,
    &waiting,        &writing_heaps, &sampling_heaps,
};

struct progress *progress;

/* Where the last child stopped. A fork keeps the addresses of string literals. */
static const char **stopped_at;

/* A child stops at the point with this name or, if there is none, after passing this many. */
static const char *wanted_point;
static int points_to_pass;

static void stop_if_due(const char *point)
{
    if (wanted_point ? strcmp(point, wanted_point) != 0 : points_to_pass-- > 0)
        return;
    rri_crash_hook = NULL;
    if (stopped_at)
        *stopped_at = point;
    child_pause();
}

static pid_t start_with_hook(void (*run)(void *), void *argument)
{
    rri_crash_hook = stop_if_due;
    pid_t child = child_start(run, argument);
    rri_crash_hook = NULL;
    return child;
}

pid_t start_until_point(const char *point, void (*run)(void *))
{
    wanted_point = point;
    pid_t child = start_with_hook(run, NULL);
    wanted_point = NULL;
    CHECKF(WIFSTOPPED(child_wait(child)), "a bystander never reached %s", point);
    return child;
}

static void act(void *scenario)
{
    ((const struct scenario *)scenario)->act();
}

/* Returns the point at which the victim was struck, or NULL if it ran out of points. */
static const char *play_scenario(const struct scenario *scenario, int pass, bool dead)
{
    check_context("%s, after %d points", scenario->name, pass);
    uint64_t mark = keep_mark();
    progress->begun = progress->done = 0;
    scenario->prepare();
    points_to_pass = pass;
    pid_t victim = start_with_hook(act, (void *)scenario);
    int status = child_wait(victim);
    CHECKF(status == 0 || WIFSTOPPED(status), "the victim failed with status %#x", status);
    const char *point = status == 0 ? NULL : *stopped_at;
    if (point) {
        check_context("%s, at %s after %d points", scenario->name, point, pass);
        if (dead)
            child_kill(victim);
        scenario->meanwhile(dead);
        if (!dead) {
            child_resume(victim);
            child_join(victim);
        }
    }
    scenario->afterwards(point && dead);
    release_since(mark);
    OK(rr_gc(NULL));
    EQ(count_entries(scratch_dir()), 0);
    return point;
}

static size_t index_of_point(const char *point)
{
    size_t index = 0;
    while (rri_crash_points[index] && (!point || strcmp(rri_crash_points[index], point) != 0))
        index++;
    CHECKF(!point || rri_crash_points[index], "%s is not in the list of crash points", point);
    return index;
}

static void strike_everywhere(bool dead)
{
    progress = shared_memory(sizeof *progress);
    stopped_at = shared_memory(sizeof *stopped_at);
    size_t point_count = index_of_point(NULL);
    bool *reached = new_zeroed(point_count, sizeof *reached);
    for (size_t i = 0; i < COUNT(scenarios); i++) {
        const char *point = NULL;
        for (int pass = 0; (point = play_scenario(scenarios[i], pass, dead)); pass++)
            reached[index_of_point(point)] = true;
    }
    check_context("in the end");
    for (size_t i = 0; i < point_count; i++)
        CHECKF(reached[i], "no scenario reaches %s", rri_crash_points[i]);
}

TEST(crash, a_kill_at_any_point_harms_nobody)
{
    strike_everywhere(true);
}

TEST(crash, a_stop_at_any_point_harms_nobody)
{
    strike_everywhere(false);
}
