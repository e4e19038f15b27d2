/* Stands between the library and the calls that it makes on files, to watch them or fail them. */
#ifndef TESTS_DISK_H
#define TESTS_DISK_H

#include "base/testing.h"
#include "support/harness.h"
#include "support/saved.h"

enum disk_call {
    DISK_OPEN,
    DISK_READ,
    DISK_WRITE,
    DISK_TRUNCATE,
    DISK_SYNC,
    DISK_RENAME,
    DISK_REMOVE,
};

struct disk {
    /* Comes before each call, but not those that it makes itself. Returns an errno, or 0. */
    int (*before)(enum disk_call call, int fd);
    size_t most_bytes; /* if not 0, no read or write moves more */
    int rename_error;  /* is reported by a rename that succeeds, as NFS may do */
    int direct_error;  /* refuses O_DIRECT */
    int setup_error;   /* refuses an io_uring */
    int submit_error;  /* refuses submissions, once it has taken `submissions_left` */
    int submissions_left;
    unsigned most_in_flight;
};
extern struct disk disk;

#endif
