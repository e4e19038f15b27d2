/* Exits for want of memory, catches signals, tells the time and sleeps. */
#include "base/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

volatile sig_atomic_t interrupted;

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
    interrupted = number;
}

void catch_interrupts(void)
{
    /* With SA_RESTART a signal does not cut a write short. It still ends a sleep or a poll. */
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        /* Under nohup, a hang-up stays ignored. */
        if (sigaction(signals[i], &action, &before) == 0 && signals[i] == SIGHUP &&
            before.sa_handler == SIG_IGN)
            sigaction(SIGHUP, &before, NULL);
    }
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
