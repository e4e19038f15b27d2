/* What the two files of the target `calls` share. */
#ifndef TESTS_CALLS_H
#define TESTS_CALLS_H

#include "fuzz.h"
#include "model.h"

#include "torture/checked_writer.h"

struct drawer {
    rr_sampler *sampler;
    struct views views;
};

struct reader {
    rr_follower *follower;
    struct views views;
    uint64_t cursors[MOST_RINGS];
    uint64_t successors[MOST_RINGS]; /* the row after the last that was read, or 0 */
    uint64_t lost;
    bool is_monitor;
};

/* A reader's state, and what that stands for. */
struct place {
    rr_buf state;
    uint64_t cursors[MOST_RINGS];
    uint64_t successors[MOST_RINGS];
};

struct game {
    struct input *input;
    struct model model;
    const struct checked_table *checked;
    struct ledger ledgers[MOST_RINGS];
    struct checked_writer writers[2];
    struct drawer drawers[2];
    struct reader readers[2]; /* the second is the named consumer, if there is one */
    struct place places[2];
    uint64_t acknowledged[MOST_RINGS];
    rr_lease *leases[3];
    rr_updater *updater;
};

bool is_named(const struct game *game, const struct reader *reader);
struct moment take_row(struct game *game);
struct reader *take_reader(struct game *game);

/* The next row that a reader can be given, or the head. */
uint64_t next_for(const struct game *game, const struct reader *reader, uint32_t ring);

/* Moves a reader's cursor on, and counts what it passes as lost. */
void pass_to(const struct game *game, struct reader *reader, uint32_t ring, uint64_t end);
void note_acknowledged(struct game *game, const struct reader *reader, const uint64_t *least);

/* Has a follower seek, wait, or save or take back its state. */
void steer_follower(struct game *game);

#endif
