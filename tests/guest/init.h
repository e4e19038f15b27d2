/* The first process of a virtual machine. tools/devlib/guest.py says how to add one.
 *
 * Each test runs as root in a child, and may use all of tests/support. $REPLAYRING_DIR is in a
 * fresh tmpfs. If the machine has a disk, it is mounted at GUEST_DISK and emptied between tests.
 * Whatever processes a test leaves are killed. */
#ifndef TESTS_GUEST_INIT_H
#define TESTS_GUEST_INIT_H

#include "support/check.h"

#define GUEST_DISK "/disk"

struct guest_test {
    const char *machine; /* the only one that runs it, or NULL */
    const char *name;
    void (*body)(void);
};

/* clang-format off */
#define CASE(machine, body) {machine, #body, body}
/* clang-format on */

/* Runs the tests, prints TAP, and turns the machine off. */
int guest_main(const struct guest_test *tests, size_t count);

/* After either of these the machine boots again, with the same disk, and the same test starts from
 * its top. Any of the test's processes may call them.
 *
 * A reboot kills the test's processes, and unmounts the disk. In a power cut they run on until QEMU
 * is killed, a moment later, and nothing is synced. */
_Noreturn void guest_reboot(uint64_t memo);
_Noreturn void guest_cut_power(uint64_t memo);

/* How many of those the test has been through, and the `memo` of the last: what was promised before
 * the cut, for example. */
uint64_t guest_restarts(void);
uint64_t guest_memo(void);

/* 1 or 2. */
int guest_cgroup_version(void);

/* Makes a memory cgroup, such as "job" and then "job/task", with a limit unless that is 0. Returns
 * its directory. It is removed after the test. */
const char *guest_make_cgroup(const char *name, uint64_t limit);

/* Moves the calling process there. */
void guest_enter_cgroup(const char *directory);

/* Writes one of the kernel's files. */
void guest_set(const char *directory, const char *file, const char *value);

#endif
