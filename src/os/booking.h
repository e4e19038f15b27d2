/* Notices of memory that creators of tables are about to take.
 *
 * Between a look at the room and the reservation, another creator may take the same room, and under
 * a cgroup's limit one of them is then killed. So each first *books* its bytes, and then counts the
 * others' bookings as used. Of two that overlap in time, at least one sees the other.
 *
 * A booking is a shared lock on the tables' directory: at a random offset, and of a length that
 * tells its size. So it goes when its creator dies, and leaves no file. Where the directory cannot
 * be read or locked, nothing is booked and nothing is seen. */
#ifndef RR_OS_BOOKING_H
#define RR_OS_BOOKING_H

#include "os/lock.h"

/* Books `bytes` through a lock that starts zeroed, until rri_lock_close(). `random` tells this
 * booking from the others. */
void rri_book(struct rri_lock *booking, uint64_t random, uint64_t bytes);

/* The sum of the other bookings, each rounded up. Their creators may have reserved some by now. */
uint64_t rri_booked_by_others(const struct rri_lock *booking);

#endif
