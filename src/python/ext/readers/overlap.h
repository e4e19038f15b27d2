/* Refuses an `out=` whose entries share memory. One output would overwrite the other. */
#ifndef RR_PYTHON_OVERLAP_H
#define RR_PYTHON_OVERLAP_H

#include "convert/buffers.h"

/* Whether each field has memory of its own in `out`, or a list of its own if it is variable-length.
 */
bool fields_are_apart(const FieldTree *tree, const Buffers *out);

/* Whether `array`, which is contiguous or NULL, shares memory with no field. `leaf` names it. */
bool is_apart_from_fields(const FieldTree *tree, const Buffers *out, const Node *leaf,
                          PyObject *array);

#endif
