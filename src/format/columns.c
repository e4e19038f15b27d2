#include "format/columns.h"

#include "base/error.h"
#include "base/text.h"
#include "codec/codec.h"
#include "format/row.h"

#include <stdalign.h>

/* A value of this size or more starts on a cache line. */
#define LARGE_VALUE 65536

static void size_column(const rr_field *field, struct rri_column *column,
                        struct rri_row_layout *row)
{
    column->bytes = rr_field_bytes(field);
    column->frame = column->bytes / rri_max(field->stacked, 1);
    column->item = rri_item_bytes(field);
    if (field->compress) {
        column->storage = RRI_COMPRESSED;
        row->encoding_room += rri_encoding_room(column->frame);
    } else if (rri_is_variable(field)) {
        column->storage = RRI_VARIABLE;
        row->any_variable = true;
    } else if (field->is_mutable) {
        column->storage = RRI_IN_BOX;
    }
    column->stored = rri_is_in_heap(column) ? sizeof(struct rri_span) : column->frame;
    row->history = (uint32_t)rri_max(row->history, rri_sub_sat(field->stacked, 1));
}

static size_t alignment_of(const rr_field *field, const struct rri_column *column)
{
    if (rri_is_in_heap(column))
        return alignof(struct rri_span);
    return column->stored >= LARGE_VALUE ? RRI_LINE
                                         : rri_max(rr_dtype_size(field->dtype), field->align);
}

/* Appends those of `count` fields that belong there to a row, or else to a box, of `bytes` so far.
 * They go by rising alignment, so that small ones fill the gap after a row's header. Returns their
 * largest alignment. */
static size_t append_columns(const rr_field *fields, struct rri_column *columns, size_t count,
                             bool to_box, size_t *bytes)
{
    size_t largest = 1;
    for (size_t alignment = 1; alignment <= RRI_LINE; alignment *= 2) {
        for (size_t i = 0; i < count; i++) {
            if (alignment_of(&fields[i], &columns[i]) != alignment ||
                fields[i].is_mutable != to_box)
                continue;
            columns[i].offset = rri_round_up(*bytes, alignment);
            *bytes = columns[i].offset + columns[i].stored;
            largest = alignment;
        }
    }
    return largest;
}

int rri_lay_out_row(const struct rri_settings *settings, const rr_field *fields,
                    struct rri_column *columns, struct rri_row_layout *row)
{
    size_t count = settings->field_count;
    size_t obs_count = rri_count_obs_fields(settings, fields);
    for (size_t i = 0; i < count; i++)
        size_column(&fields[i], &columns[i], row);
    row->bytes = settings->episodes ? sizeof(struct rri_row_header) : 1;
    size_t alignment = settings->episodes ? alignof(struct rri_row_header) : 1;
    /* The observation goes last. A transition takes it from the row before its own, and so reads
     * one run of bytes. */
    alignment = rri_max(alignment, append_columns(fields + obs_count, columns + obs_count,
                                                  count - obs_count, false, &row->bytes));
    size_t before_obs = row->bytes;
    alignment = rri_max(alignment, append_columns(fields, columns, obs_count, false, &row->bytes));
    row->bytes = rri_round_up(row->bytes, alignment);
    row->obs_tail = settings->episodes ? row->bytes - before_obs : 0;
    alignment = append_columns(fields, columns, count, true, &row->box_bytes);
    row->box_bytes = rri_round_up(row->box_bytes, alignment);
    if (row->bytes + row->box_bytes > RRI_MAX_ROW_BYTES)
        return rri_fail(RR_INVALID, "a row of %s is too large; the limit is %s",
                        rri_bytes(row->bytes + row->box_bytes).text,
                        rri_bytes(RRI_MAX_ROW_BYTES).text);
    return RR_OK;
}
