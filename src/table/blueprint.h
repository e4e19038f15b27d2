/* What a table is to be: its fields and options, checked, and the shape of its rings. */
#ifndef RR_TABLE_BLUEPRINT_H
#define RR_TABLE_BLUEPRINT_H

#include "table/schema.h"

/* Of each ring of one seat. */
struct rri_shape {
    uint64_t capacity;
    uint32_t chunk_shift;
    uint32_t chunks;
};

struct rri_blueprint {
    struct rri_schema schema;
    rr_create_opts opts; /* owns what it points at; has no name, and the real capacities */
    struct rri_shape *shapes;
    uint64_t capacity;
    uint32_t ring_count;
};

/* Checks and copies rr_create()'s arguments, but for the name, and chooses the shapes.
 * The blueprint starts zeroed, and is to be freed also after a failure. */
int rri_blueprint_build(struct rri_blueprint *blueprint, const rr_field *fields, size_t field_count,
                        uint64_t capacity, const rr_create_opts *opts);
void rri_blueprint_free(struct rri_blueprint *blueprint);

/* Shapes the rings anew for `capacity` rows in all, whatever the options. False if a ring would be
 * too small or too large. */
bool rri_blueprint_resize(struct rri_blueprint *blueprint, uint64_t capacity);

/* The fewest rows that a ring can work with. */
uint64_t rri_least_ring_rows(const struct rri_blueprint *blueprint);

/* Whether a shape that was read from a table is safe to use for this seat. */
bool rri_shape_is_sound(const struct rri_blueprint *blueprint, uint32_t seat,
                        const struct rri_shape *shape);

/* The first thing in which two tables differ, or NULL. */
const char *rri_blueprint_difference(const struct rri_blueprint *a, const struct rri_blueprint *b);

#endif
