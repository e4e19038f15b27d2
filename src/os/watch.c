#include "os/watch.h"

#include "base/error.h"
#include "os/shm.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/timerfd.h>
#include <unistd.h>

static int listen_to(const struct rri_watch *watch, int operation, int fd, uint32_t events)
{
    return epoll_ctl(watch->fd, operation, fd, &(struct epoll_event){.events = events});
}

/* EMFILE stands for two limits. It is the user's if the process can still make a descriptor. */
RRI_COLD static int fail_no_instance(const struct rri_watch *watch)
{
    int spare = errno == EMFILE ? fcntl(watch->fd, F_DUPFD_CLOEXEC, 3) : -1;
    rri_close(spare);
    return rri_fail_system("cannot make a descriptor for the follower%s",
                           spare < 0 ? ""
                                     : ", since this user has no inotify instance left; close a "
                                       "follower that has one, or raise the sysctl "
                                       "fs.inotify.max_user_instances");
}

static int watch_file(struct rri_watch *watch, int file)
{
    struct rri_low_descriptors low;
    rri_hold_low_descriptors(&low);
    watch->events = rri_release_low_descriptors(&low, inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    if (watch->events < 0)
        return fail_no_instance(watch);
    if (inotify_add_watch(watch->events, rri_path_of(file).text, IN_ACCESS) < 0 ||
        listen_to(watch, EPOLL_CTL_ADD, watch->events, EPOLLIN) < 0)
        return rri_fail_system("cannot watch the table's file%s",
                               errno == ENOSPC ? "; raise the sysctl fs.inotify.max_user_watches"
                                               : "");
    return RR_OK;
}

int rri_watch_open(struct rri_watch *watch, int file)
{
    struct rri_low_descriptors low;
    *watch = (struct rri_watch){-1, -1, -1};
    rri_hold_low_descriptors(&low);
    watch->fd = rri_release_low_descriptors(&low, epoll_create1(EPOLL_CLOEXEC));
    if (watch->fd >= 0) {
        rri_hold_low_descriptors(&low);
        watch->timer =
            rri_release_low_descriptors(&low, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    }
    if (watch->timer < 0 || listen_to(watch, EPOLL_CTL_ADD, watch->timer, EPOLLIN) < 0)
        return rri_fail_system("cannot make a descriptor for the follower");
    return file < 0 ? RR_OK : watch_file(watch, file);
}

void rri_watch_close(const struct rri_watch *watch)
{
    rri_close(watch->fd);
    rri_close(watch->timer);
    rri_close(watch->events);
}

bool rri_watch_drain(const struct rri_watch *watch)
{
    /* The kernel merges events that are alike, so one read takes them all. */
    char events[16 * sizeof(struct inotify_event)];
    return watch->events >= 0 && read(watch->events, events, sizeof events) > 0;
}

void rri_watch_set_deaf(const struct rri_watch *watch, bool deaf)
{
    (void)listen_to(watch, EPOLL_CTL_MOD, watch->events, deaf ? 0 : EPOLLIN);
}

void rri_watch_set_timer(const struct rri_watch *watch, int64_t when)
{
    struct itimerspec once = {.it_value = {when / RR_SECOND, when % RR_SECOND}};
    (void)timerfd_settime(watch->timer, TFD_TIMER_ABSTIME, &once, NULL);
}

void rri_watch_make_readable(const struct rri_watch *watch)
{
    rri_watch_set_timer(watch, 1);
    /* Even a timer in the past takes an interrupt to fire. */
    (void)poll(&(struct pollfd){.fd = watch->timer, .events = POLLIN}, 1, 100);
}

void rri_wake_watches(int file)
{
    /* Should this fail, each watch still has its timer. */
    char byte;
    (void)!pread(file, &byte, 1, 0);
}
