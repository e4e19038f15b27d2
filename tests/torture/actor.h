/* Actors: each uses a checked table in one way, turn after turn, and checks all that it is given.
 * An actor may be a process or a thread. */
#ifndef TESTS_ACTOR_H
#define TESTS_ACTOR_H

#include "checked_writer.h"
#include "views.h"

enum role {
    WRITES,
    SAMPLES,
    FOLLOWS,
    CONSUMES,
    LEASES,
    TAKES_LATEST,
    AUDITS,
    REPLAYS,
    USES_OFFSETS,
    UPDATES,
    PACKS,
    UNPACKS,
    FOLLOWS_ARRIVALS,
    SAMPLES_ARRIVALS,
    SAVES_ARRIVALS,
    ROLES
};

/* What others can see of an actor. It outlives the actor's process. */
struct score {
    alignas(RRI_LINE) _Atomic uint64_t turns;
    _Atomic uint64_t rows; /* written, or read and checked */
    _Atomic uint64_t forks;
};

/* What a follower expects of each ring. */
struct trail {
    uint64_t next[MOST_RINGS];       /* serial */
    uint64_t successors[MOST_RINGS]; /* the row after the last that was read, or 0 */
    bool begun[MOST_RINGS];
    uint32_t rings_begun;
    uint64_t skipped;
    uint64_t lost_unseen; /* before some ring's first delivery */
    uint64_t lost_before; /* by the follower whose state this one has taken */
};

struct actor {
    enum role role;
    uint32_t seat;
    uint64_t random;
    int64_t write_timeout_ns; /* 0 if the table gives a writer no right to wait */
    struct checked_table checked;
    struct route *route; /* NULL unless the table's rows travel to another */
    struct score *score;

    bool is_open;
    struct checked_writer writer;
    rr_sampler *sampler;
    rr_follower *follower;
    rr_updater *updater;
    rr_lease *leases[2];
    struct views views;
    struct trail trail;
    struct replay *replay;
    struct window *window;
    struct relay *relay;
};

struct part {
    const char *name;
    void (*open)(struct actor *actor);
    uint64_t (*turn)(struct actor *actor); /* returns the rows that it wrote or checked */
};

extern const struct part parts[ROLES];

enum {
    MOST_ACTORS = 12
};

/* Sets the role and seat of each actor that a config calls for, and returns how many there are. */
size_t actors_cast(const struct table_config *config, struct actor *actors);

/* Opens what the actor needs if that is not open, takes a turn, and sometimes closes it again. */
void actor_turn(struct actor *actor);
void actor_close(struct actor *actor);

static inline uint64_t actor_pick(struct actor *actor, uint64_t bound)
{
    return chance_below(&actor->random, bound);
}

/* Once all actors are gone: checks that the table holds all that it should, and can be used. */
void checked_check_remains(const struct checked_table *checked);

/* For the files of the actors. */
#define READ_TIMEOUT (RR_SECOND / 500)
#define MOST_VIEWS 300
size_t actor_room(const struct actor *actor);
void follower_open(struct actor *actor);
uint64_t follower_read(struct actor *actor);
uint64_t follower_lease(struct actor *actor);
void replayer_open(struct actor *actor);
uint64_t replayer_turn(struct actor *actor);
void replayer_close(struct actor *actor);
void offsets_open(struct actor *actor);
uint64_t offsets_turn(struct actor *actor);
void offsets_close(struct actor *actor);
void updater_open(struct actor *actor);
uint64_t updater_turn(struct actor *actor);
void packer_open(struct actor *actor);
uint64_t packer_turn(struct actor *actor);
void unpacker_open(struct actor *actor);
uint64_t unpacker_turn(struct actor *actor);
void relay_close(struct actor *actor);
void arrivals_open(struct actor *actor);
uint64_t arrivals_follow(struct actor *actor);
uint64_t arrivals_sample(struct actor *actor);
uint64_t arrivals_save(struct actor *actor);

/* Whether a writer may have evicted one of the `behind` rows before this one, or itself. */
bool may_be_gone(const struct checked_table *checked, struct moment at, uint32_t behind);

static inline uint64_t trail_lost(const struct actor *actor)
{
    return actor->trail.lost_before + rr_follower_lost(actor->follower);
}

#endif
