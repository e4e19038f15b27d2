#include "scratch.h"

#include "check.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static char directory[256];

static void make_directory(const char *parent)
{
    CHECK(snprintf(directory, sizeof directory, "%s/rr-test-XXXXXX", parent) <
          (int)sizeof directory);
    CHECKF(mkdtemp(directory), "cannot make %s: %s", directory, strerror(errno));
    setenv("REPLAYRING_DIR", directory, 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void scratch_end(void)
{
    if (*directory)
        nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* Runs in a session of its own, so that a signal to the test's process group misses it. */
static _Noreturn void clean_up_after(pid_t owner)
{
    setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, SIGHUP);
    sigprocmask(SIG_BLOCK, &wake, NULL);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    while (getppid() == owner)
        sigtimedwait(&wake, NULL, &(struct timespec){.tv_sec = 1});
    /* The owner's children die a moment after it, and may make a file until then. */
    for (int try = 0; try < 100 && access(directory, F_OK) == 0; try++) {
        usleep(20000);
        scratch_end();
    }
    _exit(0);
}

void scratch_begin_run(void)
{
    make_directory("/dev/shm");
    pid_t owner = getpid();
    if (fork() == 0)
        clean_up_after(owner);
}

void scratch_begin_test(void)
{
    const char *parent = getenv("REPLAYRING_DIR");
    make_directory(parent ? parent : "/dev/shm");
}

const char *scratch_dir(void)
{
    return directory;
}

static size_t list(const char *path, char *last, size_t size)
{
    DIR *stream = opendir(path);
    CHECKF(stream, "cannot list %s: %s", path, strerror(errno));
    size_t count = 0;
    for (struct dirent *entry; (entry = readdir(stream));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        snprintf(last, size, "%s/%s", path, entry->d_name);
        count++;
    }
    closedir(stream);
    return count;
}

size_t count_entries(const char *path)
{
    char last[PATH_MAX];
    return list(path, last, sizeof last);
}

const char *scratch_only_file(void)
{
    static char path[PATH_MAX];
    EQ(list(directory, path, sizeof path), 1);
    return path;
}

void write_file(const char *path, const void *data, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    CHECKF(fd >= 0, "cannot write %s: %s", path, strerror(errno));
    EQ(write(fd, data, size), size);
    close(fd);
}
