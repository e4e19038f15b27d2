/* A call on a table that may let go of the GIL. */
#ifndef RR_PYTHON_TABLE_CALL_H
#define RR_PYTHON_TABLE_CALL_H

#include "handle/wait.h"

/* Every such call starts with this, and its attempt finds the borrowed table there. */
typedef struct TableCall {
    rr_table *table;
} TableCall;

/* A call on this many ids takes some tens of microseconds. */
#define MANY_IDS 4096

static inline bool run_on_table(Handle *self, Attempt attempt, TableCall *call, bool slow)
{
    call->table = handle_borrow_table(self);
    bool ok = call->table && succeeded(run_reading(self, attempt, call, 0, slow));
    rr_close(call->table);
    return ok;
}

#endif
