/* Who holds a seat or a slot, and in what state. */
#ifndef RR_RING_HOLDER_H
#define RR_RING_HOLDER_H

#include "ring/shared.h"

enum rri_state {
    RRI_FREE,
    RRI_ALIVE,
    RRI_WAITING,
    RRI_STOPPED,
    RRI_DEAD,
};

/* Call these two while holding the lock. */
void rri_holder_enter(struct rri_holder *holder);
void rri_holder_leave(struct rri_holder *holder);

struct rri_sighting {
    enum rri_state state;
    uint32_t pid;
    enum rri_reason reason;
    int64_t waiting_since;
    char name[RRI_PROCESS_NAME + 1];
};

/* Looks at the holder whose lock is on `byte`. It writes nothing, and takes no lock. */
struct rri_sighting rri_holder_sight(const struct rri_holder *holder, int fd, uint64_t byte);

const char *rri_state_name(enum rri_state state);

/* Appends "pid 71 (python, stopped)". */
void rri_append_sighting(char *text, size_t size, const struct rri_sighting *sighting);

/* The holders that somebody waits for, summed up for a message. */
struct rri_crowd {
    uint32_t counts[RRI_DEAD + 1];
    uint32_t seen;
    struct rri_sighting last;
};

/* Each sighting costs system calls, so a crowd stops at a few dozen. */
bool rri_crowd_has_room(const struct rri_crowd *crowd);
void rri_crowd_add(struct rri_crowd *crowd, struct rri_sighting sighting);

/* Appends "no writer is attached", "the writer is pid 71 (python, dead)" or
 * "writers: 2 alive, 1 dead". */
void rri_append_crowd(char *text, size_t size, const struct rri_crowd *crowd, const char *noun);

#endif
