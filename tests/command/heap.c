/* Leaves a table "heap" whose variable-length values do not all fit its memory. */
#include "support/handles.h"

int main(void)
{
    const rr_field field = {.name = "x", .dtype = RR_UINT8, .ndim = 2, .shape = {RR_VARIABLE, 2}};
    rr_table *table = new_table(&field, 1, 1000, CREATE(.name = "heap", .memory = 1 << 20));
    rr_writer *writer = new_writer(table, NULL);
    rr_buf value = {new_zeroed(4000, 2), 8000};
    for (int row = 0; row < 500; row++)
        OK(rr_add(writer, BUFS(BUF(value)), 1, NULL));
    release_since(0);
    return 0;
}
