/* A simple model of a checked table: a list of all the rows that each ring ever had. It answers by
 * walking those lists, as the manual words things, and shares no logic with the library. */
#ifndef TESTS_MODEL_H
#define TESTS_MODEL_H

#include "torture/views.h"

#define MOST_MODEL_ROWS 1024

struct model_row {
    int64_t step; /* above 0 in a step of an episode */
    bool opens;   /* a writer's first row, or one of a reset */
    double priority;
    uint32_t version; /* of its action */
};

struct model_ring {
    struct model_row *rows; /* with room for MOST_MODEL_ROWS */
    uint64_t head;
    bool left; /* its last row's writer has gone */
};

struct model {
    struct checked_table checked;
    struct model_ring rings[MOST_RINGS];
};

/* For a checked writer's `wrote`. */
void model_add(void *context, struct moment row);

uint64_t model_oldest(const struct model *model, uint32_t ring);

/* Whether the row is a plain one or a step, and not part of a reset. */
bool model_counts(const struct model *model, uint32_t ring, uint64_t seq);

/* Whether the table holds the row; for a step, with the one before it. */
bool model_holds(const struct model *model, uint32_t ring, uint64_t seq);

bool model_can_draw(const struct model *model, const rr_sampler_opts *shape, uint32_t ring,
                    uint64_t seq);

/* Checks the views' contents, and that each can be drawn, and ends where it should. */
void model_check_views(const struct model *model, const struct views *views, size_t count);

#endif
