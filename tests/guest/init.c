#include "init.h"

#include "support/child.h"
#include "support/handles.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define DEVICE "/dev/nvme0n1"

/* Shared with the test's processes. */
static struct state {
    uint64_t test, number, restarts, memo;
    bool wants_reboot;
} * state;

/* The kernel puts the variables of its command line in our environment. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static uint64_t number_in(const char *name)
{
    return strtoull(variable(name), NULL, 10);
}

uint64_t guest_restarts(void)
{
    return state->restarts;
}

uint64_t guest_memo(void)
{
    return state->memo;
}

void guest_cut_power(uint64_t memo)
{
    printf("# restart: TEST=%" PRIu64 " NUMBER=%" PRIu64 " RESTARTS=%" PRIu64 " MEMO=%" PRIu64 "\n",
           state->test, state->number, state->restarts + 1, memo);
    for (;;)
        pause();
}

void guest_reboot(uint64_t memo)
{
    state->memo = memo;
    state->wants_reboot = true;
    kill(-1, SIGKILL);
    _exit(0);
}

int guest_cgroup_version(void)
{
    return (int)number_in("CGROUPS");
}

static const char *cgroup_root(void)
{
    return guest_cgroup_version() == 1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
}

void guest_set(const char *directory, const char *file, const char *value)
{
    int fd = open(text("%s/%s", directory, file), O_WRONLY | O_CLOEXEC);
    CHECKF(fd >= 0 && write(fd, value, strlen(value)) > 0, "cannot set %s/%s: %m", directory, file);
    close(fd);
}

const char *guest_make_cgroup(const char *name, uint64_t limit)
{
    const char *directory = text("%s/%s", cgroup_root(), name);
    EQ(mkdir(directory, 0755), 0);
    if (guest_cgroup_version() == 2)
        guest_set(directory, "../cgroup.subtree_control", "+memory");
    if (limit)
        guest_set(directory, guest_cgroup_version() == 1 ? "memory.limit_in_bytes" : "memory.max",
                  text("%" PRIu64, limit));
    return directory;
}

void guest_enter_cgroup(const char *directory)
{
    guest_set(directory, "cgroup.procs", "0");
}

static void mount_at(const char *path, const char *type, const char *source, const char *options)
{
    mkdir(path, 0755);
    CHECKF(mount(source, path, type, 0, options) == 0, "cannot mount %s: %m", path);
}

/* The kernel's modules are /0.ko, /1.ko and so on. */
static void load_modules(void)
{
    for (int i = 0, fd; (fd = open(text("/%d.ko", i), O_RDONLY | O_CLOEXEC)) >= 0; i++) {
        CHECKF(syscall(SYS_finit_module, fd, "", 0) == 0, "cannot load module %d: %m", i);
        close(fd);
    }
}

static void mount_the_rest(void)
{
    mount_at("/dev", "devtmpfs", "none", NULL);
    if (guest_cgroup_version() == 1) {
        mount_at("/sys/fs/cgroup", "tmpfs", "none", NULL);
        mount_at(cgroup_root(), "cgroup", "none", "memory");
    } else {
        mount_at(cgroup_root(), "cgroup2", "none", NULL);
    }
    if (!number_in("DISK"))
        return;
    /* The kernel looks for disks in the background. */
    for (int tries = 0; tries < 3000 && access(DEVICE, F_OK) != 0; tries++)
        usleep(10000);
    load_modules();
    mount_at(GUEST_DISK, variable("FILESYSTEM"), DEVICE, NULL);
}

/* A cgroup's files cannot be removed, and need not be. */
static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *where)
{
    (void)file, (void)type;
    if (where->level > 0)
        (void)remove(path);
    return 0;
}

static void run_body(void *test)
{
    scratch_begin_test();
    ((const struct guest_test *)test)->body();
}

static bool passes(const struct guest_test *test)
{
    mount_at("/tables", "tmpfs", "none", "size=90%");
    int ending = child_wait(child_start(run_body, (void *)test));
    kill(-1, SIGKILL);
    while (wait(NULL) > 0) {
    }
    EQ(umount("/tables"), 0);
    if (state->wants_reboot) {
        CHECK(!number_in("DISK") || umount(GUEST_DISK) == 0);
        guest_cut_power(state->memo);
    }
    nftw(cgroup_root(), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    nftw(GUEST_DISK, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    sync();
    state->restarts = state->memo = 0;
    return ending == 0;
}

int guest_main(const struct guest_test *tests, size_t count)
{
    if (getpid() != 1) {
        fputs("this is the init of a virtual machine: run `tools/dev guest`\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    setenv("REPLAYRING_DIR", "/tables", 1);
    /* libnuma reads these as it is loaded, so start again once they are there. */
    if (access("/proc/self", F_OK) != 0) {
        mount_at("/proc", "proc", "none", NULL);
        mount_at("/sys", "sysfs", "none", NULL);
        return execl("/init", "/init", NULL);
    }
    mount_the_rest();
    state = shared_memory(sizeof *state);
    *state = (struct state){number_in("TEST"), number_in("NUMBER"), number_in("RESTARTS"),
                            number_in("MEMO"), false};
    for (; state->test < count; state->test++) {
        const struct guest_test *test = &tests[state->test];
        if ((test->machine && strcmp(test->machine, variable("MACHINE")) != 0) ||
            !strstr(test->name, variable("ONLY")))
            continue;
        bool passed = passes(test);
        printf("%sok %" PRIu64 " - %s\n", passed ? "" : "not ", ++state->number, test->name);
    }
    printf("1..%" PRIu64 "\n", state->number);
    tcdrain(STDOUT_FILENO);
    return reboot(RB_POWER_OFF);
}
