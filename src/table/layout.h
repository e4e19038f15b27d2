/* Where the parts of a table lie in its file. It all follows from the blueprint. */
#ifndef RR_TABLE_LAYOUT_H
#define RR_TABLE_LAYOUT_H

#include "table/blueprint.h"

#define RRI_LAYOUT_VERSION 1

/* In the order of the file. A later release adds its own just before RRI_ROWS. */
enum rri_section {
    RRI_DESCRIPTION, /* never changes: see description.h */
    RRI_CONTROL,
    RRI_SEATS,
    RRI_HEADS,
    RRI_SLOTS,
    RRI_LEASES,
    RRI_CONSUMERS,
    RRI_CURSORS,
    RRI_DIRECTORIES,
    RRI_LOGS,
    RRI_PRIORITIES,
    RRI_ROWS, /* each seat's start on a page, for its writer to map */
    RRI_SECTIONS,
};

struct rri_extent {
    uint64_t offset;
    uint64_t bytes;
};

struct rri_layout {
    struct rri_extent sections[RRI_SECTIONS];
    uint64_t bytes; /* UINT64_MAX if that overflows */
    uint64_t leaves;
    uint32_t log_entries;    /* per slot; a power of two */
    uint32_t heads_per_seat; /* those of its rings, then those of its heaps */
    uint32_t cursors_per_consumer;
};

struct rri_layout rri_lay_out(const struct rri_blueprint *blueprint);

/* What each of a seat's rings takes. */
struct rri_footprint {
    uint64_t ring_bytes;
    uint64_t blocks;     /* of its heap, which lies after the rows of all of them */
    uint64_t seat_bytes; /* of all their rows and heaps together */
    uint64_t directory_entries;
    uint64_t directory_bytes;
    uint64_t heap_directory_entries;
    uint64_t heap_directory_bytes;
    uint64_t leaves;
};

struct rri_footprint rri_footprint(const struct rri_blueprint *blueprint, uint32_t seat);

#endif
