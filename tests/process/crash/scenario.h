/* A scenario is something that a process does, and what must hold when it is killed or stopped
 * part-way. The runner plays it once for every time that it passes a crash point.
 *
 * A feature joins by adding its points to src/base/testing.c, and a scenario that reaches them to
 * the list in runner.c. */
#ifndef TESTS_SCENARIO_H
#define TESTS_SCENARIO_H

#include "support/harness.h"

struct scenario {
    const char *name;
    void (*prepare)(void);
    /* In the victim, a child. */
    void (*act)(void);
    /* While the victim is dead, or stopped. */
    void (*meanwhile)(bool dead);
    /* Once it is dead, or has been resumed and has finished. */
    void (*afterwards)(bool dead);
};

/* What the victim tells the others, in units of the scenario's choosing. Zero at the start. */
struct progress {
    _Atomic uint64_t begun, done;
};
extern struct progress *progress;

/* Starts a child, and returns once it has stopped at this crash point. */
pid_t start_until_point(const char *point, void (*run)(void *));

extern const struct scenario creating_named, replacing, creating_unnamed;
extern const struct scenario writing_rows, writing_episodes, clearing, keeping_a_digest;
extern const struct scenario sampling, updating, updating_while_lapped;
extern const struct scenario writing_heaps, sampling_heaps;
extern const struct scenario consuming, leasing, waiting, polling;
extern const struct scenario saving, loading;
extern const struct scenario changing_rows, changing_while_lapped, refilling_boxes;
extern const struct scenario reading_boxes, summing_boxes, saving_boxes, packing_boxes;
extern const struct scenario writing_a_file, syncing_for_the_dead, replacing_a_file;
extern const struct scenario acting_for_a_packer, relaying, packing_while_lapped;
extern const struct scenario unpacking_across_a_gap, replacing_a_source, saving_beside_an_unpacker;

#endif
