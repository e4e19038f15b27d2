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
