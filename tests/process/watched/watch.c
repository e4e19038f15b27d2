#include "watch.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    NOT_YET = -2
};

struct subject {
    struct watch *watch;
    void (*run)(void *);
    void *argument;
    atomic_int listener;
};

/* The filter binds only the calling thread, and goes with it. */
static int hand_over_system_calls(void)
{
    struct sock_filter notify = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return -1;
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &(struct sock_fprog){1, &notify});
}

static void be_watched(void *argument)
{
    struct subject *subject = argument;
    subject->listener = hand_over_system_calls();
    if (subject->listener < 0)
        return;
    allocator_watch(subject->watch);
    subject->watch->armed = true;
    subject->run(subject->argument);
    subject->watch->armed = false;
    allocator_watch(NULL);
}

/* The others cannot fail, or let go of their resource all the same. */
static bool is_fallible(int call)
{
    return call != SYS_close && call != SYS_munmap && call != SYS_getpid && call != SYS_gettid &&
           call != SYS_clock_gettime && call != SYS_sigaltstack && call != SYS_exit_group;
}

/* A sanitizer makes calls of its own, not through libc, and aborts if one fails. */
static bool is_the_sanitizers(const struct seccomp_data *call)
{
    Dl_info caller;
    Dl_info sanitizer;
    return __interceptor_malloc && dladdr((void *)__interceptor_malloc, &sanitizer) &&
           dladdr((void *)(uintptr_t)call->instruction_pointer, &caller) &&
           caller.dli_fbase == sanitizer.dli_fbase;
}

static int judge(struct watch *watch, const struct seccomp_data *call)
{
    if (!watch->armed || watch->in_allocator || is_the_sanitizers(call))
        return 0;
    watch->system_calls++;
    watch->last_call = call->nr;
    if (is_fallible(call->nr) && watch_strikes(watch))
        return watch->error;
    int64_t page = sysconf(_SC_PAGESIZE);
    int64_t bytes = ((int64_t)call->args[1] + page - 1) / page * page;
    if (call->nr == SYS_mmap && !(call->args[3] & MAP_FIXED))
        watch->mapped_bytes += bytes;
    else if (call->nr == SYS_munmap)
        watch->mapped_bytes -= bytes;
    return 0;
}

static void supervise(struct watch *watch, int listener)
{
    for (;;) {
        struct seccomp_notif request = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) {
            CHECKF(errno == EINTR || errno == ENOENT, "seccomp: %s", strerror(errno));
            continue;
        }
        int error = judge(watch, &request.data);
        struct seccomp_notif_resp response = {
            .id = request.id,
            .error = -error,
            .flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE,
        };
        EQ(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response), 0);
        if (request.data.nr == SYS_exit)
            return;
    }
}

void watch_run(struct watch *watch, void (*run)(void *), void *argument)
{
    struct subject subject = {watch, run, argument, NOT_YET};
    thread *started = thread_start(be_watched, &subject, 0);
    while (subject.listener == NOT_YET)
        sched_yield();
    if (subject.listener >= 0)
        supervise(watch, subject.listener);
    thread_join(started);
    if (subject.listener < 0)
        harness_skip("this host refuses seccomp's user notification");
    close(subject.listener);
}
