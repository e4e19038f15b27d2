/* The public structs of options and of results, which start with their size so that they can grow.
 *
 * A caller may have been compiled against an earlier or a later header than the library:
 *   - A shorter struct of options is read over the defaults. A longer one will do if all that this
 *     library does not know of it is zero, so a new member must have 0 as its default.
 *   - A shorter struct of results gets the members that it has. A longer one gets zeros after them.
 *
 * A new member goes at the end, or takes bytes from `reserved`, and leaves no padding. */
#ifndef RR_BASE_SIZED_H
#define RR_BASE_SIZED_H

#include "base/error.h"

/* Each struct, with the size that it had when it was first released. Those sizes never change. */
#define RRI_EACH_OPTS(X)                                                                           \
    X(rr_create_opts, RR_CREATE_OPTS_INIT, 136)                                                    \
    X(rr_open_opts, RR_OPEN_OPTS_INIT, 32)                                                         \
    X(rr_writer_opts, RR_WRITER_OPTS_INIT, 32)                                                     \
    X(rr_write_opts, RR_WRITE_OPTS_INIT, 64)                                                       \
    X(rr_updater_opts, RR_UPDATER_OPTS_INIT, 16)                                                   \
    X(rr_sampler_opts, RR_SAMPLER_OPTS_INIT, 120)                                                  \
    X(rr_sample_opts, RR_SAMPLE_OPTS_INIT, 56)                                                     \
    X(rr_get_opts, RR_GET_OPTS_INIT, 40)                                                           \
    X(rr_follower_opts, RR_FOLLOWER_OPTS_INIT, 64)                                                 \
    X(rr_read_opts, RR_READ_OPTS_INIT, 32)                                                         \
    X(rr_latest_opts, RR_LATEST_OPTS_INIT, 32)                                                     \
    X(rr_packer_opts, RR_PACKER_OPTS_INIT, 48)                                                     \
    X(rr_unpacker_opts, RR_UNPACKER_OPTS_INIT, 24)                                                 \
    X(rr_checkpoint_opts, RR_CHECKPOINT_OPTS_INIT, 48)                                             \
    X(rr_load_opts, RR_LOAD_OPTS_INIT, 104)

enum {
    RRI_FIRST_COUNTERS_SIZE = 64,
    RRI_FIRST_PLAN_RESULT_SIZE = 56,
    RRI_FIRST_HOST_INFO_SIZE = 56,
    RRI_FIRST_CHECKPOINT_RESULT_SIZE = 64,
};

struct rri_opts_type {
    const void *defaults;
    size_t size;
    size_t first_size;
};

#define RRI_DECLARE_OPTS(type, defaults, first_size) extern const struct rri_opts_type rri_##type;
RRI_EACH_OPTS(RRI_DECLARE_OPTS)

/* Copies options of another size into `copy`, which has this library's size. */
RRI_COLD int rri_resize_opts(void *copy, const void *opts, const struct rri_opts_type *type);

/* Makes `opts`, which may be NULL, point at options of this library's size, or returns from the
 * caller with an error. Options of another size go into `copy`. */
#define RRI_TAKE_OPTS_INTO(copy, opts, type)                                                       \
    do {                                                                                           \
        if (!(opts)) {                                                                             \
            (opts) = rri_##type.defaults;                                                          \
        } else if (RRI_UNLIKELY((opts)->size != sizeof *(opts))) {                                 \
            RRI_TRY(rri_resize_opts(copy, opts, &rri_##type));                                     \
            (opts) = (copy);                                                                       \
        }                                                                                          \
    } while (0)

/* The same, for options that are needed only until the calling function returns. */
#define RRI_TAKE_OPTS(opts, type)                                                                  \
    type resized_##opts;                                                                           \
    RRI_TAKE_OPTS_INTO(&resized_##opts, opts, type)

#define RRI_CHECK_ZERO(opts, member)                                                               \
    do {                                                                                           \
        if (RRI_UNLIKELY(!rri_is_zero(&(opts)->member, sizeof(opts)->member)))                     \
            return rri_fail(RR_INVALID, "the options' `" #member "` must be zero");                \
    } while (0)

#define RRI_CHECK_RESERVED(opts) RRI_CHECK_ZERO(opts, reserved)

/* Checks the size that a caller has set in a struct. */
int rri_check_size(size_t size, size_t first_size);

/* Fills a struct whose size was checked, from the `bytes` at `from`. Its size stays as it is. */
void rri_fill_sized(void *to, const void *from, size_t bytes);

/* A count whose array is NULL would otherwise be ignored, and with it what the caller asked for. */
#define RRI_CHECK_ARRAY(opts, array, count)                                                        \
    do {                                                                                           \
        if (RRI_UNLIKELY((opts)->count && !(opts)->array))                                         \
            return rri_fail(RR_INVALID, "`" #count "` is %zu, but `" #array "` is NULL",           \
                            (size_t)(opts)->count);                                                \
    } while (0)

RRI_INLINE int rri_check_timeout(int64_t timeout_ns)
{
    return timeout_ns < 0 ? rri_fail(RR_INVALID, "the timeout is negative") : RR_OK;
}

#endif
