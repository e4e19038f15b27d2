#include "ring/holder.h"

#include "os/lock.h"
#include "os/text.h"

#include <string.h>

void rri_holder_enter(struct rri_holder *holder)
{
    struct rri_identity self = rri_identify_self();
    for (size_t i = 0; i < RRI_COUNT_OF(holder->name); i++) {
        uint64_t word;
        memcpy(&word, self.name + i * sizeof word, sizeof word);
        RRI_POKE(&holder->name[i], word);
    }
    RRI_POKE(&holder->pid_namespace, self.pid_namespace);
    RRI_POKE(&holder->reason, RRI_NOT_WAITING);
    atomic_store(&holder->pid, self.pid);
}

void rri_holder_leave(struct rri_holder *holder)
{
    atomic_store(&holder->pid, 0);
}

struct rri_sighting rri_holder_sight(const struct rri_holder *holder, int fd, uint64_t byte)
{
    struct rri_sighting sighting = {.pid = atomic_load(&holder->pid)};
    if (sighting.pid == 0)
        return sighting;
    for (size_t i = 0; i < RRI_COUNT_OF(holder->name); i++) {
        uint64_t word = RRI_PEEK(&holder->name[i]);
        memcpy(sighting.name + i * sizeof word, &word, sizeof word);
    }
    uint32_t reason = atomic_load(&holder->reason);
    if (!rri_lock_is_held(fd, byte)) {
        /* It may have left in good order since the pid was read. */
        sighting.state = atomic_load(&holder->pid) == sighting.pid ? RRI_DEAD : RRI_FREE;
    } else if (rri_is_stopped(sighting.pid, RRI_PEEK(&holder->pid_namespace))) {
        sighting.state = RRI_STOPPED;
    } else if (reason != RRI_NOT_WAITING && reason < RRI_REASONS) {
        sighting.state = RRI_WAITING;
        sighting.reason = (enum rri_reason)reason;
        sighting.waiting_since = RRI_PEEK(&holder->waiting_since);
    } else {
        sighting.state = RRI_ALIVE;
    }
    return sighting;
}

const char *rri_state_name(enum rri_state state)
{
    static const char *const names[] = {"free", "alive", "waiting", "stopped", "dead"};
    return names[state];
}

void rri_append_sighting(char *text, size_t size, const struct rri_sighting *sighting)
{
    if (sighting->state == RRI_FREE)
        rri_append(text, size, "no process");
    else
        rri_append(text, size, "pid %u (%s, %s)", sighting->pid, sighting->name,
                   rri_state_name(sighting->state));
}

bool rri_crowd_has_room(const struct rri_crowd *crowd)
{
    return crowd->seen < 64;
}

void rri_crowd_add(struct rri_crowd *crowd, struct rri_sighting sighting)
{
    if (sighting.state == RRI_FREE)
        return;
    crowd->counts[sighting.state]++;
    crowd->seen++;
    crowd->last = sighting;
}

void rri_append_crowd(char *text, size_t size, const struct rri_crowd *crowd, const char *noun)
{
    if (crowd->seen == 0) {
        rri_append(text, size, "no %s is attached", noun);
    } else if (crowd->seen == 1) {
        rri_append(text, size, "the %s is ", noun);
        rri_append_sighting(text, size, &crowd->last);
    } else {
        rri_append(text, size, "%s%ss", rri_crowd_has_room(crowd) ? "" : "the first ", noun);
        const char *separator = ":";
        for (enum rri_state state = RRI_ALIVE; state <= RRI_DEAD; state++) {
            if (crowd->counts[state] == 0)
                continue;
            rri_append(text, size, "%s %u %s", separator, crowd->counts[state],
                       rri_state_name(state));
            separator = ",";
        }
    }
}
