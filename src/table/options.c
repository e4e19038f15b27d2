#include "table/options.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_STRUCT 4096

const char *rr_version(void)
{
    return RR_VERSION;
}

void rr_free(void *memory)
{
    free(memory);
}

bool rri_is_zero(const void *memory, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        if (((const char *)memory)[i])
            return false;
    }
    return true;
}

int rri_check_result_size(size_t size, size_t known)
{
    if (size < known || size > LARGEST_STRUCT)
        return rri_fail(RR_INVALID, "the struct's `size` is %zu, but this library's is %zu", size,
                        known);
    return RR_OK;
}

int rri_begin_result(void *result, size_t known)
{
    size_t size;
    memcpy(&size, result, sizeof size);
    RRI_TRY(rri_check_result_size(size, known));
    memset((char *)result + sizeof size, 0, size - sizeof size);
    return RR_OK;
}

int rri_check_other_size(const void *opts, size_t size, size_t known)
{
    if (rri_check_result_size(size, known) < 0)
        return rri_fail(RR_INVALID, "%s; start from its initializer", rr_last_error());
    if (!rri_is_zero((const char *)opts + known, size - known))
        return rri_fail(RR_INVALID,
                        "options of size %zu ask for more than version " RR_VERSION " knows", size);
    return RR_OK;
}

static void initialize(void *opts, size_t size, const void *defaults, size_t known)
{
    if (!opts || size < sizeof size)
        return;
    memset(opts, 0, size);
    memcpy(opts, defaults, rri_min(size, known));
    memcpy(opts, &size, sizeof size);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define INITIALIZER(type, values)                                                                  \
    void type##_init(type *opts, size_t size)                                                      \
    {                                                                                              \
        static const type defaults = values;                                                       \
        initialize(opts, size, &defaults, sizeof defaults);                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

INITIALIZER(rr_create_opts, RR_CREATE_OPTS_INIT)
INITIALIZER(rr_open_opts, RR_OPEN_OPTS_INIT)
INITIALIZER(rr_writer_opts, RR_WRITER_OPTS_INIT)
INITIALIZER(rr_write_opts, RR_WRITE_OPTS_INIT)
INITIALIZER(rr_sampler_opts, RR_SAMPLER_OPTS_INIT)
INITIALIZER(rr_sample_opts, RR_SAMPLE_OPTS_INIT)
INITIALIZER(rr_follower_opts, RR_FOLLOWER_OPTS_INIT)
INITIALIZER(rr_latest_opts, RR_LATEST_OPTS_INIT)
INITIALIZER(rr_checkpoint_opts, RR_CHECKPOINT_OPTS_INIT)
INITIALIZER(rr_load_opts, RR_LOAD_OPTS_INIT)
