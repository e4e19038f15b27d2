/* replayring: a replay buffer in POSIX shared memory. This header, with those that it includes, is
 * the whole C interface.
 *
 * THE MODEL
 *
 * A table is a file that holds rows, in shared memory or on a disk. A row has one value for each of
 * the table's fields. The rows lie in rings, and a full ring evicts its oldest row for each new
 * one. Each ring stores one stream, such as the steps of one environment. A seat is a group of
 * streams, and a writer holds one seat and alone writes to its rings. Each row has an id, which the
 * table never uses again. A row stays as it is, except for the fields that an updater may change.
 *
 * A sampler draws views at random. A view is a row, a transition of an episode, or a sequence of
 * either. A follower reads in order. Each of them holds one of the table's reader slots. While it
 * copies rows it pins them, which tells writers not to reuse their memory yet. A writer that cannot
 * wait revokes the pin, and the reader then reads again.
 *
 * Any process may die at any moment. The others carry on, and its seat or slot goes to the next
 * process that needs one.
 *
 * RULES THAT ALL CALLS SHARE
 *
 * Errors. A call returns RR_OK or a negative rr_status, and rr_last_error() then says why. A call
 * that fails changes nothing, unless its comment says otherwise. The library never prints, exits,
 * starts a thread or installs a signal handler.
 *
 * Options. Start from the RR_*_OPTS_INIT macro, or in another language from the rr_*_opts_init()
 * function. Passing NULL gives the defaults. Each struct carries its size, so that it can grow. An
 * older library refuses options that it does not know, unless they are 0, and sets results that it
 * does not know to 0.
 *
 * Data. Values go in and out as one rr_buf for each field. Each size must be exact, except where
 * RR_VARIABLE says otherwise.
 *
 * Handles. You may close handles in any order, since each keeps what it needs of its table. Closing
 * NULL does nothing. Threads may share a table, but any other handle is for one thread at a time.
 *
 * CAVEATS
 *
 * In a forked child, a table goes on working, but every other handle gives RR_CLOSED. Open new ones
 * there. Closing the inherited ones leaves the parent alone.
 *
 * An inherited lease holds nothing, so its rows may change under the child once the parent releases
 * them or dies. Copy them before the fork.
 *
 * A child that is forked inside a hook must not return from the hook. End it with exec or _exit().
 *
 * Each sampler and follower takes a reader slot and a file descriptor. So does a table handle, from
 * its first rr_update_priorities() or rr_latest() until it is closed, and it takes one for each
 * thread that was in such a call at the same time. That first call therefore allocates and makes
 * system calls. If it gives RR_BUSY, the slots have run out: close a reader, or create the table
 * with more `readers`.
 *
 * The library reopens a table through /proc for each handle. Without /proc, opening fails, so mount
 * it in your container or chroot.
 *
 * A process that may write to a table is trusted. It can change rows unnoticed, or shrink the file
 * and so kill the others with SIGBUS. Use `mode` to keep out the users that you do not trust. */
#ifndef REPLAYRING_H
#define REPLAYRING_H

#include "replayring/base.h"
#include "replayring/checkpoint.h"
#include "replayring/episodes.h"
#include "replayring/fields.h"
#include "replayring/follow.h"
#include "replayring/host.h"
#include "replayring/parcel.h"
#include "replayring/sample.h"
#include "replayring/table.h"
#include "replayring/update.h"
#include "replayring/write.h"

#undef RR_BEGIN
#undef RR_END

#endif
