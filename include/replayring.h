/* replayring: a replay buffer in POSIX shared memory. This header, with those that it includes,
 * is the whole C interface.
 *
 * Errors    A call returns RR_OK or a negative rr_status, and rr_last_error() then says why.
 *           A call that fails changes nothing, unless its comment says otherwise.
 * Options   Start from the RR_*_OPTS_INIT macro, or from the rr_*_opts_init() function in another
 *           language. NULL means the defaults. The structs carry their size, so they can grow.
 *           An older library refuses options that it does not know, unless they are 0, and sets
 *           results that it does not know to 0.
 * Data      Values go in and out as one rr_buf per field. Each size must be exact.
 * Threads   A table may be shared by threads. A writer, sampler, follower or lease is for one
 *           thread at a time.
 * Fork      A child may go on using a table. Its copy of any other handle gives RR_CLOSED, and
 *           closing that copy leaves the parent alone. Its copy of a lease holds nothing: the rows
 *           may change once the parent releases them or dies. A child that a hook forks
 *           must not return from it.
 * Slots     A sampler or follower holds one of the table's `readers` slots, and a descriptor. So
 *           does a table handle, from its first rr_update_priorities() or rr_latest() until it is
 *           closed: one for each thread that was in such a call at once. That first call
 *           allocates, makes system calls, and may give RR_BUSY.
 * Lifetime  Handles may be closed in any order: each keeps what it needs of its table.
 *           Closing NULL does nothing.
 *
 * The library never prints, exits, starts a thread or installs a signal handler.
 * It needs /proc, through which it reopens a table for each handle.
 * Caveat: a process that may write a table is trusted. It can change rows, or shrink the file
 * and so give the others SIGBUS.
 */
#ifndef REPLAYRING_H
#define REPLAYRING_H

#include "replayring/base.h"
#include "replayring/checkpoint.h"
#include "replayring/episodes.h"
#include "replayring/fields.h"
#include "replayring/follow.h"
#include "replayring/host.h"
#include "replayring/sample.h"
#include "replayring/table.h"
#include "replayring/write.h"

#undef RR_BEGIN
#undef RR_END

#endif
