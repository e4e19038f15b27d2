#include "round.h"

#include "process.h"
#include "route.h"
#include "support/child.h"
#include "support/timing.h"
#include "table_config.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#define MOST_DOWN 3
#define FAULTS_PER_INSPECTION 10

/* Long enough that only a hang runs it out, even at the lowest priority on a busy machine. */
#define HANG (6 * PATIENCE)

enum state {
    DEAD,
    STOPPED,
    RUNNING
};

struct round {
    struct checked_table checked;
    uint64_t *random;
    struct totals *totals;
    size_t count;
    struct actor actors[MOST_ACTORS];
    pid_t pids[MOST_ACTORS];
    enum state states[MOST_ACTORS];
    const char *failure;
};

/* What the actors share with the supervisor. */
struct board {
    struct score scores[MOST_ACTORS];
    struct ledger ledgers[MOST_RINGS];
};

static void fail(struct round *round, size_t which, const char *what, int status)
{
    static char message[200];
    if (!round->failure)
        round->failure = process_failure();
    if (round->failure)
        return;
    snprintf(message, sizeof message, "%s: %s %u, with status %#x", what,
             parts[round->actors[which].role].name, round->actors[which].seat, status);
    round->failure = message;
}

static void revive(struct round *round, size_t which)
{
    if (round->states[which] == STOPPED)
        child_resume(round->pids[which]);
    if (round->states[which] == DEAD) {
        round->actors[which].random = chance_below(round->random, UINT64_MAX);
        round->pids[which] = child_start(actor_run_process, &round->actors[which]);
    }
    round->states[which] = RUNNING;
}

/* Returns once the signal has taken effect. */
static void strike(struct round *round, size_t which, int signal)
{
    CHECK(round->pids[which] > 1);
    EQ(kill(round->pids[which], signal), 0);
    int status = child_wait(round->pids[which]);
    round->states[which] = WIFSTOPPED(status) ? STOPPED : DEAD;
    if (!WIFSTOPPED(status) && !(WIFSIGNALED(status) && WTERMSIG(status) == signal))
        fail(round, which, "crash", status);
}

static void look_for_failures(struct round *round)
{
    for (size_t i = 0; i < round->count; i++) {
        int status;
        if (round->states[i] == RUNNING && waitpid(round->pids[i], &status, WNOHANG) > 0) {
            round->states[i] = DEAD;
            fail(round, i, "crash", status);
        }
    }
    if (!round->failure)
        round->failure = process_failure();
}

static size_t count_down(const struct round *round)
{
    size_t down = 0;
    for (size_t i = 0; i < round->count; i++)
        down += round->states[i] != RUNNING;
    return down;
}

/* Whether the table's options let those that are down hold up the writers. */
static bool writers_may_wait(const struct round *round)
{
    const struct table_config *config = &round->checked.config;
    bool may = false;
    for (size_t i = 0; i < round->count; i++) {
        enum role role = round->actors[i].role;
        if (round->states[i] != RUNNING)
            may |= role == CONSUMES || (role == SAMPLES && config->paced) ||
                   (role >= PACKS && config->consumer);
        if (round->states[i] == STOPPED)
            may |= role != WRITES && config->stall_timeout_ns == RR_FOREVER;
    }
    return may;
}

/* Every call of whoever runs must return. Writers must lap their rings, unless they may wait; and
 * if nobody is down, readers must get rows. */
static void inspect(struct round *round)
{
    uint64_t lap = config_lap(&round->checked.config);
    uint64_t turns[MOST_ACTORS];
    uint64_t rows[MOST_ACTORS];
    for (size_t i = 0; i < round->count; i++) {
        const struct actor *actor = &round->actors[i];
        turns[i] = actor->score->turns + 2;
        rows[i] = actor->score->rows;
        rows[i] += actor->role == WRITES ? lap * !writers_may_wait(round) : !count_down(round);
    }
    int64_t deadline = now_ns() + HANG;
    for (size_t i = 0; i < round->count; i++) {
        const struct score *score = round->actors[i].score;
        while (round->states[i] == RUNNING && !round->failure &&
               (score->turns < turns[i] || score->rows < rows[i])) {
            sleep_ns(MILLISECOND / 2);
            look_for_failures(round);
            if (now_ns() > deadline)
                fail(round, i, score->turns < turns[i] ? "hang" : "hang, though calls return", 0);
        }
    }
}

static void revive_all(struct round *round)
{
    for (size_t i = 0; i < round->count; i++)
        revive(round, i);
}

/* Writers are few, and get more than their share. False if the victim was dead already. */
static bool try_fault(struct round *round)
{
    bool writer = chance_below(round->random, 4) == 0;
    size_t victim =
        chance_below(round->random, writer ? round->checked.config.writers : round->count);
    if (round->states[victim] == DEAD)
        return false;
    bool stops = round->states[victim] == RUNNING && round->totals->stops <= round->totals->kills;
    strike(round, victim, stops ? SIGSTOP : SIGKILL);
    *(stops ? &round->totals->stops : &round->totals->kills) += 1;
    return true;
}

static void torment(struct round *round, uint64_t faults, int64_t longest_gap_ns)
{
    for (uint64_t done = 0; done < faults && !round->failure;) {
        if (done % FAULTS_PER_INSPECTION == 0) {
            revive_all(round);
            inspect(round);
        }
        sleep_ns((int64_t)chance_below(round->random, (uint64_t)longest_gap_ns));
        done += try_fault(round);
        if (done % FAULTS_PER_INSPECTION == FAULTS_PER_INSPECTION / 2)
            inspect(round);
        do {
            revive(round, chance_below(round->random, round->count));
        } while (count_down(round) > MOST_DOWN);
        look_for_failures(round);
    }
}

/* The supervisor is a subreaper, so it also waits for the children of actors that it killed. */
static void end_all(struct round *round)
{
    for (size_t i = 0; i < round->count; i++) {
        if (round->states[i] != DEAD)
            strike(round, i, SIGKILL);
    }
    while (wait(NULL) > 0) {
    }
    look_for_failures(round);
}

static void add_up(const struct round *round)
{
    struct totals *totals = round->totals;
    for (size_t i = 0; i < round->count; i++) {
        const struct actor *actor = &round->actors[i];
        /* The ends of a channel count its messages. */
        if (actor->role != PACKS && actor->role != UNPACKS)
            *(actor->role == WRITES ? &totals->written : &totals->verified) += actor->score->rows;
        totals->forks += actor->score->forks;
    }
    rr_counters counters = {.size = sizeof counters};
    OK(rr_count(round->checked.table, &counters));
    totals->revocations += counters.revocations;
    totals->rounds++;
}

static void cast(struct round *round, struct route *route, struct board *board)
{
    const struct table_config *config = &round->checked.config;
    if (route) {
        round->count = route_cast(config, round->actors);
    } else {
        round->count = actors_cast(config, round->actors);
        /* These are no part of the cast that threads play too: they read with no pin, and so race.
         */
        round->actors[round->count++] = (struct actor){.role = REPLAYS};
        round->actors[round->count++] = (struct actor){.role = USES_OFFSETS};
    }
    if (config->changing)
        round->actors[round->count++] = (struct actor){.role = UPDATES};
    bool may_wait = config->consumer || config->paced || config->stall_timeout_ns;
    for (size_t i = 0; i < round->count; i++) {
        round->actors[i].checked = round->checked;
        round->actors[i].route = route;
        round->actors[i].score = &board->scores[i];
        round->actors[i].write_timeout_ns = may_wait ? READ_TIMEOUT : 0;
    }
}

const char *round_run(const struct table_config *config, bool parcels, uint64_t faults,
                      int64_t longest_gap_ns, uint64_t *random, struct totals *totals)
{
    static struct board *board;
    if (!board)
        board = shared_memory(sizeof *board);
    memset(board, 0, sizeof *board);
    struct round round = {.checked = {.config = *config, .ledgers = board->ledgers},
                          .random = random,
                          .totals = totals};
    struct route route;
    if (parcels)
        route_open(&route, &round.checked.config, random);
    checked_create(&round.checked);
    cast(&round, parcels ? &route : NULL, board);
    torment(&round, parcels ? faults / 2 + 1 : faults, longest_gap_ns);
    end_all(&round);
    if (parcels && !round.failure) {
        route_upset(&route);
        torment(&round, faults / 2, longest_gap_ns);
        end_all(&round);
    }
    if (!round.failure && parcels)
        route_check_remains(&route, &round.checked);
    else if (!round.failure)
        checked_check_remains(&round.checked);
    if (parcels)
        route_close(&route);
    add_up(&round);
    checked_remove(&round.checked);
    return round.failure;
}
