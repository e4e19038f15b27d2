/* A process's handle on a table. */
#ifndef RR_TABLE_TABLE_H
#define RR_TABLE_TABLE_H

#include "base/error.h"
#include "os/shm.h"
#include "ring/boxes.h"
#include "ring/outcome.h"
#include "ring/ring.h"
#include "ring/slot.h"
#include "schema/config.h"

#define RRI_IDLE_CLAIMS 64

/* What a reader has been warned of, and when it may next ask whether its table was replaced. */
struct rri_warnings {
    _Atomic unsigned given;
    _Atomic int64_t next_check;
};

struct rr_table {
    struct rri_config config; /* a private copy, which bounds every index into the file */
    struct rri_shared_words shared;
    struct rri_ring *rings;
    struct rri_ring *heaps; /* one for each ring, or NULL: see heap.h */
    struct rri_seat *seats;
    struct rri_consumer *consumers;
    _Atomic uint64_t *cursors;
    _Atomic uint32_t *logs;
    _Atomic uint64_t *priorities;
    struct rri_seat_sources *sources; /* these two only if it is `remote`: see remote.h */
    struct rri_ring_links *links;
    struct rri_updater_seat *updater; /* these two only if a field is mutable */
    struct rri_boxes boxes;
    _Atomic uint64_t *marks; /* only on a disk: see marks.h */
    uint32_t ring_bits;      /* an id is `seq << ring_bits | ring` */
    bool monitor;
    bool prefault;

    char *name;
    char *path;    /* NULL until the file has its name */
    bool replaces; /* getting its name may take that from another table */
    uint32_t mode; /* the file's permissions */
    struct rri_mapping words;
    struct rri_mapping rows;
    rr_create_opts public_opts; /* only for rr_table_opts() to return */

    _Atomic size_t references;
    _Atomic bool reached_min_size;                            /* see rri_has_reached_min_size() */
    _Atomic(struct rri_claim *) idle_claims[RRI_IDLE_CLAIMS]; /* see rri_borrow_slot() */
    _Atomic(struct rri_view *) latest_view; /* one allocation, made by its first user */
    struct rri_warnings latest_warnings;
};

RRI_INLINE const struct rri_schema *rri_schema_of(const rr_table *table)
{
    return &table->config.schema;
}

RRI_INLINE const struct rri_settings *rri_settings_of(const rr_table *table)
{
    return &table->config.settings;
}

RRI_INLINE uint32_t rri_ring_count(const rr_table *table)
{
    return table->config.ring_count;
}

/* The first of a seat's rings, which the others follow. */
RRI_INLINE struct rri_ring *rri_seat_rings(const rr_table *table, uint32_t seat)
{
    return &table->rings[(size_t)seat * rri_settings_of(table)->streams];
}

RRI_INLINE int64_t rri_id(const rr_table *table, uint32_t ring, uint64_t seq)
{
    return (int64_t)((seq << table->ring_bits | ring) & INT64_MAX);
}

/* The head that no ring may pass, since ids have no more bits. */
RRI_INLINE uint64_t rri_last_head(const rr_table *table)
{
    return ((uint64_t)INT64_MAX >> table->ring_bits) - 1;
}

/* False if no row of this table could have the id. */
RRI_INLINE bool rri_split_id(const rr_table *table, int64_t id, uint32_t *ring, uint64_t *seq)
{
    *ring = (uint32_t)((uint64_t)id & ((UINT64_C(1) << table->ring_bits) - 1));
    *seq = (uint64_t)id >> table->ring_bits;
    return id >= 0 && *ring < rri_ring_count(table);
}

/* A handle with a name and nothing else. rr_close() takes it at any stage, also after a failure. */
int rri_table_new(const char *name, rr_table **table);

/* Maps the file in `shared.fd`, as the config says. */
int rri_table_map(rr_table *table);

/* Where a seat's rows lie in the file. */
struct rri_extent rri_seat_extent(const rr_table *table, uint32_t seat);

/* Refuses NULL and a monitor. */
int rri_check_usable(const rr_table *table);

/* Refuses a seat that the table does not have. */
int rri_check_seat(const rr_table *table, uint32_t seat);

/* A slot for the length of one call on the table itself. Slots that were returned are kept for the
 * next such call, so only a thread's first call makes system calls. */
int rri_borrow_slot(rr_table *table, struct rri_claim **claim);
void rri_return_slot(rr_table *table, struct rri_claim *claim);

RRI_INLINE struct rri_owner_status rri_seat_owner(const rr_table *table, uint32_t seat)
{
    return rri_look_at_owner(&table->seats[seat].owner, table->shared.fd, RRI_SEAT_BYTE(seat));
}

/* Appends what state the writers are in, for one who waits for them. Returns how many of them are
 * in the calling process. */
uint32_t rri_append_writers(char *text, size_t size, const rr_table *table);

RRI_INLINE struct rri_owner_status rri_updater_owner(const rr_table *table)
{
    return rri_look_at_owner(&table->updater->owner, table->shared.fd, RRI_UPDATER_BYTE);
}

RRI_INLINE int rri_fail_damaged(const rr_table *table)
{
    return rri_fail_outcome(&table->shared, RRI_DAMAGED);
}

RRI_COLD int rri_fail_unknown_id(const rr_table *table, int64_t id, size_t position);

/* Refuses an id, other than -1, that no row of this table could ever have. */
int rri_check_id_shapes(const rr_table *table, const int64_t *ids, size_t count);

#endif
