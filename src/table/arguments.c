#include "table/arguments.h"

#include "base/sized.h"
#include "format/limits.h"
#include "schema/options.h"
#include "table/names.h"

int rri_check_fits_disk(const char *option)
{
    return option ? rri_fail(RR_INVALID,
                             "`%s` is for a table in shared memory, and not for a `file`", option)
                  : RR_OK;
}

int rri_check_file_opts(const struct rri_file_opts *opts, uint32_t writers)
{
    if (opts->file)
        RRI_TRY(rri_check_fits_disk(opts->name                  ? "name"
                                    : opts->huge_pages          ? "huge_pages"
                                    : opts->numa > RR_NUMA_NONE ? "numa"
                                                                : NULL));
    if (opts->name)
        RRI_TRY(rri_check_new_name(opts->name));
    RRI_TRY(rri_check_range("if_exists", opts->if_exists, 0, RR_IF_EXISTS_REPLACE));
    if (opts->mode > 0777 || (opts->mode & 0600) != 0600)
        return rri_fail(RR_INVALID,
                        "`mode` must be at most 0777, and let the owner read and write; got %#o",
                        opts->mode);
    RRI_TRY(rri_check_range("group", opts->group, 0, UINT32_MAX - 1));
    if (opts->group && !(opts->mode & 040))
        return rri_fail(RR_INVALID,
                        "a `mode` of %#o gives the `group` no rights; octal 660 lets it read and "
                        "write, and 640 lets it monitor",
                        opts->mode);
    if ((unsigned)opts->numa > RR_NUMA_NODES)
        return rri_fail(RR_INVALID, "%d is no choice for `numa`", (int)opts->numa);
    if (opts->numa != RR_NUMA_NODES)
        return opts->node_count ? rri_fail(RR_INVALID, "`nodes` needs `numa` = RR_NUMA_NODES")
                                : RR_OK;
    if (opts->node_count != 1 && opts->node_count != writers)
        return rri_fail(RR_INVALID, "`numa` takes one node, or one for each of %u writers; got %u",
                        writers, opts->node_count);
    RRI_REQUIRE(opts->nodes);
    return RR_OK;
}

int rri_check_arguments(const rr_field *fields, size_t field_count, uint64_t capacity,
                        const rr_create_opts *opts, struct rri_config *config)
{
    RRI_CHECK_RESERVED(opts);
    RRI_TRY(rri_check_fits_disk(opts->file && opts->stall_timeout_ns ? "stall_timeout" : NULL));
    RRI_TRY(rri_config_from_opts(config, fields, field_count, capacity, opts));
    return rri_check_file_opts(RRI_FILE_OPTS(opts), opts->writers);
}
