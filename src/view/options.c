#include "view/options.h"

#include "base/sized.h"
#include "base/text.h"
#include "format/names.h"

#include <stdlib.h>

static int check_plain(const rr_sampler_opts *opts)
{
    const char *option = opts->stack || opts->stacks ? "stack"
                         : opts->n_step != 1         ? "n_step"
                         : opts->gamma != RR_UNSET   ? "gamma"
                         : opts->complete            ? "complete"
                         : opts->from_start          ? "from_start"
                                                     : NULL;
    if (option)
        return rri_fail(RR_INVALID, "`%s` needs a table of episodes, and this one has plain rows",
                        option);
    return RR_OK;
}

static int check_stacks(const struct rri_schema *schema, const rr_sampler_opts *opts)
{
    if (opts->stacks && opts->stack_count != schema->obs_count)
        return rri_fail(RR_INVALID, "`stacks` has %zu entries, but the observation has %zu fields",
                        opts->stack_count, schema->obs_count);
    for (size_t i = 0; i < schema->obs_count; i++) {
        if (rri_stack_of(opts, i) > RR_MAX_STACK)
            return rri_fail(RR_INVALID, "a `stack` of %u is too deep; the limit is %d",
                            rri_stack_of(opts, i), RR_MAX_STACK);
        if (rri_stack_of(opts, i) && schema->fields[i].stacked)
            return rri_fail(RR_INVALID, "field \"%s\" arrives stacked, so it takes no `stack`",
                            schema->fields[i].name);
    }
    return RR_OK;
}

static int check_pad(rr_pad pad)
{
    return (unsigned)pad > RR_PAD_EDGE ? rri_fail(RR_INVALID, "%d is no way to `pad`", (int)pad)
                                       : RR_OK;
}

static int check_entry(const rr_offsets *entry)
{
    RRI_CHECK_RESERVED(entry);
    if (!entry->field)
        return rri_fail_null("a name in `offsets`");
    if (entry->count < 1 || entry->count > (entry->no_axis ? 1 : RR_MAX_OFFSETS))
        return rri_fail(RR_INVALID, "field \"%.200s\" has %s offsets, but takes from 1 to %s",
                        entry->field, rri_number(entry->count).text,
                        rri_number(entry->no_axis ? 1 : RR_MAX_OFFSETS).text);
    RRI_CHECK_ARRAY(entry, steps, count);
    for (uint32_t i = 0; i < entry->count; i++) {
        if (llabs(entry->steps[i]) >= RRI_MAX_REACH)
            return rri_fail(RR_INVALID, "field \"%.200s\": no ring could hold an offset of %d",
                            entry->field, entry->steps[i]);
    }
    return RR_OK;
}

static int check_entries(const rr_sampler_opts *opts)
{
    if (opts->offset_count == 0)
        return rri_fail(RR_INVALID, "`offsets` is empty");
    for (const rr_offsets *entry = opts->offsets; entry < opts->offsets + opts->offset_count;
         entry++) {
        RRI_TRY(check_entry(entry));
        for (const rr_offsets *earlier = opts->offsets; earlier < entry; earlier++) {
            if (strcmp(earlier->field, entry->field) == 0)
                return rri_fail(RR_INVALID, "`offsets` has \"%.200s\" twice", entry->field);
        }
    }
    for (size_t i = 0; i < opts->padding_count; i++) {
        RRI_CHECK_RESERVED(&opts->paddings[i]);
        if (!opts->paddings[i].field)
            return rri_fail_null("a name in `paddings`");
        RRI_TRY(check_pad(opts->paddings[i].pad));
    }
    return RR_OK;
}

static int check_offsets(const rr_sampler_opts *opts)
{
    const struct {
        bool given;
        const char *option;
        const char *instead;
    } others[] = {
        {opts->stack || opts->stacks, "stack", "give \"obs\" the offsets from 1 - k to 0"},
        {opts->length, "length", "give each field the offsets from 0 to that length"},
        {opts->n_step != 1, "n_step", "ask for the rewards by their offsets, and sum them"},
        {opts->gamma != RR_UNSET, "gamma", "ask for the rewards by their offsets, and sum them"},
        {opts->fields, "fields", "name every field in `offsets`, with 0 for its value alone"},
    };
    for (size_t i = 0; i < RRI_COUNT_OF(others); i++) {
        if (others[i].given)
            return rri_fail(RR_INVALID, "`offsets` does not go with `%s`; %s", others[i].option,
                            others[i].instead);
    }
    return check_entries(opts);
}

static int check_padding(const rr_sampler_opts *opts)
{
    RRI_TRY(check_pad(opts->pad));
    if (opts->offsets)
        return RR_OK;
    if (opts->padding_count)
        return rri_fail(RR_INVALID, "a `pad` for each field needs `offsets`");
    if (opts->pad == RR_PAD_EDGE && (opts->length || !(opts->stack || opts->stacks)))
        return rri_fail(RR_INVALID,
                        "padding by the edge needs `offsets` or `stack`, and no `length`");
    return RR_OK;
}

int rri_check_gamma(double gamma)
{
    if (!(gamma >= 0 && gamma <= 1))
        return rri_fail(RR_INVALID, "`gamma` must be from 0 to 1, not %g", gamma);
    return RR_OK;
}

int rri_check_view_options(const rr_table *table, const rr_sampler_opts *opts)
{
    RRI_CHECK_ARRAY(opts, fields, field_count);
    RRI_CHECK_ARRAY(opts, stacks, stack_count);
    RRI_CHECK_ARRAY(opts, offsets, offset_count);
    RRI_CHECK_ARRAY(opts, paddings, padding_count);
    if (opts->n_step < 1 || opts->period < 1)
        return rri_fail(RR_INVALID, "`%s` must be at least 1", opts->n_step ? "period" : "n_step");
    if (opts->n_step > RRI_MAX_REACH || opts->length > RRI_MAX_REACH)
        return rri_fail(RR_INVALID, "`n_step` and `length` are limited to %s",
                        rri_number(RRI_MAX_REACH).text);
    if (opts->period > 1 && opts->from_start)
        return rri_fail(RR_INVALID, "`from_start` draws only first steps, so it takes no `period`");
    if (opts->period > 1 && opts->length == 0 && !opts->offsets)
        return rri_fail(RR_INVALID, "`period` needs `length` or `offsets`");
    RRI_TRY(check_padding(opts));
    if (opts->offsets)
        RRI_TRY(check_offsets(opts));
    if (!rri_settings_of(table)->episodes)
        return check_plain(opts);
    if (opts->gamma != RR_UNSET)
        RRI_TRY(rri_check_gamma(opts->gamma));
    if (opts->n_step > 1 && opts->gamma == RR_UNSET)
        return rri_fail(RR_INVALID, "an `n_step` of %u needs `gamma`", opts->n_step);
    return check_stacks(rri_schema_of(table), opts);
}

/* Whether `name` covers the output, and more closely than `best`, which may be NULL. */
static bool is_closer(const char *output, const char *name, const char *best)
{
    return rri_name_is_under(output, name) && (!best || strlen(name) >= strlen(best));
}

const rr_offsets *rri_offsets_of(const rr_sampler_opts *opts, const char *output)
{
    const rr_offsets *best = NULL;
    for (size_t i = 0; i < opts->offset_count; i++) {
        if (is_closer(output, opts->offsets[i].field, best ? best->field : NULL))
            best = &opts->offsets[i];
    }
    return best;
}

rr_pad rri_pad_of(const rr_sampler_opts *opts, const char *output)
{
    const rr_padding *best = NULL;
    for (size_t i = 0; i < opts->padding_count; i++) {
        if (is_closer(output, opts->paddings[i].field, best ? best->field : NULL))
            best = &opts->paddings[i];
    }
    return best ? best->pad : opts->pad;
}
