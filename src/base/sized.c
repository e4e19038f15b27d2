#include "base/sized.h"

#include <string.h>

/* A size beyond this was never set. */
#define LARGEST_STRUCT 4096

static size_t size_of(const void *sized)
{
    return *(const size_t *)sized;
}

int rri_check_size(size_t size, size_t first_size)
{
    if (size < first_size || size > LARGEST_STRUCT)
        return rri_fail(RR_INVALID, "the struct's `size` is %zu, but it must be from %zu to %d",
                        size, first_size, LARGEST_STRUCT);
    return RR_OK;
}

void rri_fill_sized(void *to, const void *from, size_t bytes)
{
    size_t size = size_of(to);
    memset(to, 0, size);
    memcpy(to, from, rri_min(size, bytes));
    *(size_t *)to = size;
}

int rri_resize_opts(void *copy, const void *opts, const struct rri_opts_type *type)
{
    size_t size = size_of(opts);
    size_t known = rri_min(size, type->size);
    if (rri_check_size(size, type->first_size) < 0)
        return rri_fail(RR_INVALID, "%s; start from its initializer", rr_last_error());
    if (!rri_is_zero((const char *)opts + known, size - known))
        return rri_fail(RR_INVALID,
                        "options of size %zu ask for more than version " RR_VERSION " knows", size);
    memcpy(copy, type->defaults, type->size);
    memcpy(copy, opts, known);
    return RR_OK;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_OPTS(type, values, first_size)                                                      \
    const struct rri_opts_type rri_##type = {&(const type)values, sizeof(type), first_size};       \
    void type##_init(type *opts, size_t size)                                                      \
    {                                                                                              \
        if (!opts || size < sizeof size)                                                           \
            return;                                                                                \
        opts->size = size;                                                                         \
        rri_fill_sized(opts, rri_##type.defaults, sizeof(type));                                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

RRI_EACH_OPTS(DEFINE_OPTS)
