#include "checkpoint/sweep.h"

#include "base/testing.h"
#include "checkpoint/directory.h"

#include <stdlib.h>
#include <string.h>

struct sweep {
    const struct rri_directory *directory;
    const struct rri_manifest *manifest;
};

static bool is_listed(const struct rri_manifest *manifest, uint64_t table_id, uint64_t tag)
{
    for (uint64_t i = 0; i < rri_count_of(manifest, RRI_ARRAY_SEGMENTS); i++) {
        if (manifest->segments[i].tag == tag)
            return manifest->header.table_id == table_id;
    }
    return false;
}

/* A save that died may have left its file empty, or with zeros where a write had yet to land. */
static bool starts_as_ours(const struct rri_directory *directory, const char *name,
                           const char *magic)
{
    struct rri_file file;
    char start[RRI_MAGIC_BYTES] = {0};
    if (rri_file_open(&file, directory, name) < 0)
        return false;
    struct rri_transfer read = {&file, start, rri_min(sizeof start, file.bytes), 0, false};
    bool ours = rri_file_transfer(&read, 0) == RR_OK;
    rri_file_close(&file);
    for (size_t i = 0; i < sizeof start; i++)
        ours &= start[i] == magic[i] || start[i] == 0;
    return ours;
}

static void visit(void *context, const char *name)
{
    const struct sweep *sweep = context;
    char *rest;
    uint64_t table_id = strtoull(name, &rest, 16);
    if (*rest != '-')
        return;
    uint64_t tag = strtoull(rest + 1, NULL, 16);
    const char *magic = NULL;
    if (strcmp(name, rri_draft_name(table_id, tag).text) == 0)
        magic = RRI_MANIFEST_MAGIC;
    else if (strcmp(name, rri_segment_name(table_id, tag).text) == 0 &&
             !is_listed(sweep->manifest, table_id, tag))
        magic = RRI_SEGMENT_MAGIC;
    if (magic && starts_as_ours(sweep->directory, name, magic)) {
        RRI_CRASH_POINT("save.deleting");
        rri_directory_remove(sweep->directory, name);
    }
}

int rri_sweep(const struct rri_directory *directory, const struct rri_manifest *manifest)
{
    RRI_TRY(rri_directory_sync(directory));
    /* What cannot be listed is left for the next save, and harms no checkpoint. */
    (void)rri_directory_each(directory, visit, &(struct sweep){directory, manifest});
    return RR_OK;
}
