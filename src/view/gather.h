/* Copying views out of the rows. This is the code that runs under a pin that may be revoked, so
 * whatever it reads from a row is bounded before it decides where to read or write. */
#ifndef RR_VIEW_GATHER_H
#define RR_VIEW_GATHER_H

#include "view/picks.h"

/* Copies the picks in [from, to) to the outputs, and returns their new end.
 *
 * Without `bounds`, the picks were found drawable already. With them, an entry for each of the
 * table's rings, it judges each pick and drops those that cannot be drawn. It does that as it
 * copies, since both wait for the same cache lines. */
size_t rri_gather(const struct rri_view *view, const struct rri_bounds *bounds,
                  struct rri_picks *picks, size_t from, size_t to);

#endif
