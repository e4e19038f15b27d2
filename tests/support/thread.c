#include "thread.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

struct thread {
    pthread_t id;
    void (*run)(void *);
    void *argument;
};

static void *enter(void *started)
{
    const thread *self = started;
    self->run(self->argument);
    return NULL;
}

thread *thread_start(void (*run)(void *), void *argument, size_t stack_bytes)
{
    thread *started = malloc(sizeof *started);
    CHECK(started);
    *started = (thread){.run = run, .argument = argument};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    size_t least = (size_t)PTHREAD_STACK_MIN;
    if (stack_bytes)
        EQ(pthread_attr_setstacksize(&attributes, stack_bytes > least ? stack_bytes : least), 0);
    EQ(pthread_create(&started->id, &attributes, enter, started), 0);
    pthread_attr_destroy(&attributes);
    return started;
}

void thread_join(thread *started)
{
    EQ(pthread_join(started->id, NULL), 0);
    free(started);
}
