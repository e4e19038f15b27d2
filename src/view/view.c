/* Works out a view's outputs, and how each is made. */
#include "view/view.h"

#include "base/text.h"
#include "format/names.h"
#include "format/row.h"
#include "view/ahead.h"
#include "view/options.h"

#include <stdlib.h>

#define BYTES_PER_PIN (1U << 20)
/* What is asked of a disk at once must still be in memory when its turn comes. */
#define BYTES_ASKED_AT_ONCE (64U << 20)
#define COMPUTED_OUTPUTS 6
#define NEXT "next_"

/* A view's allocation, and the parts of it that are still to be filled. */
struct draft {
    struct rri_view *view;
    const rr_sampler_opts *opts;
    int32_t *offsets;
    char *names;
};

static void add_axis(rr_field *field, int64_t extent)
{
    memmove(field->shape + 1, field->shape, field->ndim++ * sizeof *field->shape);
    field->shape[0] = extent;
}

static void add_output(struct draft *draft, rr_field field, struct rri_output_plan plan)
{
    struct rri_view *view = draft->view;
    const rr_offsets *entry = draft->opts->offsets ? rri_offsets_of(draft->opts, field.name) : NULL;
    plan.offset_count = (uint32_t)rri_max(plan.offset_count, 1);
    if (view->masks)
        view->masks[view->count] = (rr_field){.name = field.name, .dtype = RR_BOOL};
    if (entry) {
        plan.kind = plan.column ? RRI_OUTPUT_OFFSETS : RRI_OUTPUT_OFFSET_FLAGS;
        plan.offsets = draft->offsets;
        for (const rr_offsets *before = draft->opts->offsets; before < entry; before++)
            plan.offsets += before->count;
        plan.offset_count = entry->count;
    }
    if (entry && !entry->no_axis) {
        add_axis(&field, entry->count);
        add_axis(&view->masks[view->count], entry->count);
    }
    plan.cell_bytes = rr_field_bytes(&field);
    if (draft->opts->length)
        add_axis(&field, draft->opts->length);
    plan.view_bytes = rr_field_bytes(&field);
    view->outputs[view->count] = field;
    view->plans[view->count++] = plan;
}

static bool has_boxed_discount(const struct rri_schema *schema)
{
    return schema->discount && schema->discount->storage == RRI_IN_BOX;
}

static void add_field(struct draft *draft, size_t index, const char *name, enum rri_source source)
{
    const struct rri_view *view = draft->view;
    const struct rri_schema *schema = rri_schema_of(view->table);
    bool observed = index < schema->obs_count;
    rr_pad pad = rri_pad_of(draft->opts, name);
    rr_field field = schema->fields[index];
    const struct rri_column *column = &schema->columns[index];
    struct rri_output_plan plan = {
        .source = source,
        .column = column,
        .copier = rri_copier_for(column->stored, rri_simd()),
        .offset_count = observed ? rri_stack_of(draft->opts, index) : 0,
        .frames = (uint32_t)rri_max(field.stacked, 1),
        .from_step_one = view->episodes && !observed,
        .repeats_first = pad == RR_PAD_EDGE || (pad == RR_PAD_RESET && observed),
        .repeats_last = pad == RR_PAD_EDGE,
        .variable = column->storage == RRI_VARIABLE,
        .boxed = column->storage == RRI_IN_BOX,
    };
    field.name = name;
    if (plan.offset_count)
        add_axis(&field, plan.offset_count);
    if (plan.offset_count > 1 || plan.frames > 1 || rri_is_in_heap(column))
        plan.kind = RRI_OUTPUT_OFFSETS;
    if (view->n_step > 1 && index == schema->reward) {
        plan.kind = RRI_OUTPUT_RETURN;
        plan.boxed |= has_boxed_discount(schema);
        field.dtype = field.dtype == RR_FLOAT64 ? RR_FLOAT64 : RR_FLOAT32;
    }
    add_output(draft, field, plan);
}

static void add_flag(struct draft *draft, const char *name, uint8_t flag)
{
    add_output(
        draft, (rr_field){.name = name, .dtype = RR_BOOL},
        (struct rri_output_plan){.kind = RRI_OUTPUT_FLAG, .from_step_one = true, .flag = flag});
}

static void add_outputs(struct draft *draft)
{
    const struct rri_view *view = draft->view;
    const rr_sampler_opts *opts = draft->opts;
    const struct rri_schema *schema = rri_schema_of(view->table);
    for (size_t i = 0; i < schema->count; i++) {
        if (&schema->columns[i] != schema->discount || opts->gamma == RR_UNSET)
            add_field(draft, i, schema->fields[i].name,
                      i < schema->obs_count ? RRI_ROW_BEFORE : RRI_OWN_ROW);
    }
    for (size_t i = 0; i < schema->obs_count; i++) {
        char *name = draft->names;
        draft->names = stpcpy(stpcpy(name, NEXT), schema->fields[i].name) + 1;
        add_field(draft, i, name, view->n_step > 1 ? RRI_LAST_ROW : RRI_OWN_ROW);
    }
    if (view->episodes) {
        add_flag(draft, "terminated", RRI_TERMINATED);
        add_flag(draft, "truncated", RRI_TRUNCATED);
    }
    if (opts->gamma != RR_UNSET) {
        add_output(draft, (rr_field){.name = "discount", .dtype = RR_FLOAT32},
                   (struct rri_output_plan){.kind = RRI_OUTPUT_DISCOUNT,
                                            .boxed = has_boxed_discount(schema)});
        add_output(draft, (rr_field){.name = "steps", .dtype = RR_INT32},
                   (struct rri_output_plan){.kind = RRI_OUTPUT_STEPS});
    }
    if ((opts->length || opts->offsets) && view->episodes)
        add_flag(draft, "first", RRI_FIRST);
    if (opts->length && opts->partial)
        add_flag(draft, "mask", RRI_NOT_PADDING);
}

/* Gives way to a field of the same name. */
static void add_continuity(struct draft *draft)
{
    for (size_t i = 0; i < draft->view->count; i++) {
        if (rri_name_is_under(draft->view->outputs[i].name, "first"))
            return;
    }
    add_output(draft, (rr_field){.name = "first", .dtype = RR_BOOL},
               (struct rri_output_plan){.kind = RRI_OUTPUT_CONTINUITY});
}

/* `where` is for the message. */
static int check_wanted(const struct rri_view *view, const char *wanted, const char *where)
{
    if (!wanted)
        return rri_fail_null("a name in `fields`");
    char known[RRI_MESSAGE / 2] = "";
    for (size_t i = 0; i < view->count; i++) {
        if (rri_name_is_under(view->outputs[i].name, wanted))
            return RR_OK;
        rri_append(known, sizeof known, "%s\"%s\"", i ? ", " : "", view->outputs[i].name);
    }
    return rri_fail(RR_INVALID, "there is no field \"%.200s\"%s; there are %s", wanted, where,
                    known);
}

static bool is_wanted(const struct draft *draft, size_t output)
{
    const rr_sampler_opts *opts = draft->opts;
    bool wanted = draft->view->plans[output].offsets || (!opts->offsets && !opts->fields);
    for (size_t i = 0; !wanted && opts->fields && i < opts->field_count; i++)
        wanted = rri_name_is_under(draft->view->outputs[output].name, opts->fields[i]);
    return wanted;
}

static int keep_wanted(const struct draft *draft)
{
    struct rri_view *view = draft->view;
    const rr_sampler_opts *opts = draft->opts;
    if (opts->fields && opts->field_count == 0)
        return rri_fail(RR_INVALID, "`fields` is empty");
    for (size_t i = 0; opts->fields && i < opts->field_count; i++)
        RRI_TRY(check_wanted(view, opts->fields[i], ""));
    for (size_t i = 0; opts->offsets && i < opts->offset_count; i++)
        RRI_TRY(check_wanted(view, opts->offsets[i].field, " for `offsets`"));
    size_t kept = 0;
    for (size_t i = 0; i < view->count; i++) {
        if (!is_wanted(draft, i))
            continue;
        if (view->masks)
            view->masks[kept] = view->masks[i];
        view->outputs[kept] = view->outputs[i];
        view->plans[kept++] = view->plans[i];
    }
    view->count = kept;
    for (size_t i = 0; i < opts->padding_count; i++)
        RRI_TRY(check_wanted(view, opts->paddings[i].field, " with offsets to `pad`"));
    return RR_OK;
}

static int check_mask_is_free(const struct rri_view *view)
{
    const struct rri_output_plan *last = &view->plans[view->count - 1];
    for (size_t i = 0; last->flag == RRI_NOT_PADDING && i + 1 < view->count; i++) {
        if (rri_name_is_under(view->outputs[i].name, "mask"))
            return rri_fail(RR_INVALID, "field \"mask\" has the name that partial sequences add");
    }
    return RR_OK;
}

/* Works out how far the view reaches behind its own row, and ahead of it. A stack counts even if
 * `fields` leaves it out, so that `fields` never changes what can be drawn. */
static void find_reach(struct rri_view *view, const rr_sampler_opts *opts)
{
    for (size_t i = 0; i < rri_schema_of(view->table)->obs_count; i++)
        view->stack = (uint32_t)rri_max(view->stack, rri_stack_of(opts, i));
    for (const struct rri_output_plan *plan = view->plans; plan < view->plans + view->count;
         plan++) {
        for (uint32_t i = 0; plan->offsets && i < plan->offset_count; i++) {
            int32_t row = plan->offsets[i] - (plan->source == RRI_ROW_BEFORE);
            if (row >= 0)
                view->reach = (uint32_t)rri_max(view->reach, (uint32_t)row + 1);
            /* Every step has the row before its own. */
            if (row >= -(int32_t)view->episodes)
                continue;
            view->stack = (uint32_t)rri_max(view->stack, (uint32_t)-row);
            view->stack_history =
                (uint32_t)rri_max(view->stack_history, rri_sub_sat(plan->frames, 1));
        }
    }
}

/* Works out how many views go under one pin, and how far ahead the gather asks for rows. */
static void plan_copying(struct rri_view *view)
{
    const struct rri_row_layout *row = &rri_schema_of(view->table)->row;
    size_t cell_bytes = 0;
    view->gathered = view->count - (view->plans[view->count - 1].kind == RRI_OUTPUT_CONTINUITY);
    size_t start = view->single && view->gathered ? SIZE_MAX : 0;
    size_t end = 1;
    for (size_t i = 0; i < view->gathered; i++) {
        const struct rri_column *column = view->plans[i].boxed ? NULL : view->plans[i].column;
        cell_bytes = rri_add_sat(cell_bytes, view->plans[i].cell_bytes);
        view->variable |= view->plans[i].variable;
        view->uses_heap |= column && rri_is_in_heap(column);
        start = rri_min(start, column ? column->offset : 0);
        end = rri_max(end, column ? column->offset + column->stored : 0);
    }
    bool on_disk = view->table->shared.on_disk;
    view->group = rri_min(RRI_GROUP, 1 + (on_disk ? BYTES_ASKED_AT_ONCE : BYTES_PER_PIN) /
                                             rri_max(rri_mul_sat(cell_bytes, view->length), 1));
    /* Their size is not known, and a long pin would only be revoked. */
    if (view->variable && !on_disk)
        view->group = rri_min(view->group, 32);
    view->tile = rri_min(8, 1 + 2048 / rri_max(cell_bytes, 1));
    /* The processor follows a longer row by itself. */
    view->prefetch_offset = start;
    view->prefetch_bytes = rri_min(end - start, 512);
    view->prefetch_behind = row->obs_tail;
}

static int by_distance(const void *left, const void *right)
{
    int32_t a = ((const struct rri_box_read *)left)->distance;
    int32_t b = ((const struct rri_box_read *)right)->distance;
    return (a > b) - (a < b);
}

static void list_box_reads(struct rri_view *view)
{
    for (uint32_t output = 0; output < view->count; output++) {
        const struct rri_output_plan *plan = &view->plans[output];
        for (uint32_t which = 0; plan->boxed && which < plan->offset_count; which++)
            view->box_reads[view->box_read_count++] =
                (struct rri_box_read){plan->offsets ? plan->offsets[which] : 0, output, which};
    }
    qsort(view->box_reads, view->box_read_count, sizeof *view->box_reads, by_distance);
}

/* For transitions that gather.c has a loop of their own for. */
static bool is_small_step(const struct rri_view *view, const rr_sampler_opts *opts)
{
    const struct rri_schema *schema = rri_schema_of(view->table);
    bool has_options = opts->length || opts->offsets || opts->complete || opts->from_start;
    return view->episodes && !has_options && view->reach == 1 && !view->stack &&
           !schema->row.history && !view->uses_heap && !view->box_read_count &&
           schema->row.bytes < 512;
}

/* The most values that a cell may take from boxes, with a return and a discount. */
static size_t most_box_reads(const struct rri_schema *schema, const rr_sampler_opts *opts)
{
    size_t reads = schema->row.box_bytes ? 2 : 0;
    for (const rr_field *field = schema->fields; field < schema->fields + schema->count; field++) {
        const rr_offsets *entry = opts->offsets ? rri_offsets_of(opts, field->name) : NULL;
        reads += !field->is_mutable ? 0 : entry ? entry->count : 1;
    }
    return reads;
}

static int allocate(const rr_table *table, struct draft *draft)
{
    const struct rri_schema *schema = rri_schema_of(table);
    const rr_sampler_opts *opts = draft->opts;
    size_t most = schema->count + schema->obs_count + COMPUTED_OUTPUTS;
    size_t fields = opts->offsets ? 2 * most : most;
    size_t zeros = opts->offsets || (opts->length && opts->partial) ? schema->row.bytes : 0;
    size_t offsets = 0;
    for (size_t i = 0; i < opts->offset_count; i++)
        offsets += opts->offsets[i].count;
    size_t box_reads = most_box_reads(schema, opts);
    size_t needs = table->shared.on_disk ? rri_most_needs(table, opts) : 0;
    size_t names = 0;
    for (size_t i = 0; i < schema->obs_count; i++)
        names += sizeof NEXT + strlen(schema->fields[i].name);
    struct rri_view *view = draft->view =
        calloc(1, sizeof *view + fields * sizeof(rr_field) + most * sizeof *view->plans +
                      needs * sizeof *view->needs + zeros + sizeof(int32_t) +
                      offsets * sizeof(int32_t) + box_reads * sizeof *view->box_reads + names);
    if (!view)
        return rri_fail_memory();
    view->outputs = (rr_field *)(view + 1);
    view->masks = opts->offsets ? view->outputs + most : NULL;
    view->plans = (struct rri_output_plan *)(view->outputs + fields);
    view->needs = needs ? (struct rri_need *)(view->plans + most) : NULL;
    char *rest = (char *)(view->plans + most) + needs * sizeof *view->needs;
    view->zeros = zeros ? rest : NULL;
    int32_t *next = draft->offsets = (int32_t *)(rest + rri_round_up(zeros, sizeof(int32_t)));
    for (size_t i = 0; i < opts->offset_count; i++)
        next = mempcpy(next, opts->offsets[i].steps, opts->offsets[i].count * sizeof *next);
    view->box_reads = (struct rri_box_read *)next;
    draft->names = (char *)(view->box_reads + box_reads);
    return RR_OK;
}

static int make_view(const rr_table *table, const rr_sampler_opts *opts, bool has_continuity,
                     struct rri_view **made)
{
    struct draft draft = {.opts = opts};
    RRI_TRY(rri_check_view_options(table, opts));
    RRI_TRY(allocate(table, &draft));
    struct rri_view *view = draft.view;
    view->table = table;
    view->episodes = rri_settings_of(table)->episodes;
    view->single = !view->episodes && !opts->length && !opts->offsets;
    view->partial = opts->partial;
    view->complete = opts->complete;
    view->length = opts->length ? opts->length : 1;
    view->n_step = opts->n_step;
    view->reach = view->length + opts->n_step - 1;
    view->least_behind = rri_rows_behind(&table->config);
    view->period = opts->from_start ? RRI_ONLY_AT_START : opts->period;
    view->gamma = opts->gamma;
    view->patcher = rri_patcher_for(rri_simd());
    add_outputs(&draft);
    if (has_continuity)
        add_continuity(&draft);
    int status = keep_wanted(&draft);
    if (status == RR_OK)
        status = check_mask_is_free(view);
    if (status < 0) {
        free(view);
        return status;
    }
    find_reach(view, opts);
    plan_copying(view);
    list_box_reads(view);
    if (view->needs)
        rri_plan_needs(view);
    view->small_step = is_small_step(view, opts);
    *made = view;
    return RR_OK;
}

int rri_view_new(const rr_table *table, const rr_sampler_opts *opts, struct rri_view **view)
{
    return make_view(table, opts, false, view);
}

int rri_view_for_follower(const rr_table *table, const rr_follower_opts *opts,
                          struct rri_view **view)
{
    rr_sampler_opts cell = RR_SAMPLER_OPTS_INIT;
    cell.fields = opts->fields;
    cell.field_count = opts->field_count;
    RRI_TRY(make_view(table, &cell, opts->fields || opts->length, view));
    for (size_t i = 0; opts->length && i < (*view)->count; i++) {
        add_axis(&(*view)->outputs[i], opts->length);
        (*view)->plans[i].view_bytes = rr_field_bytes(&(*view)->outputs[i]);
    }
    return RR_OK;
}

int rri_check_masks(const struct rri_view *view, const rr_buf *masks, size_t count)
{
    if (masks && !view->masks)
        return rri_fail(RR_INVALID, "`masks` needs a sampler with `offsets`");
    for (size_t i = 0; masks && i < view->count; i++) {
        if (masks[i].size != rri_mul_sat(view->plans[i].offset_count, count) ||
            (count && !masks[i].data))
            return rri_explain_buffers(view->masks, view->count, masks, view->count, count, false);
    }
    return RR_OK;
}
