#include "table/plan.h"

#include "os/text.h"
#include "table/create.h"
#include "table/options.h"

static bool fits(struct rri_description *description, uint64_t ring_rows, uint64_t room)
{
    struct rri_blueprint *blueprint = &description->blueprint;
    return rri_blueprint_resize(blueprint, ring_rows * blueprint->ring_count) &&
           rri_description_finish(description) == RR_OK && description->layout.bytes <= room;
}

/* With the rows split evenly. Reshapes the blueprint. */
static uint64_t largest_capacity(struct rri_description *description, uint64_t room)
{
    const struct rri_blueprint *blueprint = &description->blueprint;
    uint64_t fitting = rri_least_ring_rows(blueprint);
    if (!fits(description, fitting, room))
        return 0;
    uint64_t too_many = room / blueprint->schema.row_bytes / blueprint->ring_count + 1;
    while (fitting + 1 < too_many) {
        uint64_t middle = fitting + (too_many - fitting) / 2;
        if (fits(description, middle, room))
            fitting = middle;
        else
            too_many = middle;
    }
    return fitting * blueprint->ring_count;
}

int rri_fail_no_room(rr_table *table, const struct rri_room *room)
{
    uint64_t bytes = table->description.layout.bytes;
    uint64_t capacity = largest_capacity(&table->description, room->bytes);
    const char *owners[] = {[RRI_LIMIT_FILESYSTEM] = rri_shm_directory(),
                            [RRI_LIMIT_MEMORY] = "the machine's memory",
                            [RRI_LIMIT_CGROUP] = "this process's cgroup"};
    char advice[96] = "";
    if (capacity)
        rri_append(advice, sizeof advice, "a capacity of %s would fit", rri_number(capacity).text);
    else
        rri_append(advice, sizeof advice, "no capacity would fit");
    const char *name = rri_opts_of(table)->name;
    return rri_fail(RR_NO_SPACE, "%s%s%s needs %s, but %s has %s free; %s",
                    name ? "table \"" : "the table", name ? name : "", name ? "\"" : "",
                    rri_bytes(bytes).text, owners[room->limit], rri_bytes(room->bytes).text,
                    advice);
}

int rr_plan(const rr_field *fields, size_t field_count, uint64_t capacity,
            const rr_create_opts *opts, rr_plan_result *plan)
{
    static const char *const limits[] = {"filesystem", "memory", "cgroup"};
    RRI_REQUIRE(plan);
    RRI_TRY(rri_begin_result(plan, sizeof *plan));
    RRI_TAKE_OPTS(opts, rr_create_opts, RR_CREATE_OPTS_INIT);
    struct rri_room room;
    RRI_TRY(rri_room(&room));
    rr_table *table;
    RRI_TRY(rri_table_design(fields, field_count, capacity, opts, &table));
    plan->bytes = table->description.layout.bytes;
    plan->sampler_bytes = rri_tree_bytes(table->description.layout.leaves);
    plan->available = room.bytes;
    plan->limit = limits[room.limit];
    plan->fits = plan->bytes <= room.bytes;
    plan->max_capacity = largest_capacity(&table->description, room.bytes);
    rr_close(table);
    return RR_OK;
}
