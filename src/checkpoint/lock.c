#include "checkpoint/lock.h"

#include "os/process.h"
#include "os/sleep.h"
#include "ring/wait.h"

/* A call that could have the directory holds back for no longer than this, since the one before it
 * may be suspended. */
#define LONGEST_HOLDING_BACK RR_SECOND

/* The byte of a waiter's mark is a time in microseconds. That of a holder's lies above those, and
 * has in its bits the pid namespace, whether the holder saves, and the pid. */
#define HOLDER_MARKS (UINT64_C(1) << 62)
#define SAVING_BIT (UINT64_C(1) << 22)
#define NAMESPACE_SHIFT 23

/* This thread's calls that have a directory or wait for one, innermost first. */
static _Thread_local struct rri_checkpoint_dir *calls;

/* The next call, going outwards from this one, that has the same directory open. */
static struct rri_checkpoint_dir *outer_call(const struct rri_checkpoint_dir *dir)
{
    struct rri_checkpoint_dir *outer = dir->next_call;
    while (outer && !rri_directory_is_same(&outer->directory, &dir->directory))
        outer = outer->next_call;
    return outer;
}

static void mark_as_holder(const struct rri_checkpoint_dir *dir)
{
    struct rri_identity self = rri_identify_self();
    uint64_t mark = (uint64_t)(uint32_t)self.pid_namespace << NAMESPACE_SHIFT |
                    (dir->saved_table ? SAVING_BIT : 0) | self.pid;
    (void)rri_lock_try_shared(dir->directory.lock.fd, HOLDER_MARKS + mark);
}

static bool find_holder(const struct rri_directory *directory, uint64_t *mark)
{
    return rri_lock_find(directory->lock.fd, HOLDER_MARKS, HOLDER_MARKS, mark);
}

static void explain(const struct rri_wait *wait, char *text, size_t size)
{
    const struct rri_directory *directory = wait->context;
    rri_append(text, size, "the directory %s, which another save or load is using",
               directory->path);
    uint64_t mark;
    if (!find_holder(directory, &mark))
        return;
    uint32_t pid = (uint32_t)(mark % SAVING_BIT);
    uint64_t pid_namespace = (uint32_t)(mark >> NAMESPACE_SHIFT);
    char name[RRI_PROCESS_NAME];
    bool named = rri_name_process(pid, pid_namespace, name);
    rri_append(text, size, ": pid %u (%s%s) is %s it", pid, named ? name : "not visible from here",
               rri_is_stopped(pid, pid_namespace) ? ", stopped" : "",
               mark & SAVING_BIT ? "saving to" : "reading");
}

struct waiter {
    const struct rri_checkpoint_dir *dir;
    uint64_t mark;
    bool holds_back;
    int64_t free_since; /* when the directory was last seen in use, or the wait began */
};

static bool must_hold_back(struct waiter *waiter)
{
    const struct rri_checkpoint_dir *dir = waiter->dir;
    uint64_t mark;
    if (find_holder(&dir->directory, &mark) && (dir->saved_table || mark & SAVING_BIT))
        waiter->free_since = rri_now();
    return rri_now() - waiter->free_since < LONGEST_HOLDING_BACK &&
           rri_lock_find(dir->directory.lock.fd, 0, waiter->mark, &mark);
}

static int try_lock(void *argument)
{
    struct waiter *waiter = argument;
    if (waiter->holds_back && must_hold_back(waiter))
        return 0;
    return rri_directory_try_lock(&waiter->dir->directory, waiter->dir->saved_table != 0);
}

static int await_lock(const struct rri_checkpoint_dir *dir, bool holds_back)
{
    int fd = dir->directory.lock.fd;
    struct rri_wait wait = {
        .timeout_ns = dir->opts->timeout_ns, .explain = explain, .context = &dir->directory};
    struct waiter waiter = {.dir = dir,
                            .mark = (uint64_t)(rri_wall_now() / RRI_MICROSECOND),
                            .holds_back = holds_back,
                            .free_since = rri_now()};
    (void)rri_lock_try_shared(fd, waiter.mark);
    int status = rri_await_lock(&wait, try_lock, &waiter);
    /* No call times out merely because it has held back. */
    if (status == RR_BUSY) {
        waiter.holds_back = false;
        status = rri_await_lock(&wait, try_lock, &waiter);
    }
    RRI_TRY(status);
    rri_lock_drop(fd, waiter.mark);
    mark_as_holder(dir);
    return RR_OK;
}

static int borrow_lock(struct rri_checkpoint_dir *dir, const struct rri_checkpoint_dir *outer)
{
    if (dir->saved_table && dir->saved_table != outer->saved_table)
        return rri_fail(RR_BUSY,
                        "another save or load is using the directory %s: it is %s, and this save "
                        "has interrupted it; save once it has returned, or to another directory",
                        dir->directory.path,
                        outer->saved_table ? "a save of another table" : "a load or a check");
    dir->borrows_lock = true;
    dir->full |= outer->full;
    return RR_OK;
}

int rri_checkpoint_lock(struct rri_checkpoint_dir *dir)
{
    dir->next_call = calls;
    calls = dir;
    const struct rri_checkpoint_dir *outer = outer_call(dir);
    RRI_TRY(outer && outer->locked ? borrow_lock(dir, outer) : await_lock(dir, !outer));
    dir->locked = true;
    return RR_OK;
}

void rri_checkpoint_forget_lock(struct rri_checkpoint_dir *dir)
{
    /* Coroutines that switch inside a hook may end their calls in any order. */
    struct rri_checkpoint_dir **link = &calls;
    while (*link && *link != dir)
        link = &(*link)->next_call;
    if (*link)
        *link = dir->next_call;
}

void rri_supersede_outer_saves(const struct rri_checkpoint_dir *dir)
{
    for (struct rri_checkpoint_dir *outer = outer_call(dir); outer && outer->locked;
         outer = outer_call(outer)) {
        outer->superseded = true;
        outer->result = dir->result;
    }
}
