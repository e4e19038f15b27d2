#include "rows/batch.h"

#include "base/process.h"

#include <stdlib.h>

/* Few enough bytes to stay in the cache until they are printed. */
#define BATCH_BYTES 65536
#define MOST_ROWS 1024

static bool varies(const rr_field *field)
{
    return field->ndim && field->shape[0] == RR_VARIABLE;
}

static rr_buf new_column(size_t size)
{
    return (rr_buf){allocated(malloc(size)), size};
}

struct batch batch_for(const rr_follower *follower)
{
    struct batch batch = {0};
    batch.fields = rr_follower_outputs(follower, &batch.field_count);
    size_t row_bytes = BATCH_BYTES / MOST_ROWS;
    for (size_t i = 0; i < batch.field_count; i++)
        row_bytes += rr_field_bytes(&batch.fields[i]);
    batch.room = 1 + BATCH_BYTES / row_bytes;
    batch.ids = allocated(calloc(batch.room, sizeof *batch.ids));
    batch.columns = allocated(calloc(batch.field_count + 1, sizeof *batch.columns));
    for (size_t i = 0; i < batch.field_count; i++)
        batch.columns[i] = new_column(batch.room * rr_field_bytes(&batch.fields[i]) +
                                      (varies(&batch.fields[i]) ? BATCH_BYTES : 0));
    return batch;
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; i < batch->field_count; i++)
        free(batch->columns[i].data);
    free(batch->columns);
    free(batch->ids);
}

int batch_read(struct batch *batch, rr_follower *follower, int64_t timeout_ns)
{
    for (;;) {
        int status = rr_read(follower, batch->room, batch->columns, batch->field_count, timeout_ns,
                             batch->ids, &batch->count);
        if (status != RR_TOO_SMALL)
            return status;
        for (size_t i = 0; i < batch->field_count; i++) {
            if (!varies(&batch->fields[i]))
                continue;
            free(batch->columns[i].data);
            batch->columns[i] = new_column(2 * batch->columns[i].size);
        }
    }
}
