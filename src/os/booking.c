#include "os/booking.h"

#include "os/shm.h"

#include <fcntl.h>

/* Far past the bytes that saves lock, should their directory be the same. */
#define FIRST_BYTE (UINT64_C(1) << 61)
#define LONGEST (UINT64_C(1) << 30)
#define BYTES_PER_LOCKED_BYTE (UINT64_C(64) << 10)

static int open_directory(const void *path, int *fd)
{
    *fd = rri_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
    return *fd < 0 ? RR_SYSTEM : RR_OK;
}

void rri_book(struct rri_lock *booking, uint64_t random, uint64_t bytes)
{
    if (rri_lock_open_with(booking, open_directory, rri_shm_directory()) == RR_OK)
        (void)rri_lock_share_range(booking->fd, FIRST_BYTE + random % FIRST_BYTE,
                                   rri_min(rri_divide_up(bytes, BYTES_PER_LOCKED_BYTE), LONGEST));
}

static void add_booking(void *sum, uint64_t from, uint64_t to)
{
    if (to - from <= LONGEST)
        *(uint64_t *)sum += (to - from) * BYTES_PER_LOCKED_BYTE;
}

uint64_t rri_booked_by_others(const struct rri_lock *booking)
{
    uint64_t sum = 0;
    if (rri_lock_is_ours(booking))
        rri_lock_each_held(booking->fd, FIRST_BYTE, 2 * FIRST_BYTE + LONGEST, add_booking, &sum);
    return sum;
}
