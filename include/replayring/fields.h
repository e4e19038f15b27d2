/* Fields. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_FIELDS_H
#define REPLAYRING_FIELDS_H

#include "base.h"

RR_BEGIN

#define RR_MAX_NAME 200        /* bytes in the name of a table or a consumer */
#define RR_MAX_FIELD_NAME 1024 /* bytes in the name of a field, nesting included */
#define RR_MAX_FIELDS 1024
#define RR_MAX_DIMS 12     /* of an output; a field may have 10, since a view adds up to two */
#define RR_MAX_RINGS 65536 /* writers times streams */
#define RR_MAX_READERS 16384
#define RR_MAX_CONSUMERS 256
#define RR_MAX_LEASES 1024
#define RR_MAX_STACK 1024
#define RR_MAX_ALIGN 64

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

/* These return a dtype's name, such as "float32", and its size in bytes. For a value that is no
 * dtype, they return NULL and 0. */
RR_API const char *rr_dtype_name(rr_dtype dtype);
RR_API size_t rr_dtype_size(rr_dtype dtype);

/* A field's name may be any UTF-8. These two bytes, which UTF-8 never uses, make nested names.
 * "obs" RR_KEY "pixels" is obs["pixels"] in Python, and "obs" RR_ITEM "0" is obs[0]. */
#define RR_KEY "\xff"
#define RR_ITEM "\xfe"

/* As the first extent of a shape, this makes a field variable-length. One value of such a field is
 * an rr_buf, which points at a whole number of items. Where a view adds axes in front, as a stack
 * or a sequence does, each of their entries is one such rr_buf.
 *
 * To read the field, pass a buffer with space for those rr_bufs, followed by any amount of room for
 * what they point at. If the room runs out, the call gives RR_TOO_SMALL and consumes nothing. Call
 * it again with more room. */
#define RR_VARIABLE (-1)

typedef struct rr_field {
    const char *name;
    rr_dtype dtype;
    uint32_t ndim;
    int64_t shape[RR_MAX_DIMS];
    /* For an observation that arrives as a stack, this is the number of frames that are stacked or
     * joined on its first axis. Each frame is then stored once. It is 0 for any other field. */
    uint32_t stacked;
    bool finite; /* refuse NaN and infinity */
    /* Compresses each value losslessly, which gains most if it is like the values before it. The
     * table then needs `memory`. */
    bool compress;
    /* The values are text: a write refuses what is not UTF-8, and Python reads them as `str`. The
     * field must be RR_UINT8, with the shape {RR_VARIABLE}. A value has no NUL added at its end. */
    bool text;
    /* Each value starts at a multiple of this many bytes, so that a struct can be filled in place
     * or leased. It is a power of two up to RR_MAX_ALIGN, or 0 for the size of the dtype. The field
     * must be of a fixed size, and not compressed. */
    uint8_t align;
    /* rr_update() can change the value after it is written. The field must be of a fixed size, not
     * compressed, and no observation of episodes. It cannot be leased, nor sought by. */
    bool is_mutable;
    uint8_t reserved[23]; /* zero */
} rr_field;

/* Returns the bytes in one value of a field. The field must be one that the library returned. */
RR_API size_t rr_field_bytes(const rr_field *field);

/* Returns the position of the field with this name, or RR_NOT_FOUND. */
RR_API int rr_field_index(const rr_field *fields, size_t field_count, const char *name);

typedef struct rr_buf {
    void *data;
    size_t size;
} rr_buf;

/* An rr_buf of constant data, for a call that takes values in. Those never write to it. */
static inline rr_buf rr_const_buf(const void *data, size_t size)
{
#ifdef __cplusplus
    rr_buf buf = {const_cast<void *>(data), size};
#else
    rr_buf buf = {(void *)(uintptr_t)data, size}; /* NOLINT(performance-no-int-to-ptr) */
#endif
    return buf;
}

RR_END

#endif
