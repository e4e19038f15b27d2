/* No descriptor of ours is 0, 1 or 2.
 *
 * A process may have closed its standard streams, and the kernel hands out the lowest free number.
 * A table's file would then be the standard output, and the next puts() would overwrite its header.
 * So every descriptor that the library makes goes through this file. */
#ifndef RR_OS_DESCRIPTOR_H
#define RR_OS_DESCRIPTOR_H

#include "base/base.h"

/* Holds those of 0, 1 and 2 that are free, while a descriptor is made. Moving the descriptor
 * afterwards would be too late, since another thread may print in between. */
struct rri_low_descriptors {
    int held[3];
    int count;
};

void rri_hold_low_descriptors(struct rri_low_descriptors *low);

/* Frees them again, and returns `fd`: the new descriptor, or -1. Keeps errno. */
int rri_release_low_descriptors(struct rri_low_descriptors *low, int fd);

/* openat(), with O_CLOEXEC. */
int rri_open_at(int directory, const char *path, int flags, uint32_t mode);

/* Keeps errno. A negative descriptor is ignored. */
void rri_close(int fd);

#endif
