#include "ring/owner.h"

#include "base/text.h"
#include "os/lock.h"
#include "os/sleep.h"

#include <string.h>

/* A caller that has not tried again for this long has stopped polling. */
#define POLL_GAP_SECONDS 3

#define MOST_ASKED 32
#define MOST_SUMMED_UP 64
#define ENOUGH_RUNNING 4

void rri_owner_enter(struct rri_owner *owner)
{
    struct rri_identity self = rri_identify_self();
    for (size_t i = 0; i < RRI_COUNT_OF(owner->name); i++) {
        uint64_t word;
        memcpy(&word, self.name + i * sizeof word, sizeof word);
        RRI_POKE(&owner->name[i], word);
    }
    RRI_POKE(&owner->pid_namespace, self.pid_namespace);
    RRI_POKE(&owner->reason, RRI_NOT_WAITING);
    atomic_store(&owner->pid, self.pid);
}

void rri_owner_leave(struct rri_owner *owner)
{
    atomic_store(&owner->pid, 0);
}

static uint64_t nanoseconds_waited(const struct rri_owner *owner, int64_t now)
{
    return rri_sub_sat((uint64_t)now, (uint64_t)RRI_PEEK(&owner->waiting_since));
}

static bool timed_out_lately(uint32_t word, uint64_t waited)
{
    return word & RRI_TIMED_OUT &&
           waited / RR_SECOND < (word >> RRI_TIMED_OUT_SHIFT) + POLL_GAP_SECONDS;
}

static void begin_or_continue_wait(struct rri_owner *owner, int64_t now)
{
    if (!timed_out_lately(RRI_PEEK(&owner->reason), nanoseconds_waited(owner, now)))
        RRI_POKE(&owner->waiting_since, now);
}

void rri_owner_waits(struct rri_owner *owner, enum rri_reason reason, bool shown)
{
    if (!shown)
        begin_or_continue_wait(owner, rri_coarse_wall_now());
    RRI_POKE(&owner->reason, reason);
}

void rri_owner_times_out(struct rri_owner *owner, enum rri_reason reason, bool shown)
{
    int64_t now = rri_coarse_wall_now();
    if (!shown)
        begin_or_continue_wait(owner, now);
    /* After 194 days the seconds wrap round, and the wait starts anew. */
    uint32_t seconds = (uint32_t)(nanoseconds_waited(owner, now) / RR_SECOND);
    RRI_POKE(&owner->reason, reason | RRI_TIMED_OUT | seconds << RRI_TIMED_OUT_SHIFT);
}

static void look_at_wait(const struct rri_owner *owner, uint32_t word,
                         struct rri_owner_status *status)
{
    uint32_t reason = word & RRI_TIMED_OUT ? word % RRI_TIMED_OUT : word;
    bool polls = timed_out_lately(word, nanoseconds_waited(owner, rri_coarse_wall_now())) &&
                 word >> RRI_TIMED_OUT_SHIFT > 0;
    status->state = RRI_ALIVE;
    if (reason == RRI_NOT_WAITING || reason >= RRI_REASONS || (word & RRI_TIMED_OUT && !polls))
        return;
    status->state = polls ? RRI_ALIVE : RRI_WAITING;
    status->reason = (enum rri_reason)reason;
    status->polls = polls;
    status->waited = (double)nanoseconds_waited(owner, rri_wall_now()) / 1e9;
}

struct rri_owner_status rri_look_at_owner(const struct rri_owner *owner, int fd, uint64_t byte)
{
    struct rri_owner_status status = {.pid = atomic_load(&owner->pid)};
    if (status.pid == 0)
        return status;
    for (size_t i = 0; i < RRI_COUNT_OF(owner->name); i++) {
        uint64_t word = RRI_PEEK(&owner->name[i]);
        memcpy(status.name + i * sizeof word, &word, sizeof word);
    }
    uint32_t reason = atomic_load(&owner->reason);
    status.is_caller = rri_is_self(status.pid, RRI_PEEK(&owner->pid_namespace));
    if (!rri_lock_is_held(fd, byte)) {
        /* It may have left in good order since the pid was read. */
        status.state = atomic_load(&owner->pid) == status.pid ? RRI_DEAD : RRI_FREE;
    } else if (rri_is_stopped(status.pid, RRI_PEEK(&owner->pid_namespace))) {
        status.state = RRI_STOPPED;
    } else {
        look_at_wait(owner, reason, &status);
    }
    return status;
}

bool rri_seems_held(struct rri_roll_call *roll_call, const struct rri_owner *owner, uint64_t byte)
{
    uint32_t pid = RRI_PEEK(&owner->pid);
    if (pid == 0)
        return false;
    if (roll_call->asked++ == MOST_ASKED)
        roll_call->pid_namespace = rri_own_pid_namespace();
    if (roll_call->asked <= MOST_ASKED ||
        RRI_PEEK(&owner->pid_namespace) != roll_call->pid_namespace)
        return rri_lock_is_held(roll_call->fd, byte);
    if (pid != roll_call->living_pid && !rri_process_exists(pid))
        return false;
    roll_call->living_pid = pid;
    return true;
}

const char *rri_state_name(enum rri_state state)
{
    static const char *const names[] = {"free", "alive", "waiting", "stopped", "dead"};
    return names[state];
}

void rri_append_owner(char *text, size_t size, const struct rri_owner_status *owner)
{
    if (owner->state == RRI_FREE)
        rri_append(text, size, "no process");
    else
        rri_append(text, size, "pid %u (%s, %s)%s", owner->pid, owner->name,
                   rri_state_name(owner->state), owner->is_caller ? ", which is this process" : "");
}

bool rri_summary_has_room(const struct rri_owner_summary *summary)
{
    return summary->seen < MOST_SUMMED_UP &&
           summary->counts[RRI_ALIVE] + summary->counts[RRI_WAITING] < ENOUGH_RUNNING;
}

void rri_summary_add(struct rri_owner_summary *summary, struct rri_owner_status owner)
{
    if (owner.state == RRI_FREE)
        return;
    summary->counts[owner.state]++;
    summary->seen++;
    summary->callers += owner.is_caller;
    summary->last = owner;
}

void rri_append_summary(char *text, size_t size, const struct rri_owner_summary *summary,
                        const char *noun)
{
    if (summary->seen == 0) {
        rri_append(text, size, "no %s is attached", noun);
    } else if (summary->seen == 1) {
        rri_append(text, size, "the %s is ", noun);
        rri_append_owner(text, size, &summary->last);
    } else {
        rri_append(text, size, "%s%ss", rri_summary_has_room(summary) ? "" : "the first ", noun);
        const char *separator = ":";
        for (enum rri_state state = RRI_ALIVE; state <= RRI_DEAD; state++) {
            if (summary->counts[state] == 0)
                continue;
            rri_append(text, size, "%s %u %s", separator, summary->counts[state],
                       rri_state_name(state));
            separator = ",";
        }
    }
}
