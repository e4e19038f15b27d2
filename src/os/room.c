#include "os/room.h"

#include "base/error.h"
#include "os/process.h"
#include "os/shm.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#define UNKNOWN UINT64_MAX
#define TABLE_MARGIN (UINT64_C(8) << 20)
#define WORKING_MARGIN (UINT64_C(2) << 20)

/* This many processes may spend the same room at once, and none is killed. */
#define SPENDERS 32

/* The number after `key` at the start of a line; an empty key gives the first line's. */
static uint64_t read_number(const char *directory, const char *file, const char *key)
{
    char path[PATH_MAX];
    char text[8192];
    if (snprintf(path, sizeof path, "%s/%s", directory, file) >= (int)sizeof path ||
        !rri_read_text(path, text, sizeof text))
        return UNKNOWN;
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (strncmp(line, key, strlen(key)) == 0) {
            char *end;
            uint64_t number = strtoull(line + strlen(key), &end, 10);
            return end == line + strlen(key) ? UNKNOWN : number;
        }
    }
    return UNKNOWN;
}

static uint64_t stat_or_zero(const char *directory, const char *key)
{
    uint64_t number = read_number(directory, "memory.stat", key);
    return number == UNKNOWN ? 0 : number;
}

/* The kernel frees what is `reclaimable` before it kills anybody. */
static uint64_t room_under(uint64_t limit, uint64_t used, uint64_t reclaimable)
{
    return limit == UNKNOWN || used == UNKNOWN ? limit
                                               : rri_sub_sat(limit, rri_sub_sat(used, reclaimable));
}

/* What the limits of a cgroup and its ancestors leave. */
struct cgroup_room {
    uint64_t memory;
    uint64_t unthrottled; /* past this nobody is killed, but all are slowed until some is freed */
    uint64_t swap;
};

static void lower(uint64_t *room, uint64_t bytes)
{
    *room = rri_min(*room, bytes);
}

static void heed_version_1(const char *directory, struct cgroup_room *room)
{
    /* The second is the least of the ancestors' limits, also of those that a container hides. */
    uint64_t limit = rri_min(read_number(directory, "memory.limit_in_bytes", ""),
                             read_number(directory, "memory.stat", "hierarchical_memory_limit "));
    /* No limit is shown as the largest that there could be. */
    if (limit > UINT64_C(1) << 62)
        return;
    lower(&room->memory, room_under(limit, read_number(directory, "memory.usage_in_bytes", ""),
                                    stat_or_zero(directory, "total_active_file ") +
                                        stat_or_zero(directory, "total_inactive_file ")));
    uint64_t with_swap = read_number(directory, "memory.stat", "hierarchical_memsw_limit ");
    lower(&room->swap,
          read_number(directory, "memory.swappiness", "") == 0
              ? 0
              : rri_sub_sat(with_swap, limit + stat_or_zero(directory, "total_swap ")));
}

static void heed_version_2(const char *directory, struct cgroup_room *room)
{
    uint64_t swap = read_number(directory, "memory.swap.max", "");
    if (swap != UNKNOWN)
        lower(&room->swap, room_under(swap, read_number(directory, "memory.swap.current", ""), 0));
    uint64_t max = read_number(directory, "memory.max", "");
    uint64_t high = read_number(directory, "memory.high", "");
    if (max == UNKNOWN && high == UNKNOWN)
        return;
    uint64_t used = read_number(directory, "memory.current", "");
    /* The index of a table's pages is counted as reclaimable slab, and is not. */
    uint64_t reclaimable = stat_or_zero(directory, "active_file ") +
                           stat_or_zero(directory, "inactive_file ") +
                           rri_sub_sat(stat_or_zero(directory, "slab_reclaimable "),
                                       stat_or_zero(directory, "shmem ") / 256);
    lower(&room->memory, room_under(max, used, reclaimable));
    lower(&room->unthrottled, room_under(high, used, reclaimable));
}

struct cgroup_version {
    const char *mount;
    void (*heed)(const char *directory, struct cgroup_room *room);
};

static const struct cgroup_version version_1 = {"/sys/fs/cgroup/memory", heed_version_1};
static const struct cgroup_version version_2 = {"/sys/fs/cgroup", heed_version_2};

/* Every ancestor's limit binds. In a container the path may not exist, but its root does. */
static void heed_up_to_root(const struct cgroup_version *version, const char *group,
                            struct cgroup_room *room)
{
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%s%s", version->mount, group);
    for (;;) {
        version->heed(directory, room);
        char *slash = strrchr(directory + strlen(version->mount), '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static struct cgroup_room room_in_cgroups(void)
{
    struct cgroup_room room = {UNKNOWN, UNKNOWN, UNKNOWN};
    char text[8192];
    if (!rri_read_text("/proc/self/cgroup", text, sizeof text))
        return room;
    char *rest = NULL;
    /* Each line is "number:controllers:path". */
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (!*controllers || strstr(controllers, "memory"))
            heed_up_to_root(*controllers ? &version_1 : &version_2, group, &room);
    }
    return room;
}

static uint64_t bytes_in_meminfo(const char *key)
{
    return rri_mul_sat(read_number("/proc", "meminfo", key), 1024);
}

static uint64_t usable(uint64_t bytes, uint64_t margin)
{
    return bytes == UNKNOWN ? UNKNOWN : rri_sub_sat(bytes, bytes / 64 + margin);
}

static void find_tightest(struct rri_room *room)
{
    const uint64_t *left = room->left;
    room->limit = RRI_LIMIT_FILESYSTEM;
    for (enum rri_limit limit = 0; limit < RRI_LIMITS; limit++)
        room->limit = left[limit] < left[room->limit] ? limit : room->limit;
    room->bytes = left[room->limit];
}

int rri_room(struct rri_room *room)
{
    return rri_room_in(rri_shm_directory(), room);
}

int rri_room_in(const char *directory, struct rri_room *room)
{
    struct statvfs filesystem;
    if (statvfs(directory, &filesystem) < 0)
        return rri_fail_system("cannot examine %s", directory);
    /* A tmpfs with no size limit reports no blocks at all. */
    room->left[RRI_LIMIT_FILESYSTEM] =
        filesystem.f_blocks ? rri_mul_sat(filesystem.f_bavail, filesystem.f_frsize) : UNKNOWN;
    room->left[RRI_LIMIT_MEMORY] = usable(bytes_in_meminfo("MemAvailable:"), TABLE_MARGIN);
    struct cgroup_room cgroup = room_in_cgroups();
    room->left[RRI_LIMIT_CGROUP] = usable(rri_min(cgroup.memory, cgroup.unthrottled), TABLE_MARGIN);
    find_tightest(room);
    return RR_OK;
}

const char *rri_limit_name(enum rri_limit limit)
{
    if (limit == RRI_LIMIT_FILESYSTEM)
        return rri_shm_directory();
    return limit == RRI_LIMIT_MEMORY ? "the machine's memory" : "this process's cgroup";
}

void rri_working_room(struct rri_room *room)
{
    uint64_t swap = bytes_in_meminfo("SwapFree:");
    swap = swap == UNKNOWN ? 0 : swap;
    struct cgroup_room cgroup = room_in_cgroups();
    room->left[RRI_LIMIT_FILESYSTEM] = UNKNOWN;
    room->left[RRI_LIMIT_MEMORY] =
        usable(rri_add_sat(bytes_in_meminfo("MemAvailable:"), swap), WORKING_MARGIN);
    room->left[RRI_LIMIT_CGROUP] =
        usable(rri_add_sat(cgroup.memory, rri_min(cgroup.swap, swap)), WORKING_MARGIN);
    find_tightest(room);
}

int rri_spend(struct rri_allowance *allowance, uint64_t bytes, uint64_t later, const char *what)
{
    if (bytes > allowance->bytes) {
        struct rri_room room;
        rri_working_room(&room);
        if (bytes + later > room.bytes)
            return rri_fail(RR_NO_SPACE,
                            "%s needs %s more memory, but %s has %s free; free some, or make the "
                            "table smaller",
                            what, rri_bytes(bytes + later).text, rri_limit_name(room.limit),
                            rri_bytes(room.bytes).text);
        allowance->bytes = rri_max(room.bytes / SPENDERS, bytes);
    }
    allowance->bytes -= bytes;
    return RR_OK;
}
