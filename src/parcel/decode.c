#include "parcel/decode.h"

#include "format/row.h"
#include "parcel/envelope.h"

RRI_INLINE int take(struct rri_decoder *decoder, size_t bytes, const uint8_t **start)
{
    if (RRI_UNLIKELY(bytes > (size_t)(decoder->end - decoder->at)))
        return rri_fail_parcel("it ends in the middle of a row");
    *start = decoder->at;
    decoder->at += bytes;
    return RR_OK;
}

RRI_INLINE int take_copy(struct rri_decoder *decoder, void *to, size_t bytes)
{
    const uint8_t *start;
    RRI_TRY(take(decoder, bytes, &start));
    memcpy(to, start, bytes);
    return RR_OK;
}

int rri_decode_run(struct rri_decoder *decoder, struct rri_parcel_run *run)
{
    RRI_TRY(take_copy(decoder, run, sizeof *run));
    if (run->stream >= rri_settings_of(decoder->table)->streams ||
        run->flags & ~(RRI_RUN_SKIPS | RRI_RUN_CUT) || run->first > (uint64_t)INT64_MAX - run->rows)
        return rri_fail_parcel("a run of rows is impossible");
    memset(decoder->keys, 0, rri_schema_of(decoder->table)->count * sizeof *decoder->keys);
    return RR_OK;
}

static int decode_key(struct rri_decoder *decoder, size_t field, struct rri_encoded *value)
{
    size_t frame = rri_schema_of(decoder->table)->columns[field].frame;
    uint8_t use;
    RRI_TRY(take_copy(decoder, &use, sizeof use));
    if (use == RRI_NEW_KEY)
        RRI_TRY(take(decoder, frame, &decoder->keys[field]));
    value->key = use == RRI_NO_KEY ? NULL : decoder->keys[field];
    if (use > RRI_NEW_KEY || (use != RRI_NO_KEY && !value->key) || value->length > frame)
        return rri_fail_parcel("a compressed value is impossible");
    return RR_OK;
}

int rri_decode_row(struct rri_decoder *decoder)
{
    const rr_table *table = decoder->table;
    const struct rri_schema *schema = rri_schema_of(table);
    RRI_TRY(take_copy(decoder, &decoder->flags, sizeof decoder->flags));
    unsigned flags = decoder->flags;
    if (flags & (flags - 1) ||
        flags > (rri_settings_of(table)->episodes ? RRI_TRUNCATED : RRI_FIRST))
        return rri_fail_parcel("a row's flags are impossible");
    decoder->field_count = rri_fields_sent(table, flags);
    float priority = 0;
    if (decoder->has_priorities && decoder->field_count == schema->count)
        RRI_TRY(take_copy(decoder, &priority, sizeof priority));
    decoder->priority = priority;
    for (size_t i = 0; i < decoder->field_count; i++) {
        const struct rri_column *column = &schema->columns[i];
        struct rri_encoded *value = &decoder->values[i];
        *value = (struct rri_encoded){.length = column->frame};
        if (column->storage == RRI_COMPRESSED || column->storage == RRI_VARIABLE) {
            uint32_t length;
            RRI_TRY(take_copy(decoder, &length, sizeof length));
            value->length = length;
        }
        if (column->storage == RRI_COMPRESSED)
            RRI_TRY(decode_key(decoder, i, value));
        RRI_TRY(take(decoder, value->length, &value->bytes));
    }
    return RR_OK;
}
