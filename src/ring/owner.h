/* Who holds a seat or a slot, and in what state. */
#ifndef RR_RING_OWNER_H
#define RR_RING_OWNER_H

#include "ring/shared.h"

enum rri_state {
    RRI_FREE,
    RRI_ALIVE,
    RRI_WAITING,
    RRI_STOPPED,
    RRI_DEAD,
};

/* Call these two while holding the seat's or the slot's lock. */
void rri_owner_enter(struct rri_owner *owner);
void rri_owner_leave(struct rri_owner *owner);

/* A wait lasts until a call gets through, however many calls time out meanwhile. Otherwise a caller
 * that polls would never be seen to be stuck. These show that a call sleeps, and that it has timed
 * out. `shown` is whether the same call has slept before. */
void rri_owner_waits(struct rri_owner *owner, enum rri_reason reason, bool shown);
void rri_owner_times_out(struct rri_owner *owner, enum rri_reason reason, bool shown);

struct rri_owner_status {
    enum rri_state state;
    uint32_t pid;
    bool is_caller;         /* the process that looks */
    enum rri_reason reason; /* of the wait, whether it is inside a call or polls */
    bool polls;             /* it is between calls, which have been timing out for a second */
    double waited;          /* in seconds */
    char name[RRI_PROCESS_NAME + 1];
};

/* Looks at the owner whose lock is on `byte`. It writes nothing, and takes no lock. */
struct rri_owner_status rri_look_at_owner(const struct rri_owner *owner, int fd, uint64_t byte);

/* One pass over many owners, in search of a seat or a slot to take. Only `fd` is to be set. */
struct rri_roll_call {
    int fd;
    uint32_t asked;      /* owners whose lock was looked up */
    uint32_t living_pid; /* the last one that was found to exist */
    uint64_t pid_namespace;
};

/* The kernel goes through all of a file's locks to answer for one. So past the first few dozen
 * owners, this asks only whether their process exists. That can be wrong, as for a zombie, so a
 * caller that finds no place must still try them all. */
bool rri_seems_held(struct rri_roll_call *roll_call, const struct rri_owner *owner, uint64_t byte);

const char *rri_state_name(enum rri_state state);

/* Appends "pid 71 (python, stopped)", and says so if that is the calling process. */
void rri_append_owner(char *text, size_t size, const struct rri_owner_status *owner);

/* The owners that somebody waits for, summed up for a message. */
struct rri_owner_summary {
    uint32_t counts[RRI_DEAD + 1];
    uint32_t seen;
    uint32_t callers; /* how many of them are the calling process */
    struct rri_owner_status last;
};

/* Each look at an owner costs system calls. So a summary stops at a few dozen, or once a few are
 * running, which shows that the fault is not that all have gone. */
bool rri_summary_has_room(const struct rri_owner_summary *summary);
void rri_summary_add(struct rri_owner_summary *summary, struct rri_owner_status owner);

/* Appends "no writer is attached", "the writer is pid 71 (python, dead)" or
 * "writers: 2 alive, 1 dead". */
void rri_append_summary(char *text, size_t size, const struct rri_owner_summary *summary,
                        const char *noun);

#endif
