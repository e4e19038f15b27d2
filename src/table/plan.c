#include "table/plan.h"

#include "base/sized.h"
#include "base/text.h"
#include "format/limits.h"
#include "os/disk.h"
#include "schema/sizing.h"
#include "table/names.h"

#include <stdlib.h>

int rri_room_for(const char *name, struct rri_room *room)
{
    if (!rri_is_file(name))
        return rri_room(room);
    char *directory = rri_directory_of(name);
    int status = directory ? rri_disk_room(directory, room) : rri_fail_memory();
    free(directory);
    return status;
}

const char *rri_room_name(const char *name, const struct rri_room *room)
{
    return rri_is_file(name) && room->limit == RRI_LIMIT_FILESYSTEM ? "its filesystem"
                                                                    : rri_limit_name(room->limit);
}

int rri_room_for_new(const struct rri_file_opts *opts, struct rri_room *room)
{
    if (!opts->file)
        return rri_room(room);
    char *path;
    RRI_TRY(rri_disk_resolve(opts->file, &path));
    int status = rri_room_for(path, room);
    free(path);
    return status;
}

static bool fits(struct rri_config *config, uint64_t ring_rows, uint64_t room)
{
    return rri_choose_sizes(config, ring_rows * config->ring_count, NULL) == RR_OK &&
           config->layout.bytes <= room;
}

/* With the rows split evenly. It leaves the config resized. */
static uint64_t largest_capacity(struct rri_config *config, uint64_t room)
{
    /* The question is what memory allows, whatever the caller's `min_size`. */
    config->settings.min_size = 0;
    uint64_t fitting = rri_least_ring_rows(&config->settings, &config->schema.row);
    if (!fits(config, fitting, room))
        return 0;
    uint64_t too_many = room / config->schema.row.bytes / config->ring_count + 1;
    while (fitting + 1 < too_many) {
        uint64_t middle = fitting + (too_many - fitting) / 2;
        if (fits(config, middle, room))
            fitting = middle;
        else
            too_many = middle;
    }
    return fitting * config->ring_count;
}

int rri_fail_no_room(struct rri_config *config, const char *name, const struct rri_room *room)
{
    uint64_t bytes = config->layout.bytes;
    uint64_t capacity = largest_capacity(config, room->bytes);
    char advice[128] = "";
    if (capacity)
        rri_append(advice, sizeof advice, "a capacity of %s would fit", rri_number(capacity).text);
    else
        rri_append(advice, sizeof advice, "no capacity would fit");
    if (!rri_is_file(name))
        rri_append(advice, sizeof advice, ", or put it on a disk with `file`");
    const char *limit = rri_room_name(name, room);
    name = rri_is_unnamed(name) ? NULL : name;
    return rri_fail(RR_NO_SPACE, "%s%s%s needs %s, but %s has %s free; %s",
                    name ? "table \"" : "the table", name ? name : "", name ? "\"" : "",
                    rri_bytes(bytes).text, limit, rri_bytes(room->bytes).text, advice);
}

int rr_plan(const rr_field *fields, size_t field_count, uint64_t capacity,
            const rr_create_opts *opts, rr_plan_result *plan)
{
    static const char *const limits[] = {"filesystem", "memory", "cgroup"};
    RRI_REQUIRE(plan);
    RRI_TRY(rri_check_size(plan->size, RRI_FIRST_PLAN_RESULT_SIZE));
    RRI_TAKE_OPTS(opts, rr_create_opts);
    struct rri_room room;
    RRI_TRY(rri_room_for_new(RRI_FILE_OPTS(opts), &room));
    struct rri_config config = {0};
    rr_plan_result found = {0};
    int status = rri_check_arguments(fields, field_count, capacity, opts, &config);
    if (status == RR_OK) {
        found.bytes = config.layout.bytes;
        found.sampler_bytes = rri_tree_bytes(config.layout.leaves);
        found.available = room.bytes;
        found.limit = limits[room.limit];
        found.fits = found.bytes <= room.bytes;
        found.max_capacity = largest_capacity(&config, room.bytes);
    }
    rri_fill_sized(plan, &found, sizeof found);
    rri_config_free(&config);
    return status;
}
