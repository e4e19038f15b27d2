/* A process's handle on a table. */
#ifndef RR_TABLE_TABLE_H
#define RR_TABLE_TABLE_H

#include "os/error.h"
#include "os/shm.h"
#include "ring/ring.h"
#include "ring/slot.h"
#include "table/description.h"

#define RRI_IDLE_CLAIMS 64

struct rr_table {
    struct rri_description description;
    struct rri_commons commons;
    struct rri_ring *rings;
    struct rri_ring *heaps; /* one for each ring, or NULL: see heap.h */
    struct rri_seat *seats;
    struct rri_consumer *consumers;
    _Atomic uint64_t *cursors;
    _Atomic uint32_t *logs;
    _Atomic uint64_t *priorities;
    uint32_t ring_bits; /* an id is `seq << ring_bits | ring` */
    bool monitor;

    char *name;
    char *path; /* NULL until the table has its name */
    struct rri_mapping words;
    struct rri_mapping rows;

    _Atomic size_t references;
    _Atomic(struct rri_claim *) idle_claims[RRI_IDLE_CLAIMS];
    _Atomic(struct rri_view *) latest_view; /* one allocation, made by its first user */
};

RRI_INLINE const struct rri_blueprint *rri_blueprint_of(const rr_table *table)
{
    return &table->description.blueprint;
}

RRI_INLINE const struct rri_schema *rri_schema_of(const rr_table *table)
{
    return &table->description.blueprint.schema;
}

RRI_INLINE const rr_create_opts *rri_opts_of(const rr_table *table)
{
    return &table->description.blueprint.opts;
}

RRI_INLINE uint32_t rri_ring_count(const rr_table *table)
{
    return table->description.blueprint.ring_count;
}

RRI_INLINE struct rri_ring *rri_seat_rings(const rr_table *table, uint32_t seat)
{
    return &table->rings[(size_t)seat * rri_opts_of(table)->streams];
}

RRI_INLINE int64_t rri_id(const rr_table *table, uint32_t ring, uint64_t seq)
{
    return (int64_t)((seq << table->ring_bits | ring) & INT64_MAX);
}

/* False if no row of this table could have the id. */
RRI_INLINE bool rri_split_id(const rr_table *table, int64_t id, uint32_t *ring, uint64_t *seq)
{
    *ring = (uint32_t)((uint64_t)id & ((UINT64_C(1) << table->ring_bits) - 1));
    *seq = (uint64_t)id >> table->ring_bits;
    return id >= 0 && *ring < rri_ring_count(table);
}

/* An empty handle, which rr_close() takes at any stage. */
int rri_table_new(rr_table **table);

/* Maps the file in `commons.fd`, as the description says. */
int rri_table_map(rr_table *table);

int rri_table_set_name(rr_table *table, const char *name);

/* Where a seat's rows lie in the file. */
struct rri_extent rri_seat_extent(const rr_table *table, uint32_t seat);

/* Refuses NULL and a monitor. */
int rri_check_usable(const rr_table *table);

/* A slot for the length of one call. Only a thread's first call makes system calls. */
int rri_borrow_slot(rr_table *table, struct rri_claim **claim);
void rri_return_slot(rr_table *table, struct rri_claim *claim);

RRI_COLD int rri_fail_damaged(const rr_table *table);
RRI_COLD int rri_fail_inherited(const char *handle);
RRI_COLD int rri_fail_unknown_id(const rr_table *table, int64_t id, size_t position);

#endif
