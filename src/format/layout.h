/* Where the sections of a table lie in its file. It all follows from the header. */
#ifndef RR_FORMAT_LAYOUT_H
#define RR_FORMAT_LAYOUT_H

#include "format/columns.h"

/* A section keeps its number for good. The rows lie last in the file, and the others before them by
 * number. A feature's section takes the next number, and a table that does not use the feature must
 * give it no bytes: it then takes no place, and the header says nothing of it. */
enum rri_section {
    RRI_HEADER = 0,
    RRI_CONTROL = 1,
    RRI_SEATS = 2,
    RRI_HEADS = 3,
    RRI_SLOTS = 4,
    RRI_LEASES = 5,
    RRI_CONSUMERS = 6,
    RRI_CURSORS = 7,
    RRI_DIRECTORIES = 8,
    RRI_LOGS = 9,
    RRI_PRIORITIES = 10,
    RRI_ROWS = 11, /* each seat's rows start on a page, so that its writer can map them alone */
    RRI_SEAT_SOURCES = 12,
    RRI_RING_LINKS = 13,
    RRI_UPDATER = 14,
    RRI_BOX_WORDS = 15,
    RRI_BOXES = 16,
    RRI_MARKS = 17, /* a word for each seat, and then one for the updater */
    RRI_SECTIONS,
};

/* On a disk, each section and each seat's rows start at a multiple of this, the largest page that a
 * host may have. So the file opens on any, and the kernel writes no rows back for a pin's sake. */
#define RRI_DISK_PAGE 65536

/* Beside the blocks that a heap keeps: the one being filled, and one that readers may still be in.
 */
#define RRI_SPARE_BLOCKS 2

/* In rows: of the whole table, and of its smallest and its largest ring. */
struct rri_capacities {
    uint64_t total;
    uint64_t smallest;
    uint64_t largest;
};

struct rri_capacities rri_capacities_of(const struct rri_settings *settings,
                                        const struct rri_geometry *geometry);

/* A ring's share of `memory`, which is its share of the capacity. */
uint64_t rri_heap_bytes(const struct rri_settings *settings, uint64_t ring_rows,
                        uint64_t table_rows);

struct rri_layout {
    struct rri_extent sections[RRI_SECTIONS];
    uint64_t bytes;
    uint64_t capacity;
    uint64_t row_bytes;
    uint64_t leaves;         /* words of priority, if the table is prioritized */
    uint64_t places;         /* for rows, in all chunks of all rings */
    uint32_t log_entries;    /* per slot; a power of two */
    uint32_t heads_per_seat; /* those of its rings, then those of its heaps */
    uint32_t cursors_per_consumer;
};

/* For settings and a geometry that passed limits.h. RR_INVALID: the table is too large. */
int rri_lay_out(const struct rri_settings *settings, const struct rri_geometry *geometry,
                const struct rri_row_layout *row, uint64_t name_bytes, struct rri_layout *layout);

/* What each ring of one seat takes. */
struct rri_ring_sizes {
    uint64_t ring_bytes;
    uint64_t blocks;     /* of its heap; a seat's heaps lie after the rows of all its rings */
    uint64_t seat_bytes; /* of all the seat's rows and heaps together */
    uint64_t directory_entries;
    uint64_t directory_bytes;
    uint64_t heap_directory_entries;
    uint64_t heap_directory_bytes;
    uint64_t leaves;
};

struct rri_ring_sizes rri_ring_sizes(const struct rri_settings *settings,
                                     const struct rri_layout *layout,
                                     const struct rri_geometry *seat);

#endif
