/* What lets structs and formats grow, tried on some that have grown already. */
#include "base/sized.h"
#include "format/checkpoint.h"
#include "format/header.h"
#include "support/harness.h"
#include "support/rows.h"
#include "support/saved.h"
#include "support/scratch.h"
#include "table/table.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LATER_FEATURE (UINT64_C(1) << 63)

struct grown {
    size_t size;
    uint64_t old_member;
    uint64_t new_member;
};

#define FIRST_SIZE offsetof(struct grown, new_member)

TEST(growing, options_of_an_earlier_release_get_the_defaults_for_what_they_lack)
{
    const struct grown defaults = {sizeof defaults, 1, 2};
    const struct rri_opts_type type = {&defaults, sizeof defaults, FIRST_SIZE};
    struct grown taken;
    OK(rri_resize_opts(&taken, &(struct grown){FIRST_SIZE, 7, 99}, &type));
    CHECK(taken.old_member == 7 && taken.new_member == 2);
    FAILS(rri_resize_opts(&taken, &(struct grown){FIRST_SIZE - 8, 7, 99}, &type), RR_INVALID,
          "size");
}

TEST(growing, a_result_of_an_earlier_release_gets_only_the_members_that_it_has)
{
    struct grown result = {FIRST_SIZE, 0, 99};
    rri_fill_sized(&result, &(struct grown){0, 7, 8}, sizeof result);
    CHECK(result.size == FIRST_SIZE && result.old_member == 7 && result.new_member == 99);
}

static int open_as(rr_table *table, uint32_t version, uint64_t features)
{
    struct rri_stored_header *header = (void *)table->words.at;
    header->version = version;
    header->settings.features = features;
    header->checksum =
        XXH64(&header->id, header->bytes - offsetof(struct rri_stored_header, id), 0);
    rr_table *again = NULL;
    int status = rr_open(table->name, NULL, &again);
    rr_close(again);
    return status;
}

TEST(growing, a_table_with_an_unknown_feature_is_refused)
{
    rr_table *table = row_table(8, CREATE());
    FAILS(open_as(table, 2, LATER_FEATURE), RR_CORRUPT, "0x8000000000000000", "newer release");
    FAILS(open_as(table, 3, 0), RR_CORRUPT, "layout version 3", "newer release");
    FAILS(open_as(table, 1, LATER_FEATURE), RR_CORRUPT, "contradicts itself");
    OK(open_as(table, 1, 0));
}

TEST(growing, a_checkpoint_with_an_unknown_feature_is_neither_loaded_nor_overwritten)
{
    rr_table *table = row_table(8, CREATE());
    const char *path = checkpoint_path("later");
    OK(rr_save(table, path, NULL));
    const char *name = text("%s/" RRI_MANIFEST_NAME, path);
    rr_buf manifest = read_file(name);
    struct rri_manifest_header *header = manifest.data;
    EQ(header->format, 1);
    header->format = 2;
    header->features = LATER_FEATURE;
    uint64_t checksum = XXH3_64bits(manifest.data, manifest.size - sizeof checksum);
    memcpy((char *)manifest.data + manifest.size - sizeof checksum, &checksum, sizeof checksum);
    write_file(name, manifest.data, manifest.size);
    FAILS(rr_check_checkpoint(path, NULL), RR_CORRUPT, "0x8000000000000000", "newer release");
    FAILS(rr_save(table, path, NULL), RR_EXISTS, "0x8000000000000000");
}
