#include "process.h"

#include "support/child.h"
#include "support/options.h"

#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define TURNS_PER_FORK 2000

static struct {
    _Atomic bool ready;
    char message[3000];
} * failures;

#define MOST_FAILURES 16

static _Atomic uint32_t *failure_count;

/* Each has a message of its own, since any may be killed halfway through writing it. */
static void record_failure(const char *message)
{
    uint32_t index = atomic_fetch_add(failure_count, 1) % MOST_FAILURES;
    snprintf(failures[index].message, sizeof failures[index].message, "%s", message);
    failures[index].ready = true;
    _exit(1);
}

void process_collect_failures(void)
{
    failures = shared_memory(MOST_FAILURES * sizeof *failures);
    failure_count = shared_memory(sizeof *failure_count);
}

const char *process_failure(void)
{
    for (size_t i = 0; i < MOST_FAILURES; i++) {
        if (failures[i].ready)
            return failures[i].message;
    }
    return NULL;
}

static uint64_t jitter_state;

static void arm_jitter(void)
{
    long microseconds = 20 + (long)chance_below(&jitter_state, 1000);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

/* The scheduler alone would interrupt an actor only some hundred times a second. This does it
 * thousands of times, and so also on one core. It interrupts system calls too. */
static void jitter(int signal)
{
    (void)signal;
    int error = errno;
    nanosleep(&(struct timespec){.tv_nsec = (long)chance_below(&jitter_state, 400000)}, NULL);
    arm_jitter();
    errno = error;
}

static void begin_jitter(uint64_t seed)
{
    jitter_state = seed;
    EQ(sigaction(SIGALRM, &(struct sigaction){.sa_handler = jitter}, NULL), 0);
    arm_jitter();
}

/* What a child inherits is refused, and closing it must not disturb the parent. The table works. */
static void run_forked(void *argument)
{
    struct actor *actor = argument;
    check_report_to(record_failure);
    if (actor->writer.handle)
        FAILS(rr_commit(actor->writer.handle, NULL), RR_CLOSED, "fork");
    if (actor->sampler)
        FAILS(rr_available(actor->sampler, &(uint64_t){0}), RR_CLOSED, "fork");
    if (actor->follower)
        FAILS(rr_ack(actor->follower), RR_CLOSED, "fork");
    /* Not through the checked writer, which would enter a cut. */
    rr_writer_close(actor->writer.handle);
    actor->writer.handle = NULL;
    actor_close(actor);

    struct score unseen = {0};
    struct actor child = {.role = actor_pick(actor, 2) ? TAKES_LATEST : AUDITS,
                          .random = actor->random,
                          .checked = actor->checked,
                          .score = &unseen};
    actor_turn(&child);
    actor_close(&child);
    rr_close(child.checked.table);
}

void actor_run_process(void *argument)
{
    struct actor *actor = argument;
    check_report_to(record_failure);
    begin_jitter(scramble(actor->random));
    if (actor_pick(actor, 2))
        actor->checked.table = checked_open(&actor->checked, false);
    for (;;) {
        actor_turn(actor);
        if (actor_pick(actor, TURNS_PER_FORK) == 0) {
            child_join(child_start(run_forked, actor));
            rri_tally(&actor->score->forks, 1);
        }
    }
}
