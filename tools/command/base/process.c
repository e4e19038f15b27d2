/* Exits for want of memory, catches signals, tells the time and sleeps. */
#include "base/process.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* One request often comes as several signals: `timeout` signals its child and then the group, and a
 * wrapper passes on the Ctrl-C that its child has had already. */
#define SAME_REQUEST_SECONDS 0.25

volatile sig_atomic_t interrupted, interrupted_again;

void *allocated(void *memory)
{
    if (!memory) {
        fputs("replayring: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

static void note_interrupt(int number)
{
    static _Atomic double first_request_at;
    interrupted = number;
    /* A terminal that closes sends SIGHUP twice, and a broken pipe signals at each write. */
    if (number != SIGINT && number != SIGTERM)
        return;
    int error = errno;
    double now = monotonic_seconds();
    errno = error;
    if (first_request_at == 0)
        first_request_at = now;
    else if (now - first_request_at >= SAME_REQUEST_SECONDS)
        interrupted_again = true;
}

void catch_interrupts(void)
{
    /* With SA_RESTART a signal does not cut a write short. It still ends a sleep or a poll. */
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        /* Under nohup, a hang-up stays ignored. So does a broken pipe, if it was. */
        bool may_stay_ignored = signals[i] == SIGHUP || signals[i] == SIGPIPE;
        if (!may_stay_ignored || sigaction(signals[i], NULL, &before) < 0 ||
            before.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

bool takes_output(int fd)
{
    /* A descriptor that is closed or broken answers too, and a write to it fails at once. */
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) != 0;
}

double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void sleep_seconds(double seconds)
{
    if (seconds <= 0 || interrupted)
        return;
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}
