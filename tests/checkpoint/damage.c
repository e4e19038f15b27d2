/* Checkpoints that must be refused. */
#include "disk.h"

#include "checkpoint/manifest.h"

#include <stdio.h>
#include <sys/stat.h>

static const char *path, *manifest_path;

static rr_table *save_a_table(void)
{
    rri_small_stripes = true;
    path = checkpoint_path("c");
    manifest_path = text("%s/manifest", path);
    rr_table *table = row_table(300, CREATE(.prioritized = true, .streams = 2,
                                            .consumers = NAMES("server"), .consumer_count = 1));
    add_rows(new_writer(table, NULL), 0, 140);
    save(table, path);
    return table;
}

static void check_refused(const char *file, const char *cause)
{
    size_t entries = count_entries(scratch_dir());
    FAILS(try_load(path, LOAD(.name = "t")), RR_CORRUPT, file, cause);
    FAILS(rr_check_checkpoint(path, CHECKPOINT()), RR_CORRUPT, file, cause);
    EQ(count_entries(scratch_dir()), entries);
}

TEST(damage, a_flipped_bit_in_any_file_is_found)
{
    save_a_table();
    for (const char **file = files_in(path); *file; file++) {
        rr_buf contents = read_file(*file);
        bool is_manifest = strcmp(*file, manifest_path) == 0;
        for (size_t at = 0; at < contents.size; at += is_manifest ? 3 : 819) {
            check_context("byte %zu", at);
            ((char *)contents.data)[at] ^= (char)(1 << at % 8);
            write_file(*file, contents.data, contents.size);
            check_refused(*file, is_manifest ? NULL : "checksum");
            ((char *)contents.data)[at] ^= (char)(1 << at % 8);
        }
        write_file(*file, contents.data, contents.size);
    }
    check_checkpoint_holds(path, 0, 140);
}

TEST(damage, a_file_of_another_size_or_none_is_found)
{
    save_a_table();
    for (const char **file = files_in(path); *file; file++) {
        rr_buf contents = read_file(*file);
        const size_t sizes[] = {0, 7, 30, 256, contents.size - 1, contents.size + 1};
        for (size_t i = 0; i < COUNT(sizes); i++) {
            write_file(*file, contents.data, sizes[i]);
            check_refused(*file, sizes[i] < contents.size ? "truncated" : "too long");
        }
        EQ(unlink(*file), 0);
        if (strcmp(*file, manifest_path) != 0)
            check_refused(*file, "missing");
        write_file(*file, contents.data, contents.size);
    }
}

TEST(damage, a_link_or_a_pipe_is_not_read)
{
    save_a_table();
    const char *outside = text("%s/outside", scratch_dir());
    for (const char **file = files_in(path); *file; file++) {
        EQ(rename(*file, outside), 0);
        EQ(symlink(outside, *file), 0);
        check_refused(*file, "symbolic link");
        EQ(unlink(*file), 0);
        EQ(mkfifo(*file, 0600), 0);
        check_refused(*file, "not a regular file");
        EQ(rename(outside, *file), 0);
    }
}

static void reseal(rr_buf manifest)
{
    uint64_t checksum = rri_checksum(manifest.data, manifest.size - sizeof checksum);
    memcpy((char *)manifest.data + manifest.size - sizeof checksum, &checksum, sizeof checksum);
    write_file(manifest_path, manifest.data, manifest.size);
}

TEST(damage, a_newer_format_is_neither_loaded_nor_overwritten)
{
    rr_table *table = save_a_table();
    rr_buf manifest = read_file(manifest_path);
    ((struct rri_manifest_header *)manifest.data)->format = RR_CHECKPOINT_FORMAT + 1;
    reseal(manifest);
    check_refused(manifest_path, "format version 2");
    size_t files = count_entries(path);
    FAILS(rr_save(table, path, CHECKPOINT()), RR_EXISTS, manifest_path, "format version 2");
    EQ(count_entries(path), files);
}

/* Such a manifest may describe another table, but never one that breaks the loader. */
TEST(damage, a_wrong_word_under_a_right_checksum_is_refused_or_harmless)
{
    static const uint32_t words[] = {0, 1, 4097, INT32_MAX, UINT32_MAX};
    save_a_table();
    rr_buf manifest = read_file(manifest_path);
    int refused = 0;
    for (size_t at = 0; at < (manifest.size - 8) / 4 * COUNT(words); at++) {
        uint32_t *word = (uint32_t *)manifest.data + at / COUNT(words);
        uint32_t before = *word;
        check_context("%#x at byte %zu", words[at % COUNT(words)], at / COUNT(words) * 4);
        *word = words[at % COUNT(words)];
        reseal(manifest);
        int status =
            try_load(path, LOAD(.capacity = 300, .readers = 2, .leases = 0, .min_size = 1));
        CHECKF(status == RR_OK || (status == RR_CORRUPT && strstr(rr_last_error(), path)), "%s",
               rr_last_error());
        refused += status != RR_OK;
        *word = before;
    }
    CHECK(refused > 500);
}

TEST(damage, a_save_replaces_a_damaged_manifest_and_a_failed_load_replaces_nothing)
{
    rr_table *table = save_a_table();
    load(path, LOAD(.name = "t"));
    const char *segment = files_in(path)[0];
    write_file(segment, new_zeroed(1, 1 << 16), read_file(segment).size);
    FAILS(try_load(path, LOAD(.name = "t", .if_exists = RR_IF_EXISTS_REPLACE)), RR_CORRUPT,
          segment);
    check_table_holds(open_table("t", NULL), 0, 140);

    EQ(truncate(manifest_path, 300), 0);
    save(table, path);
    check_checkpoint_holds(path, 0, 140);
    check_no_leftovers(path);
}
