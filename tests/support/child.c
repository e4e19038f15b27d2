#include "child.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void __gcov_dump(void);

pid_t child_start(void (*run)(void *), void *argument)
{
    pid_t parent = getpid();
    pid_t child = fork();
    CHECKF(child >= 0, "fork: %s", strerror(errno));
    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A parent in an outer pid namespace shows as 0. */
    if (getppid() != parent && getppid() != 0)
        _exit(1);
    run(argument);
#ifdef COVERAGE
    /* _exit() would drop the counts of the lines that ran here. */
    __gcov_dump();
#endif
    _exit(0);
}

int child_wait(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, WUNTRACED) < 0)
        CHECKF(errno == EINTR, "waitpid: %s", strerror(errno));
    return status;
}

void child_join(pid_t child)
{
    int status = child_wait(child);
    CHECKF(status == 0, "child %d failed with status %#x", child, status);
}

void child_kill(pid_t child)
{
    EQ(kill(child, SIGKILL), 0);
    int status = child_wait(child);
    CHECKF(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL,
           "child %d had ended by itself, with status %#x", child, status);
}

static void await_stop(pid_t child)
{
    int status = child_wait(child);
    CHECKF(WIFSTOPPED(status), "child %d ended with status %#x before it stopped", child, status);
}

void child_stop(pid_t child)
{
    EQ(kill(child, SIGSTOP), 0);
    await_stop(child);
}

void child_resume(pid_t child)
{
    EQ(kill(child, SIGCONT), 0);
}

pid_t child_start_until_pause(void (*run)(void *), void *argument)
{
    pid_t child = child_start(run, argument);
    await_stop(child);
    return child;
}

void child_pause(void)
{
    raise(SIGSTOP);
}

void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECKF(memory != MAP_FAILED, "mmap: %s", strerror(errno));
    return memory;
}
