/* Choosing a seat, and taking its lock. */
#ifndef RR_WRITE_SEAT_H
#define RR_WRITE_SEAT_H

#include "write/writer.h"

/* Opens the writer's lock, takes a seat's byte with it, and sets the writer's `index`. */
int rri_lock_seat(rr_writer *writer, const rr_writer_opts *opts);

#endif
