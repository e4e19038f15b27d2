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

struct cgroup_version {
    const char *mount, *limit, *usage, *cache[2];
};

static const struct cgroup_version version_1 = {"/sys/fs/cgroup/memory",
                                                "memory.limit_in_bytes",
                                                "memory.usage_in_bytes",
                                                {"total_active_file ", "total_inactive_file "}};
static const struct cgroup_version version_2 = {
    "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}};

static uint64_t room_in_one_cgroup(const struct cgroup_version *version, const char *directory)
{
    uint64_t limit = read_number(directory, version->limit, "");
    if (limit == UNKNOWN)
        return UNKNOWN;
    uint64_t used = read_number(directory, version->usage, "");
    if (used == UNKNOWN)
        return limit;
    /* The kernel drops cached files before it kills anybody. */
    for (size_t i = 0; i < RRI_COUNT_OF(version->cache); i++) {
        uint64_t cached = read_number(directory, "memory.stat", version->cache[i]);
        used = rri_sub_sat(used, cached == UNKNOWN ? 0 : cached);
    }
    return rri_sub_sat(limit, used);
}

/* Every ancestor's limit binds. In a container the path may not exist, but its root does. */
static uint64_t room_up_to_root(const struct cgroup_version *version, const char *group)
{
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%s%s", version->mount, group);
    uint64_t room = UNKNOWN;
    for (;;) {
        room = rri_min(room, room_in_one_cgroup(version, directory));
        char *slash = strrchr(directory + strlen(version->mount), '/');
        if (!slash)
            return room;
        *slash = '\0';
    }
}

static uint64_t room_in_cgroups(void)
{
    char text[4096];
    if (!rri_read_text("/proc/self/cgroup", text, sizeof text))
        return UNKNOWN;
    uint64_t room = UNKNOWN;
    char *rest = NULL;
    /* Each line is "number:controllers:path". */
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (!*controllers || strstr(controllers, "memory"))
            room = rri_min(room, room_up_to_root(*controllers ? &version_1 : &version_2, group));
    }
    return room;
}

/* Leaves a margin for page tables and for the process to go on living. */
static uint64_t usable(uint64_t bytes)
{
    return bytes == UNKNOWN ? UNKNOWN : rri_sub_sat(bytes, bytes / 64 + (UINT64_C(4) << 20));
}

int rri_room(struct rri_room *room)
{
    uint64_t *left = room->left;
    struct statvfs filesystem;
    if (statvfs(rri_shm_directory(), &filesystem) < 0)
        return rri_fail_system("cannot examine %s", rri_shm_directory());
    /* A tmpfs with no size limit reports no blocks at all. */
    left[RRI_LIMIT_FILESYSTEM] =
        filesystem.f_blocks ? rri_mul_sat(filesystem.f_bavail, filesystem.f_frsize) : UNKNOWN;
    left[RRI_LIMIT_MEMORY] =
        usable(rri_mul_sat(read_number("/proc", "meminfo", "MemAvailable:"), 1024));
    left[RRI_LIMIT_CGROUP] = usable(room_in_cgroups());
    room->limit = RRI_LIMIT_FILESYSTEM;
    for (enum rri_limit limit = 0; limit < RRI_LIMITS; limit++)
        room->limit = left[limit] < left[room->limit] ? limit : room->limit;
    room->bytes = left[room->limit];
    return RR_OK;
}
