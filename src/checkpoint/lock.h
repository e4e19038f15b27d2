/* Who may use a checkpoint's directory. A save holds its flock alone, and readers share it.
 *
 * Calls poll for the flock, so one that comes straight back would always win. Therefore a call that
 * waits leaves a mark with the time that it came, and later calls hold back while they see one. The
 * holder leaves a mark too, which says who it is. A mark is a shared lock on one byte of the
 * directory: it needs no file and no right to write, and it goes when its process dies. Marks are
 * only hints, and the flock alone keeps the checkpoint whole.
 *
 * A hook, or a Python signal handler that it runs, may start a call inside another on the same
 * directory. That call must not wait for its own thread. Inside a save it borrows the lock, which
 * is safe because the outer save stands still and has not yet changed the checkpoint. */
#ifndef RR_CHECKPOINT_LOCK_H
#define RR_CHECKPOINT_LOCK_H

#include "checkpoint/directory.h"

/* Waits for the directory, which is open. */
int rri_checkpoint_lock(struct rri_checkpoint_dir *dir);

/* Call it before the directory is closed, which drops the lock. */
void rri_checkpoint_forget_lock(struct rri_checkpoint_dir *dir);

/* This save may have replaced the checkpoint. The saves whose lock it borrowed build on the old
 * one, so they must end. They get this one's result. */
void rri_supersede_outer_saves(const struct rri_checkpoint_dir *dir);

#endif
