/* One process's way to the words that all of a table's rings share. */
#ifndef RR_RING_SHARED_H
#define RR_RING_SHARED_H

#include "format/words.h"

struct rri_shared_words {
    struct rri_control *control;
    struct rri_slot *slots;
    struct rri_lease_word *leases;
    uint32_t slot_count;
    uint32_t lease_count;
    int fd;         /* holds no slot's or seat's lock, so it can probe them all */
    bool read_only; /* a monitor's: it can neither claim a slot nor arm a bell */
    bool on_disk;
    const char *name; /* the table's, for messages */
    const char *path; /* NULL until the file has its name */
};

/* No slot past this many was ever claimed. */
RRI_INLINE uint32_t rri_slots_used(const struct rri_shared_words *shared)
{
    return (uint32_t)rri_min(RRI_PEEK(&shared->control->slots_used), shared->slot_count);
}

#endif
