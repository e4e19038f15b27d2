#include "parcel/encode.h"

#include "copy/copy.h"
#include "flow/priority.h"
#include "parcel/envelope.h"
#include "table/heap.h"

#include <stdlib.h>

uint64_t rri_largest_sent_row(const rr_table *table)
{
    const struct rri_schema *schema = rri_schema_of(table);
    uint64_t bytes = 1 + sizeof(float);
    /* A span has more bytes than a length and a key's use, and a patch no more than its key. */
    for (const struct rri_column *at = schema->columns; at < schema->columns + schema->count; at++)
        bytes += at->stored + (at->storage == RRI_COMPRESSED ? 2 * at->frame : 0);
    return bytes + (schema->row.any_variable ? rri_settings_of(table)->block_bytes : 0);
}

int rri_draft_reserve(struct rri_draft *draft, uint64_t bytes)
{
    if (bytes <= draft->room - draft->used)
        return RR_OK;
    size_t room = draft->used + draft->used / 2 + bytes;
    char *larger = realloc(draft->bytes, room);
    if (!larger)
        return rri_fail_memory();
    draft->bytes = larger;
    draft->room = room;
    return RR_OK;
}

RRI_INLINE void append(struct rri_draft *draft, const void *from, size_t bytes)
{
    rri_copy(draft->bytes + draft->used, from, bytes);
    draft->used += bytes;
}

/* `variable_room` is what is left of a block for the row's variable-length values. */
static void encode_from_heap(struct rri_draft *draft, const struct rri_ring *heap, const char *row,
                             const struct rri_column *column, const uint8_t **last_key,
                             uint64_t *variable_room)
{
    bool compressed = column->storage == RRI_COMPRESSED;
    struct rri_encoded value;
    if (!rri_locate(heap, row, column, &value) ||
        value.length > (compressed ? column->frame : *variable_room)) {
        draft->damaged = true;
        return;
    }
    append(draft, &(uint32_t){(uint32_t)value.length}, sizeof(uint32_t));
    if (compressed) {
        uint8_t use = !value.key ? RRI_NO_KEY : value.key == *last_key ? RRI_SAME_KEY : RRI_NEW_KEY;
        append(draft, &use, sizeof use);
        if (use == RRI_NEW_KEY)
            append(draft, *last_key = value.key, column->frame);
    } else {
        *variable_room -= value.length;
    }
    append(draft, value.bytes, value.length);
}

void rri_encode_row(struct rri_draft *draft, const rr_table *table, const struct rri_ring *ring,
                    uint64_t seq)
{
    const struct rri_schema *schema = rri_schema_of(table);
    const char *row = rri_ring_row(ring, seq, &draft->damaged);
    uint8_t flags = (uint8_t)rri_row_flags(row);
    size_t fields = rri_fields_sent(table, flags);
    uint64_t variable_room = rri_settings_of(table)->block_bytes;
    append(draft, &flags, sizeof flags);
    if (rri_settings_of(table)->prioritized && fields == schema->count) {
        float priority = rri_priority_in(RRI_PEEK(&table->priorities[rri_leaf(ring, seq)]));
        append(draft, &priority, sizeof priority);
    }
    if (table->updater && fields == schema->count)
        rri_read_box(&table->boxes, ring, seq, 0, table->boxes.bytes, draft->box, &draft->damaged);
    for (size_t i = 0; i < fields; i++) {
        const struct rri_column *column = &schema->columns[i];
        if (!rri_is_in_heap(column))
            append(draft, (column->storage == RRI_IN_BOX ? draft->box : row) + column->offset,
                   column->stored);
        else
            encode_from_heap(draft, rri_heap_of(table, ring), row, column, &draft->keys[i],
                             &variable_room);
    }
}
