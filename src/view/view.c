#include "view/view.h"

#include "base/sized.h"
#include "base/text.h"
#include "format/names.h"
#include "format/row.h"

#include <stdlib.h>

#define MAX_REACH (1U << 30)
#define BYTES_PER_PIN (1U << 20)
#define COMPUTED_OUTPUTS 6
#define NEXT "next_"

static int check_plain(const rr_sampler_opts *opts)
{
    const char *option = opts->stack || opts->stacks ? "stack"
                         : opts->n_step != 1         ? "n_step"
                         : opts->gamma != RR_UNSET   ? "gamma"
                                                     : NULL;
    if (option)
        return rri_fail(RR_INVALID, "`%s` needs a table of episodes, and this one has plain rows",
                        option);
    return RR_OK;
}

static uint32_t stack_of(const rr_sampler_opts *opts, size_t field)
{
    return opts->stacks ? opts->stacks[field] : opts->stack;
}

static int check_stacks(const struct rri_schema *schema, const rr_sampler_opts *opts)
{
    if (opts->stacks && opts->stack_count != schema->obs_count)
        return rri_fail(RR_INVALID, "`stacks` has %zu entries, but the observation has %zu fields",
                        opts->stack_count, schema->obs_count);
    for (size_t i = 0; i < schema->obs_count; i++) {
        if (stack_of(opts, i) > RR_MAX_STACK)
            return rri_fail(RR_INVALID, "a `stack` of %u is too deep; the limit is %d",
                            stack_of(opts, i), RR_MAX_STACK);
        if (stack_of(opts, i) && schema->fields[i].stacked)
            return rri_fail(RR_INVALID, "field \"%s\" arrives stacked, so it takes no `stack`",
                            schema->fields[i].name);
    }
    return RR_OK;
}

static int check_options(const rr_table *table, const rr_sampler_opts *opts)
{
    RRI_CHECK_ARRAY(opts, fields, field_count);
    RRI_CHECK_ARRAY(opts, stacks, stack_count);
    if (opts->n_step < 1 || opts->period < 1)
        return rri_fail(RR_INVALID, "`%s` must be at least 1", opts->n_step ? "period" : "n_step");
    if (opts->n_step > MAX_REACH || opts->length > MAX_REACH)
        return rri_fail(RR_INVALID, "`n_step` and `length` are limited to %s",
                        rri_number(MAX_REACH).text);
    if (opts->period > 1 && opts->length == 0)
        return rri_fail(RR_INVALID, "`period` needs `length`");
    if ((unsigned)opts->pad > RR_PAD_ZERO)
        return rri_fail(RR_INVALID, "%d is no way to `pad`", (int)opts->pad);
    if (!rri_settings_of(table)->episodes)
        return check_plain(opts);
    if (opts->gamma != RR_UNSET && !(opts->gamma >= 0 && opts->gamma <= 1))
        return rri_fail(RR_INVALID, "`gamma` must be from 0 to 1, not %g", opts->gamma);
    if (opts->n_step > 1 && opts->gamma == RR_UNSET)
        return rri_fail(RR_INVALID, "an `n_step` of %u needs `gamma`", opts->n_step);
    return check_stacks(rri_schema_of(table), opts);
}

static void add_axis(rr_field *field, int64_t extent)
{
    memmove(field->shape + 1, field->shape, field->ndim++ * sizeof *field->shape);
    field->shape[0] = extent;
}

static void add_output(struct rri_view *view, const rr_sampler_opts *opts, rr_field field,
                       struct rri_output_plan plan)
{
    plan.cell_bytes = rr_field_bytes(&field);
    if (opts->length)
        add_axis(&field, opts->length);
    plan.view_bytes = rr_field_bytes(&field);
    view->outputs[view->count] = field;
    view->plans[view->count++] = plan;
}

static void add_field(struct rri_view *view, const rr_sampler_opts *opts, size_t index,
                      const char *name, enum rri_source source)
{
    const struct rri_schema *schema = rri_schema_of(view->table);
    rr_field field = schema->fields[index];
    struct rri_output_plan plan = {
        .source = source, .column = &schema->columns[index], .frames = field.stacked};
    plan.copier = rri_copier_for(plan.column->stored, rri_simd());
    field.name = name;
    if (index < schema->obs_count && stack_of(opts, index)) {
        plan.frames = stack_of(opts, index);
        plan.padded = true;
        add_axis(&field, plan.frames);
        view->stack = (uint32_t)rri_max(view->stack, plan.frames);
    }
    plan.frames = (uint32_t)rri_max(plan.frames, 1);
    plan.variable = plan.column->storage == RRI_VARIABLE;
    if (plan.frames > 1 || plan.column->storage != RRI_IN_ROW)
        plan.kind = RRI_OUTPUT_FRAMES;
    if (view->n_step > 1 && index == schema->reward) {
        plan.kind = RRI_OUTPUT_RETURN;
        field.dtype = field.dtype == RR_FLOAT64 ? RR_FLOAT64 : RR_FLOAT32;
    }
    add_output(view, opts, field, plan);
}

static void add_flag(struct rri_view *view, const rr_sampler_opts *opts, const char *name,
                     uint8_t flag)
{
    add_output(view, opts, (rr_field){.name = name, .dtype = RR_BOOL},
               (struct rri_output_plan){.kind = RRI_OUTPUT_FLAG, .flag = flag});
}

static void add_outputs(struct rri_view *view, const rr_sampler_opts *opts, char *names)
{
    const struct rri_schema *schema = rri_schema_of(view->table);
    for (size_t i = 0; i < schema->count; i++)
        add_field(view, opts, i, schema->fields[i].name,
                  i < schema->obs_count ? RRI_ROW_BEFORE : RRI_OWN_ROW);
    for (size_t i = 0; i < schema->obs_count; i++) {
        char *name = names;
        names = stpcpy(stpcpy(name, NEXT), schema->fields[i].name) + 1;
        add_field(view, opts, i, name, view->n_step > 1 ? RRI_LAST_ROW : RRI_OWN_ROW);
    }
    if (view->episodes) {
        add_flag(view, opts, "terminated", RRI_TERMINATED);
        add_flag(view, opts, "truncated", RRI_TRUNCATED);
    }
    if (opts->gamma != RR_UNSET) {
        add_output(view, opts, (rr_field){.name = "discount", .dtype = RR_FLOAT32},
                   (struct rri_output_plan){.kind = RRI_OUTPUT_DISCOUNT});
        add_output(view, opts, (rr_field){.name = "steps", .dtype = RR_INT32},
                   (struct rri_output_plan){.kind = RRI_OUTPUT_STEPS});
    }
    if (opts->length && view->episodes)
        add_flag(view, opts, "first", RRI_FIRST);
    if (opts->length && opts->partial)
        add_flag(view, opts, "mask", RRI_NOT_PADDING);
}

/* Gives way to a field of the same name. */
static void add_continuity(struct rri_view *view, const rr_sampler_opts *opts)
{
    for (size_t i = 0; i < view->count; i++) {
        if (rri_name_is_under(view->outputs[i].name, "first"))
            return;
    }
    add_output(view, opts, (rr_field){.name = "first", .dtype = RR_BOOL},
               (struct rri_output_plan){.kind = RRI_OUTPUT_CONTINUITY});
}

static int check_wanted(const struct rri_view *view, const char *wanted)
{
    if (!wanted)
        return rri_fail_null("a name in `fields`");
    char known[RRI_MESSAGE / 2] = "";
    for (size_t i = 0; i < view->count; i++) {
        if (rri_name_is_under(view->outputs[i].name, wanted))
            return RR_OK;
        rri_append(known, sizeof known, "%s\"%s\"", i ? ", " : "", view->outputs[i].name);
    }
    return rri_fail(RR_INVALID, "there is no field \"%.200s\"; there are %s", wanted, known);
}

static int keep_wanted(struct rri_view *view, const char *const *wanted, size_t count)
{
    if (count == 0)
        return rri_fail(RR_INVALID, "`fields` is empty");
    for (size_t i = 0; i < count; i++)
        RRI_TRY(check_wanted(view, wanted[i]));
    size_t kept = 0;
    for (size_t i = 0; i < view->count; i++) {
        size_t j = 0;
        while (j < count && !rri_name_is_under(view->outputs[i].name, wanted[j]))
            j++;
        view->outputs[kept] = view->outputs[i];
        view->plans[kept] = view->plans[i];
        kept += j < count;
    }
    view->count = kept;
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

/* Works out how many views go under one pin, and how far ahead the gather asks for rows. */
static void plan_copying(struct rri_view *view)
{
    size_t cell_bytes = 0;
    view->gathered = view->count - (view->plans[view->count - 1].kind == RRI_OUTPUT_CONTINUITY);
    size_t start = view->single && view->gathered ? SIZE_MAX : 0;
    size_t end = 1;
    for (size_t i = 0; i < view->gathered; i++) {
        const struct rri_column *column = view->plans[i].column;
        cell_bytes += view->plans[i].cell_bytes;
        view->variable |= view->plans[i].variable;
        view->uses_heap |= column && column->storage != RRI_IN_ROW;
        start = rri_min(start, column ? column->offset : 0);
        end = rri_max(end, column ? column->offset + column->stored : 0);
    }
    view->group =
        rri_min(RRI_GROUP, 1 + BYTES_PER_PIN / rri_max(rri_mul_sat(cell_bytes, view->length), 1));
    /* Their size is not known, and a long pin would only be revoked. */
    if (view->variable)
        view->group = rri_min(view->group, 32);
    view->tile = rri_min(8, 1 + 2048 / rri_max(cell_bytes, 1));
    /* The processor follows a longer row by itself. */
    view->prefetch_offset = start;
    view->prefetch_bytes = rri_min(end - start, 512);
    view->prefetch_behind = rri_schema_of(view->table)->row.obs_tail;
}

int rri_view_new(const rr_table *table, const rr_sampler_opts *opts, bool follows,
                 struct rri_view **view)
{
    RRI_TRY(check_options(table, opts));
    const struct rri_schema *schema = rri_schema_of(table);
    size_t most = schema->count + schema->obs_count + COMPUTED_OUTPUTS;
    size_t zeros = opts->length && opts->partial ? schema->row.bytes : 0;
    size_t names = 0;
    for (size_t i = 0; i < schema->obs_count; i++)
        names += sizeof NEXT + strlen(schema->fields[i].name);
    struct rri_view *made =
        calloc(1, sizeof *made + most * (sizeof(rr_field) + sizeof(struct rri_output_plan)) +
                      zeros + names);
    if (!made)
        return rri_fail_memory();
    bool episodes = rri_settings_of(table)->episodes;
    uint32_t length = opts->length ? opts->length : 1;
    *made = (struct rri_view){
        .table = table,
        .outputs = (rr_field *)(made + 1),
        .episodes = episodes,
        .single = !episodes && !opts->length,
        .partial = opts->partial,
        .zero_pad = opts->pad == RR_PAD_ZERO,
        .length = length,
        .n_step = opts->n_step,
        .reach = length + opts->n_step - 1,
        .least_behind = rri_rows_behind(&table->config),
        .period = opts->period,
        .gamma = opts->gamma,
        .patcher = rri_patcher_for(rri_simd()),
    };
    made->plans = (struct rri_output_plan *)(made->outputs + most);
    char *rest = (char *)(made->plans + most);
    made->zeros = rest;
    add_outputs(made, opts, rest + zeros);
    if (follows && opts->fields)
        add_continuity(made, opts);
    int status = opts->fields ? keep_wanted(made, opts->fields, opts->field_count) : RR_OK;
    if (status == RR_OK)
        status = check_mask_is_free(made);
    if (status < 0) {
        free(made);
        return status;
    }
    plan_copying(made);
    made->small_step = episodes && !opts->length && made->reach == 1 && !made->stack &&
                       !schema->row.history && !made->uses_heap && schema->row.bytes < 512;
    *view = made;
    return RR_OK;
}
