/* A table's clients at one moment: the owner of each seat, slot and consumer's name. A look at an
 * owner costs system calls, so the stats and their findings share one. They then agree, too. */
#ifndef RR_INSPECT_CLIENTS_H
#define RR_INSPECT_CLIENTS_H

#include "table/table.h"

struct rri_owners {
    struct rri_owner_status *each; /* by the index of the seat, slot or name */
    uint32_t count;
};

struct rri_clients {
    const rr_table *table;
    struct rri_owners writers, readers, consumers;
};

/* After a success, call rri_clients_free(). */
int rri_look_at_clients(const rr_table *table, struct rri_clients *clients);
void rri_clients_free(struct rri_clients *clients);

#endif
