/* Fields. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_FIELDS_H
#define REPLAYRING_FIELDS_H

#include "base.h"

RR_BEGIN

#define RR_MAX_NAME 200        /* bytes in the name of a table or a consumer */
#define RR_MAX_FIELD_NAME 1024 /* bytes in the name of a field, nesting included */
#define RR_MAX_FIELDS 1024
#define RR_MAX_DIMS 12     /* of an output; a field has two fewer, which leaves room for views */
#define RR_MAX_RINGS 65536 /* writers times streams */
#define RR_MAX_READERS 16384
#define RR_MAX_CONSUMERS 256
#define RR_MAX_LEASES 1024
#define RR_MAX_STACK 1024

typedef enum rr_dtype {
    RR_BOOL = 1,
    RR_INT8,
    RR_INT16,
    RR_INT32,
    RR_INT64,
    RR_UINT8,
    RR_UINT16,
    RR_UINT32,
    RR_UINT64,
    RR_FLOAT16,
    RR_BFLOAT16,
    RR_FLOAT32,
    RR_FLOAT64,
} rr_dtype;

/* "float32" and the like; NULL and 0 for a value that is no dtype. */
RR_API const char *rr_dtype_name(rr_dtype dtype);
RR_API size_t rr_dtype_size(rr_dtype dtype);

/* A field's name is any UTF-8. These two bytes, which UTF-8 never uses, nest it:
 * "obs" RR_KEY "pixels" is obs["pixels"] in Python, and "obs" RR_ITEM "0" is obs[0]. */
#define RR_KEY "\xff"
#define RR_ITEM "\xfe"

/* As a first extent, makes a field variable-length. One value of it is an rr_buf, which points at a
 * whole number of items; so is each entry of the axes that a view puts before this one.
 * An output buffer holds those rr_bufs and then room, of any size, for what they point at.
 * RR_TOO_SMALL: the room ran out and nothing was consumed, so call again with more. */
#define RR_VARIABLE (-1)

typedef struct rr_field {
    const char *name;
    rr_dtype dtype;
    uint32_t ndim;
    int64_t shape[RR_MAX_DIMS];
    /* An observation that arrives as this many frames, stacked or joined on its first axis.
     * Each frame is stored once. 0 for any other field. */
    uint32_t stacked;
    bool finite;          /* refuse NaN and infinity */
    bool compress;        /* store it losslessly in less, if it is like the values before it */
    uint8_t reserved[26]; /* zero */
} rr_field;

/* The bytes in one value of a field that the library returned. */
RR_API size_t rr_field_bytes(const rr_field *field);

/* The position of the field with this name, or RR_NOT_FOUND. */
RR_API int rr_field_index(const rr_field *fields, size_t field_count, const char *name);

typedef struct rr_buf {
    void *data;
    size_t size;
} rr_buf;

RR_END

#endif
