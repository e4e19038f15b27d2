#include "inspect/clients.h"

#include "flow/consumer.h"

#include <stdlib.h>

int rri_look_at_clients(const rr_table *table, struct rri_clients *clients)
{
    uint32_t seats = rri_settings_of(table)->writers;
    uint32_t slots = rri_slots_used(&table->shared);
    uint32_t names = rri_settings_of(table)->consumer_count;
    struct rri_owner_status *all = calloc((size_t)seats + slots + names, sizeof *all);
    if (!all)
        return rri_fail_memory();
    *clients = (struct rri_clients){.table = table,
                                    .writers = {all, seats},
                                    .readers = {all + seats, slots},
                                    .consumers = {all + seats + slots, names}};
    for (uint32_t i = 0; i < seats; i++)
        clients->writers.each[i] = rri_seat_owner(table, i);
    for (uint32_t i = 0; i < slots; i++)
        clients->readers.each[i] = rri_slot_owner(&table->shared, i);
    for (uint32_t i = 0; i < names; i++)
        clients->consumers.each[i] = rri_consumer_owner(table, i);
    return RR_OK;
}

void rri_clients_free(struct rri_clients *clients)
{
    free(clients->writers.each);
}
