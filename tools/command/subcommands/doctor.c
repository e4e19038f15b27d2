/* `replayring doctor`: examines the host. Each finding that is not "ok" comes with a remedy. */
#include "base/command.h"
#include "display/page.h"
#include "monitor/snapshot.h"
#include "support/logind.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LITTLE_ROOM (UINT64_C(1) << 30)
#define FEW_FILES 1024

static void add_finding(struct page *page, enum tone tone, const char *topic, struct phrase text)
{
    static const char *const marks[] = {
        [PLAIN] = "note", [GOOD] = "ok", [WARNING] = "warning", [BAD] = "FAILED"};
    add_paragraph(page, tone, phrase("%-8s%-15s", marks[tone], topic).text, "%s", text.text);
}

static void add_remedy(struct page *page, struct phrase text)
{
    add_paragraph(page, PLAIN, phrase("%23s", "remedy: ").text, "%s", text.text);
}

static void examine_filesystem(struct page *page, const rr_host_info *host)
{
    struct statfs filesystem;
    if (statfs(host->directory, &filesystem) == 0 && filesystem.f_type != TMPFS_MAGIC) {
        add_finding(page, WARNING, "shared memory",
                    phrase("%s is not a tmpfs, so rows may be written to a disk", host->directory));
        add_remedy(page, phrase("point REPLAYRING_DIR at a tmpfs, or unset it"));
        return;
    }
    bool little = host->filesystem_room < LITTLE_ROOM;
    add_finding(page, little ? WARNING : GOOD, "shared memory",
                host->filesystem_room == UINT64_MAX
                    ? phrase("%s has no size limit", host->directory)
                    : phrase("%s has %s free", host->directory,
                             in_bytes((double)host->filesystem_room).text));
    if (little)
        add_remedy(page, phrase("give Docker --shm-size=8g; in Kubernetes, mount an emptyDir with "
                                "`medium: Memory` there; on a host, `mount -o remount,size=8G %s`",
                                shell_word(host->directory).text));
}

static void examine_memory(struct page *page, const rr_host_info *host)
{
    if (host->memory_room != UINT64_MAX) {
        bool little = host->memory_room < LITTLE_ROOM;
        add_finding(page, little ? WARNING : GOOD, "memory",
                    phrase("room for %s", in_bytes((double)host->memory_room).text));
        if (little)
            add_remedy(page, phrase("end other programs, or remove tables: see `replayring ls`"));
    }
    /* The true root has no such file. So this is a container's, and its parents are hidden. */
    if (host->cgroup_room >= host->memory_room && access("/sys/fs/cgroup/memory.max", F_OK) == 0) {
        add_finding(page, PLAIN, "cgroup",
                    phrase("no limit is seen, but one above this container, such as a pod's, "
                           "cannot be read"));
        add_remedy(page, phrase("if there is one, give the container a limit too, so that a table "
                                "that is too large is refused and nobody is killed"));
        return;
    }
    if (host->cgroup_room >= host->memory_room) {
        add_finding(page, GOOD, "cgroup", phrase("no limit below the host's memory"));
        return;
    }
    add_finding(page, host->cgroup_room < LITTLE_ROOM ? WARNING : PLAIN, "cgroup",
                phrase("its limit leaves room for %s, and tables count against it",
                       in_bytes((double)host->cgroup_room).text));
    add_remedy(page,
               phrase("for more, raise Docker's --memory, Kubernetes's limits.memory, Slurm's "
                      "--mem or systemd's MemoryMax"));
}

/* Like any creation, this also sweeps up unnamed tables that nobody uses. */
static bool examine_creation(struct page *page)
{
    rr_table *table = NULL;
    bool works =
        rr_create(&(rr_field){.name = "x", .dtype = RR_UINT8}, 1, 1, NULL, &table) == RR_OK;
    bool lacks_tmpfile = !works && (errno == EOPNOTSUPP || errno == EISDIR);
    add_finding(page, works ? GOOD : BAD, "creation",
                phrase("%s", works ? "a small table can be created" : rr_last_error()));
    if (lacks_tmpfile)
        add_remedy(page, phrase("under gVisor there is none: run the container with runc"));
    else if (!works)
        add_remedy(page, phrase("make room, or point REPLAYRING_DIR at a tmpfs that you may write; "
                                "/proc must be mounted"));
    rr_close(table);
    return works;
}

static void examine_tables(struct page *page)
{
    json_t *snapshots = take_snapshots();
    int64_t tables = 0;
    double bytes = 0;
    FOR_EACH (stats, snapshots) {
        tables += !member(stats, "error");
        bytes += real_at(stats, "bytes");
        if (!member(stats, "error"))
            continue;
        add_finding(page, WARNING, "tables", phrase("%s", text_at(stats, "error")));
        add_remedy(page, phrase("if it is yours and of no use, `replayring rm %s`",
                                shell_word(text_at(stats, "name")).text));
    }
    if (snapshots)
        add_finding(page, GOOD, "tables",
                    phrase("%s in %s", counted(tables, "table").text, in_bytes(bytes).text));
    json_decref(snapshots);
}

static void examine_logout(struct page *page, const rr_host_info *host)
{
    enum answer removes = logout_removes_shared_memory();
    if (removes == NO_ANSWER)
        return;
    bool at_risk = removes == ANSWER_YES && strncmp(host->directory, "/dev/shm", 8) == 0;
    add_finding(page, at_risk ? WARNING : GOOD, "logout",
                phrase(at_risk
                           ? "systemd's RemoveIPC deletes your tables when your last session ends"
                           : "systemd's RemoveIPC does not apply"));
    if (at_risk)
        add_remedy(page,
                   phrase("`loginctl enable-linger`, or RemoveIPC=no in /etc/systemd/logind.conf"));
}

static void examine_limits(struct page *page)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        add_finding(page, WARNING, "file size",
                    phrase("no table may exceed %s", in_bytes((double)limit.rlim_cur).text));
        add_remedy(page, phrase("`ulimit -f unlimited`"));
    }
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < FEW_FILES) {
        add_finding(page, WARNING, "open files",
                    phrase("a process may have %s, and each handle takes at least one",
                           grouped((int64_t)limit.rlim_cur).text));
        add_remedy(page, phrase("`ulimit -n %d`, or more", FEW_FILES));
    }
}

static void examine_numa(struct page *page, const rr_host_info *host)
{
    struct phrase nodes = counted(host->nodes, "node");
    if (!host->numa_error) {
        add_finding(page, GOOD, "NUMA", phrase("%s; tables can be placed", nodes.text));
        return;
    }
    add_finding(page, host->nodes > 1 ? WARNING : PLAIN, "NUMA",
                phrase("%s; tables cannot be placed (%s), so only numa=\"auto\" and None work",
                       nodes.text, strerror(host->numa_error)));
    add_remedy(page, phrase(host->nodes > 1 ? "allow mbind, as Docker's --cap-add SYS_NICE does"
                                            : "none is needed with one node"));
}

/* A feature of the host that replayring can do without. */
struct feature {
    const char *topic, *without, *remedy, *remedy_for_no_memory;
};

static const struct feature huge_pages = {
    "huge pages", "only huge_pages=True needs them",
    "use a tmpfs on Linux 6.1 or later, with anything but \"deny\" in "
    "/sys/kernel/mm/transparent_hugepage/shmem_enabled",
    "free some memory, then write 1 to /proc/sys/vm/compact_memory"};

static const struct feature io_uring = {"io_uring", "checkpoints use pread and pwrite",
                                        "on Linux 5.6 or later, allow the io_uring calls in the "
                                        "container's seccomp profile, and set the sysctl "
                                        "kernel.io_uring_disabled to 0",
                                        "raise `ulimit -l`"};

static void examine_feature(struct page *page, const struct feature *feature, int error)
{
    if (!error) {
        add_finding(page, GOOD, feature->topic, phrase("available"));
        return;
    }
    add_finding(page, PLAIN, feature->topic,
                phrase("not available (%s); %s", strerror(error), feature->without));
    add_remedy(page,
               phrase("%s", error == ENOMEM ? feature->remedy_for_no_memory : feature->remedy));
}

static int run(const struct arguments *arguments)
{
    (void)arguments;
    struct page page = page_for_output();
    rr_host_info host = {.size = sizeof host};
    if (rr_host(&host) != RR_OK) {
        add_finding(&page, BAD, "shared memory", phrase("%s", rr_last_error()));
        add_remedy(&page, phrase("create the directory, or point REPLAYRING_DIR at a tmpfs"));
        print_page(&page);
        return EXIT_FAILURE;
    }
    examine_filesystem(&page, &host);
    examine_memory(&page, &host);
    bool works = examine_creation(&page);
    examine_tables(&page);
    examine_logout(&page, &host);
    examine_limits(&page);
    /* Without a table to try them on, these two would only repeat that failure. */
    if (works && host.numa_error != EFBIG) {
        examine_numa(&page, &host);
        examine_feature(&page, &huge_pages, host.huge_pages_error);
    }
    examine_feature(&page, &io_uring, host.io_uring_error);
    print_page(&page);
    return works ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Examine the host, and say how to mend what it lacks",
    .run = run,
};
