/* Where each field lies in a row. */
#ifndef RR_FORMAT_COLUMNS_H
#define RR_FORMAT_COLUMNS_H

#include "format/fields.h"

enum rri_storage {
    RRI_IN_ROW,
    RRI_IN_BOX,     /* a mutable field: see ring/boxes.h */
    RRI_COMPRESSED, /* these two lie in the heap, and the row holds a span */
    RRI_VARIABLE,
};

/* How one field is stored. All but `storage` are in bytes. */
struct rri_column {
    size_t offset; /* in a row, or in a box */
    size_t bytes;  /* of a value as the caller gives it; of an rr_buf, if it is variable-length */
    size_t frame;  /* of what one row keeps of that value: less only for a stacked field */
    size_t stored; /* of what lies in the row or the box itself: the frame, or a span */
    size_t item;   /* a variable-length value is a multiple of this */
    enum rri_storage storage;
};

RRI_INLINE bool rri_is_in_heap(const struct rri_column *column)
{
    return column->storage >= RRI_COMPRESSED;
}

/* What follows from all the columns together. */
struct rri_row_layout {
    size_t bytes;
    size_t box_bytes;       /* 0 if no field is mutable */
    size_t obs_tail;        /* the bytes at the end of a row that hold the observation */
    uint32_t history;       /* the rows that a reset writes before its own, for stacked fields */
    uint64_t encoding_room; /* the heap bytes that a row's compressed fields may need */
    bool any_variable;
};

/* Fills in a column for each field, and `row`, which starts zeroed. The fields were checked. */
int rri_lay_out_row(const struct rri_settings *settings, const rr_field *fields,
                    struct rri_column *columns, struct rri_row_layout *row);

#endif
