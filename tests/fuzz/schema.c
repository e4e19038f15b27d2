/* Any fields and options. What rr_plan() accepts can be created, opens as the same table, and takes
 * any call; the rest is refused with a clean message. */
#include "session.h"

#include <string.h>

#define LARGEST_TABLE (2 << 20)

static uint64_t take_size(struct input *input, uint64_t least, uint64_t usual)
{
    return take_rarely(input) ? take_edgy(input) : least + take_below(input, usual);
}

static void take_field(struct input *input, rr_field *field, const char *usual_name)
{
    static const char *const names[] = {"obs" RR_KEY "a", "obs" RR_KEY "b", "obs" RR_ITEM "0",
                                        "mask",           "next_obs",       "\"\\\n\xc3\xa9"};
    uint64_t name = take_below(input, 32);
    field->name = name < 24                  ? usual_name
                  : name < 24 + COUNT(names) ? names[name - 24]
                                             : take_text(input);
    field->dtype = (rr_dtype)take_size(input, RR_BOOL, RR_FLOAT64);
    field->ndim = (uint32_t)take_size(input, 0, 3);
    for (uint32_t i = 0; i < field->ndim && i < RR_MAX_DIMS; i++)
        field->shape[i] = (int64_t)take_size(input, 1, 12);
    if (take_rarely(input))
        field->stacked = (uint32_t)take_size(input, 1, 4);
    field->finite = take_rarely(input);
    field->compress = take_rarely(input);
    uint64_t variety = take_below(input, 64);
    field->text = variety == 28 || variety == 44 || variety == 60;
    field->is_mutable = (variety >= 32 && variety < 46) || variety == 53;
    if (variety >= 48 && variety < 58)
        field->align = (uint8_t)(variety < 56 ? 1U << (variety - 48) : variety - 32);
    /* The first of those three leaves a field that is seldom fit for text. */
    if (field->text && variety != 28) {
        field->dtype = RR_UINT8;
        field->ndim = 1;
        memset(field->shape, 0, sizeof field->shape);
    }
    if (variety % 16 == 13 || (field->text && variety != 28))
        field->shape[0] = RR_VARIABLE;
}

static void take_options(struct input *input, rr_create_opts *opts)
{
    opts->episodes = take_bool(input);
    opts->prioritized = take_bool(input);
    opts->writers = (uint32_t)take_size(input, 1, 3);
    opts->streams = (uint32_t)take_size(input, 1, 3);
    opts->readers = (uint32_t)take_size(input, 1, 8);
    opts->leases = (uint32_t)take_size(input, 0, 3);
    opts->min_size = take_size(input, 0, 4);
    opts->stall_timeout_ns = (int64_t)take_size(input, 0, 2);
    opts->chunk_rows = (uint32_t)take_size(input, 0, 3);
    opts->if_exists = (rr_if_exists)take_size(input, 0, 3);
    if (take_rarely(input))
        opts->name = take_text(input);
    if (take_rarely(input))
        opts->mode = (uint32_t)take_edgy(input);
    if (take_below(input, 4) == 1) {
        opts->samples_per_insert = take_real(input);
        opts->error_buffer = take_real(input);
    }
    if (take_rarely(input)) {
        opts->numa = (rr_numa)take_size(input, 0, RR_NUMA_NODES + 1);
        opts->node_count = (uint32_t)take_below(input, 3);
        uint32_t *nodes = new_zeroed(opts->node_count, sizeof *nodes);
        for (uint32_t i = 0; i < opts->node_count; i++)
            nodes[i] = (uint32_t)take_size(input, 0, 2);
        opts->nodes = opts->node_count ? nodes : NULL;
    }
    opts->consumer_count = (uint32_t)take_below(input, 8) / 3;
    const char **consumers = new_zeroed(opts->consumer_count, sizeof *consumers);
    for (uint32_t i = 0; i < opts->consumer_count; i++)
        consumers[i] = take_rarely(input) ? take_text(input) : text("consumer %u", i);
    opts->consumers = consumers;
    if (opts->writers < 16 && take_rarely(input)) {
        uint64_t *capacities = new_zeroed(opts->writers, sizeof *capacities);
        for (uint32_t i = 0; i < opts->writers; i++)
            capacities[i] = take_size(input, 1, 64);
        opts->capacities = capacities;
    }
}

static void check_opens_alike(rr_table *table, const rr_field *fields, size_t count)
{
    rr_table *again = open_table(rr_table_name(table), NULL);
    size_t stored_count;
    const rr_field *stored = rr_table_fields(again, &stored_count);
    EQ(stored_count, count);
    for (size_t i = 0; i < count; i++) {
        SAME_TEXT(stored[i].name, fields[i].name);
        EQ(stored[i].dtype, fields[i].dtype);
        EQ(stored[i].stacked, fields[i].stacked);
        EQ(stored[i].compress, fields[i].compress);
        EQ(stored[i].text, fields[i].text);
        EQ(stored[i].align, fields[i].align);
        EQ(stored[i].is_mutable, fields[i].is_mutable);
        EQ(rr_field_bytes(&stored[i]), rr_field_bytes(&fields[i]));
    }
    EQ(rr_table_capacity(again), rr_table_capacity(table));

    /* The options that a table reports are enough to ask for it again. */
    rr_create_opts same = *rr_table_opts(again);
    same.if_exists = RR_IF_EXISTS_OPEN;
    if (same.name)
        EQ(rr_table_id(new_table(stored, count, 0, &same)), rr_table_id(table));
}

void fuzz(struct input *input)
{
    static const char *const usual_names[] = {"obs", "reward", "action", "a", "b", "c"};
    rr_create_opts opts = RR_CREATE_OPTS_INIT;
    take_options(input, &opts);
    size_t count = take_rarely(input) ? take_below(input, 2) : 2 + take_below(input, 5);
    rr_field *fields = new_zeroed(count, sizeof *fields);
    bool needs_memory = take_rarely(input);
    for (size_t i = 0; i < count; i++) {
        take_field(input, &fields[i], usual_names[i]);
        needs_memory |= fields[i].compress || (fields[i].ndim && fields[i].shape[0] == RR_VARIABLE);
    }
    if (needs_memory) {
        opts.memory = take_size(input, 0, 1 << 16) * (1 + 7 * take_bool(input));
        opts.block_bytes = take_bool(input) ? take_edgy(input) : 0;
    }
    uint64_t capacity = opts.capacities ? take_rarely(input) : take_size(input, 8, 100);

    struct session session = {.input = input};
    rr_plan_result plan = {.size = sizeof plan};
    int planned = rr_plan(fields, count, capacity, &opts, &plan);
    session_check(&session, planned);
    if (planned == RR_OK && plan.bytes > LARGEST_TABLE)
        return;
    int created = rr_create(fields, count, capacity, &opts, &session.table);
    /* A host may refuse a placement, which no plan can tell. */
    if (planned != RR_OK || opts.numa == RR_NUMA_AUTO)
        check_status(__FILE__, __LINE__, "rr_create", created, planned, NULL);
    if (created != RR_OK)
        return;
    rr_counters counters = {.size = sizeof counters};
    OK(rr_count(session.table, &counters));
    EQ(counters.bytes, plan.bytes);
    CHECK(rr_table_capacity(session.table) >= capacity);
    check_opens_alike(session.table, fields, count);
    while (input->size)
        session_call(&session);
    if (opts.name)
        OK(rr_remove(opts.name));
    session_close(&session);
}
