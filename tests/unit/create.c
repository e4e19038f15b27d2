/* Schemas, options and plans: what rr_create() takes and what it refuses. */
#include "support/harness.h"
#include "support/saved.h"

#include <stdlib.h>
#include <sys/stat.h>

static int try_create(const rr_field *fields, size_t count, uint64_t capacity,
                      const rr_create_opts *opts)
{
    rr_table *table = NULL;
    int status = rr_create(fields, count, capacity, opts, &table);
    CHECK((status == RR_OK) == (table != NULL));
    rr_close(table);
    if (status != RR_OK)
        EQ(count_entries(scratch_dir()), 0);
    return status;
}

#define TRY_FIELD(...) try_create(&(rr_field){__VA_ARGS__}, 1, 8, NULL)
#define TRY_OPTS(...) try_create(row_fields, ROW_FIELDS, 8, CREATE(__VA_ARGS__))

static int try_names(const char *first, const char *second, bool episodes)
{
    rr_field fields[] = {{.name = first, .dtype = RR_FLOAT32},
                         {.name = second, .dtype = RR_FLOAT32}};
    return try_create(fields, 2, 8, CREATE(.episodes = episodes));
}

static const char *repeated(char letter, size_t count)
{
    return memset(new_zeroed(count + 1, 1), letter, count);
}

TEST(create, version_is_the_headers)
{
    SAME_TEXT(rr_version(), RR_VERSION);
}

#define SAME_DEFAULTS(type, macro, spelt_out)                                                      \
    do {                                                                                           \
        static const type from_macro = macro;                                                      \
        type from_function;                                                                        \
        memset(&from_function, 0xff, sizeof from_function);                                        \
        type##_init(&from_function, sizeof from_function);                                         \
        CHECK(same_bytes(&from_function, &from_macro, sizeof from_macro));                         \
        CHECK(same_bytes(spelt_out, &from_macro, sizeof from_macro));                              \
    } while (0)

/* The option structs have no padding, so all of their bytes count. */
static bool same_bytes(const void *left, const void *right, size_t size)
{
    return memcmp(left, right, size) == 0;
}

TEST(create, macros_and_functions_give_the_same_defaults)
{
    SAME_DEFAULTS(rr_create_opts, RR_CREATE_OPTS_INIT, CREATE());
    SAME_DEFAULTS(rr_open_opts, RR_OPEN_OPTS_INIT, OPEN());
    SAME_DEFAULTS(rr_writer_opts, RR_WRITER_OPTS_INIT, WRITER());
    SAME_DEFAULTS(rr_write_opts, RR_WRITE_OPTS_INIT, WRITE());
    SAME_DEFAULTS(rr_sampler_opts, RR_SAMPLER_OPTS_INIT, SAMPLER());
    SAME_DEFAULTS(rr_sample_opts, RR_SAMPLE_OPTS_INIT, SAMPLE());
    SAME_DEFAULTS(rr_follower_opts, RR_FOLLOWER_OPTS_INIT, FOLLOWER());
    SAME_DEFAULTS(rr_get_opts, RR_GET_OPTS_INIT, GET());
    SAME_DEFAULTS(rr_read_opts, RR_READ_OPTS_INIT, READ());
    SAME_DEFAULTS(rr_load_opts, RR_LOAD_OPTS_INIT, LOAD());
    SAME_DEFAULTS(rr_checkpoint_opts, RR_CHECKPOINT_OPTS_INIT, CHECKPOINT(.io = RR_IO_AUTO));
    SAME_DEFAULTS(rr_latest_opts, RR_LATEST_OPTS_INIT, LATEST());
}

TEST(create, options_from_a_later_header_work_unless_they_ask_for_more)
{
    struct {
        rr_create_opts known;
        uint64_t unknown;
    } later;
    memset(&later, 0xff, sizeof later);
    rr_create_opts_init((rr_create_opts *)&later, sizeof later);
    EQ(later.known.size, sizeof later);
    OK(try_create(row_fields, ROW_FIELDS, 8, &later.known));
    later.unknown = 1;
    FAILS(try_create(row_fields, ROW_FIELDS, 8, &later.known), RR_INVALID, NULL);
    FAILS(TRY_OPTS(.size = 0), RR_INVALID, "size");
    FAILS(TRY_OPTS(.reserved = {1}), RR_INVALID, NULL);
}

TEST(create, dtypes_have_names_and_sizes)
{
    const char *names[] = {"bool",   "int8",   "int16",   "int32",    "int64",   "uint8",  "uint16",
                           "uint32", "uint64", "float16", "bfloat16", "float32", "float64"};
    const size_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
    for (size_t i = 0; i < COUNT(names); i++) {
        SAME_TEXT(rr_dtype_name((rr_dtype)(RR_BOOL + i)), names[i]);
        EQ(rr_dtype_size((rr_dtype)(RR_BOOL + i)), sizes[i]);
    }
    CHECK(!rr_dtype_name(0) && !rr_dtype_name(RR_FLOAT64 + 1));
    EQ(rr_dtype_size(0) + rr_dtype_size(RR_FLOAT64 + 1), 0);
}

TEST(create, another_handle_sees_the_fields_and_options)
{
    const rr_field fields[] = {
        {.name = "obs" RR_KEY "pix.els/é", .dtype = RR_UINT8, .ndim = 3, .shape = {2, 3, 5}},
        {.name = "pair" RR_ITEM "0", .dtype = RR_FLOAT16, .finite = true},
    };
    rr_table *made =
        new_table(fields, 2, 100,
                  CREATE(.name = "t", .writers = 3, .streams = 2, .readers = 9, .leases = 2,
                         .min_size = 4, .stall_timeout_ns = 77, .samples_per_insert = 2,
                         .error_buffer = 50, .consumers = NAMES("a", "b"), .consumer_count = 2,
                         .chunk_rows = 4, .prioritized = true));
    rr_table *table = open_table("t", NULL);
    EQ(rr_table_id(table), rr_table_id(made));
    SAME_TEXT(rr_table_name(table), "t");
    EQ(rr_table_capacity(table), 102);

    size_t count = 0;
    const rr_field *seen = rr_table_fields(table, &count);
    EQ(count, 2);
    EQ(rr_field_index(seen, count, fields[0].name), 0);
    EQ(rr_field_index(seen, count, fields[1].name), 1);
    EQ(rr_field_index(seen, count, "ob"), RR_NOT_FOUND);
    EQ(rr_field_bytes(&seen[0]), 30);
    CHECK(seen[0].ndim == 3 && seen[0].shape[2] == 5 && !seen[0].finite);
    CHECK(seen[1].dtype == RR_FLOAT16 && seen[1].finite);

    const rr_create_opts *opts = rr_table_opts(table);
    CHECK(opts->writers == 3 && opts->streams == 2 && opts->readers == 9 && opts->leases == 2);
    CHECK(opts->min_size == 4 && opts->stall_timeout_ns == 77 && opts->chunk_rows == 4);
    CHECK(opts->samples_per_insert == 2 && opts->error_buffer == 50);
    CHECK(opts->prioritized && !opts->episodes && opts->consumer_count == 2);
    SAME_TEXT(opts->consumers[1], "b");
}

TEST(create, bad_fields_are_refused_by_name)
{
    FAILS(try_create(row_fields, 0, 8, NULL), RR_INVALID, "field");
    FAILS(try_create(NULL, 2, 8, NULL), RR_INVALID, "field");
    FAILS(TRY_FIELD(.dtype = RR_INT8), RR_INVALID, "name");
    FAILS(TRY_FIELD(.name = "\xc3(", .dtype = RR_INT8), RR_INVALID, "UTF-8");
    FAILS(TRY_FIELD(.name = "speed"), RR_INVALID, "speed", "dtype");
    FAILS(TRY_FIELD(.name = "speed", .dtype = 99), RR_INVALID, "speed", "99");
    FAILS(TRY_FIELD("speed", RR_INT8, .ndim = 1, .shape = {-3}), RR_INVALID, "speed", "-3");
    FAILS(TRY_FIELD("speed", RR_INT8, .ndim = RR_MAX_DIMS - 1), RR_INVALID, "speed", "11");
    FAILS(TRY_FIELD("speed", RR_INT8, .ndim = 2, .shape = {3, 0}), RR_INVALID, "speed", "0");
    FAILS(TRY_FIELD("speed", RR_INT8, .ndim = UINT32_MAX), RR_INVALID, "speed");
    FAILS(TRY_FIELD("speed", RR_INT8, .reserved = {1}), RR_INVALID, "speed");
    FAILS(TRY_FIELD("speed", RR_INT8, .ndim = 1, .shape = {4}, .stacked = 4), RR_INVALID, "speed");
    FAILS(TRY_FIELD(.name = "a\nb\x1b[2J", .dtype = 99), RR_INVALID, "dtype");
}

TEST(create, names_of_fields_must_form_a_tree)
{
    FAILS(try_names("twice", "twice", false), RR_INVALID, "twice");
    FAILS(try_names("leaf", "leaf" RR_KEY "under", false), RR_INVALID, "leaf");
    FAILS(try_names("both" RR_ITEM "0", "both" RR_KEY "key", false), RR_INVALID, "both");
    FAILS(try_names("one", "gap" RR_KEY, false), RR_INVALID, "gap");
    FAILS(try_names("one", "list" RR_ITEM "x", false), RR_INVALID, "list");
    OK(try_names("leaf", "leaf/under", false));
    OK(try_names("leaf", "leafy", false));
}

TEST(create, episodes_need_an_observation_first_and_a_reward)
{
    OK(try_names("obs", "reward", true));
    FAILS(try_names("state", "reward", true), RR_INVALID, "obs");
    FAILS(try_names("reward", "obs", true), RR_INVALID, "obs");
    FAILS(try_names("obs", "action", true), RR_INVALID, "reward");
    const char *taken[] = {"next_obs", "terminated", "truncated", "discount", "steps", "mask"};
    for (size_t i = 0; i < COUNT(taken); i++) {
        rr_field fields[] = {step_fields[0], step_fields[2], {.name = taken[i], .dtype = RR_INT8}};
        FAILS(try_create(fields, 3, 8, CREATE(.episodes = true)), RR_INVALID, taken[i]);
    }
    rr_field uneven[] = {{"obs", RR_UINT8, .ndim = 1, .shape = {10}, .stacked = 4}, step_fields[2]};
    FAILS(try_create(uneven, 2, 8, CREATE(.episodes = true)), RR_INVALID, "obs", "4");
    FAILS(try_create(step_fields, STEP_FIELDS, 1, CREATE(.episodes = true)), RR_INVALID, NULL);
}

TEST(create, each_stated_limit_is_exact)
{
    OK(TRY_FIELD(.name = repeated('f', RR_MAX_FIELD_NAME), .dtype = RR_INT8));
    FAILS(TRY_FIELD(.name = repeated('f', RR_MAX_FIELD_NAME + 1), .dtype = RR_INT8), RR_INVALID,
          "1024");
    OK(TRY_FIELD("deep", RR_INT8, .ndim = 10, .shape = {1, 1, 1, 1, 1, 1, 1, 1, 1, 2}));

    rr_field *fields = new_zeroed(RR_MAX_FIELDS + 1, sizeof *fields);
    const char **names = new_zeroed(RR_MAX_FIELDS + 1, sizeof *names);
    for (size_t i = 0; i <= RR_MAX_FIELDS; i++) {
        names[i] = text("%zu", i);
        fields[i] = (rr_field){.name = names[i], .dtype = RR_INT8};
    }
    OK(try_create(fields, RR_MAX_FIELDS, 8, NULL));
    FAILS(try_create(fields, RR_MAX_FIELDS + 1, 8, NULL), RR_INVALID, "1024");
    OK(TRY_OPTS(.consumers = names, .consumer_count = RR_MAX_CONSUMERS));
    FAILS(TRY_OPTS(.consumers = names, .consumer_count = RR_MAX_CONSUMERS + 1), RR_INVALID, "256");
    OK(try_create(fields, 1, 8, CREATE(.writers = 256, .streams = 256)));
    FAILS(TRY_OPTS(.streams = RR_MAX_RINGS + 1), RR_INVALID, "65536");
    FAILS(TRY_OPTS(.writers = 65536, .streams = 65536), RR_INVALID, "65536");
    OK(TRY_OPTS(.readers = RR_MAX_READERS, .leases = RR_MAX_LEASES));
    FAILS(TRY_OPTS(.readers = RR_MAX_READERS + 1), RR_INVALID, "readers", "16384");
    FAILS(TRY_OPTS(.leases = RR_MAX_LEASES + 1), RR_INVALID, "leases", "1024");
    FAILS(TRY_OPTS(.name = repeated('n', RR_MAX_NAME + 1)), RR_INVALID, "200");
    OK(TRY_OPTS(.name = repeated('n', RR_MAX_NAME)));
    OK(TRY_OPTS(.name = repeated('n', RR_MAX_NAME), .if_exists = RR_IF_EXISTS_REPLACE));
}

TEST(create, bad_options_are_refused_by_name)
{
    FAILS(try_create(row_fields, ROW_FIELDS, 0, NULL), RR_INVALID, "capacity");
    FAILS(TRY_OPTS(.writers = 0), RR_INVALID, "writers");
    FAILS(TRY_OPTS(.streams = 0), RR_INVALID, "streams");
    FAILS(TRY_OPTS(.readers = 0), RR_INVALID, "readers");
    FAILS(TRY_OPTS(.if_exists = 7), RR_INVALID, "if_exists");
    FAILS(TRY_OPTS(.mode = 04600), RR_INVALID, "mode");
    FAILS(TRY_OPTS(.chunk_rows = 3), RR_INVALID, "chunk_rows");
    FAILS(TRY_OPTS(.min_size = 9), RR_INVALID, "min_size", "9");
    FAILS(TRY_OPTS(.stall_timeout_ns = -1), RR_INVALID, "stall_timeout");
    FAILS(TRY_OPTS(.capacities = (uint64_t[]){4}), RR_INVALID, "capacit");
    FAILS(try_create(row_fields, 2, 0, CREATE(.writers = 2, .capacities = (uint64_t[]){4, 0})),
          RR_INVALID, "capacit");
    FAILS(TRY_OPTS(.consumer_count = 1), RR_INVALID, "consumer");
    FAILS(TRY_OPTS(.consumers = NAMES("x1", "x1"), .consumer_count = 2), RR_INVALID, "x1");
    FAILS(TRY_OPTS(.consumers = NAMES(""), .consumer_count = 1), RR_INVALID, "consumer");
    FAILS(TRY_OPTS(.samples_per_insert = 2), RR_INVALID, "error_buffer");
    FAILS(TRY_OPTS(.error_buffer = 2), RR_INVALID, "samples_per_insert");
    const double bad[] = {-1, NAN, INFINITY};
    for (size_t i = 0; i < COUNT(bad); i++) {
        FAILS(TRY_OPTS(.samples_per_insert = bad[i], .error_buffer = 8), RR_INVALID,
              "samples_per_insert");
        FAILS(TRY_OPTS(.samples_per_insert = 1, .error_buffer = bad[i]), RR_INVALID,
              "error_buffer");
    }
}

TEST(create, sizes_that_overflow_are_refused)
{
    const int64_t huge = INT64_C(1) << 32;
    FAILS(TRY_FIELD("vast", RR_INT8, .ndim = 2, .shape = {huge, huge}), RR_INVALID, "vast");
    FAILS(TRY_FIELD("vast", RR_INT64, .ndim = 1, .shape = {INT64_MAX / 4 + 2}), RR_INVALID, "vast");
    for (int bits = 44; bits <= 64; bits++) {
        check_context("a capacity of %d bits", bits);
        int status = try_create(row_fields, ROW_FIELDS, UINT64_MAX >> (64 - bits), NULL);
        FAILS(status, status == RR_NO_SPACE ? RR_NO_SPACE : RR_INVALID, "capacity");
    }
    const uint64_t halves[] = {UINT64_C(1) << 63, (UINT64_C(1) << 63) + 8};
    CHECK(try_create(row_fields, 2, 0, CREATE(.writers = 2, .capacities = halves)) != RR_OK);
}

TEST(create, a_table_too_big_is_refused_with_a_capacity_that_fits)
{
    const rr_field frame = {"frame", RR_FLOAT16, .ndim = 2, .shape = {84, 84}};
    rr_plan_result plan = {.size = sizeof plan};
    OK(rr_plan(&frame, 1, 1000000000, NULL, &plan));
    CHECK(!plan.fits && plan.bytes > UINT64_C(14112000000000) && plan.limit);
    CHECK(plan.max_capacity * 14112 <= plan.available);
    CHECK(plan.max_capacity * 14112 >= plan.available / 2);
    FAILS(try_create(&frame, 1, 1000000000, NULL), RR_NO_SPACE, "TiB", "capacity");
}

TEST(create, the_plan_is_what_is_reserved)
{
    const rr_create_opts *opts = CREATE(.writers = 2, .prioritized = true);
    rr_plan_result plan = {.size = sizeof plan};
    OK(rr_plan(row_fields, ROW_FIELDS, 100000, opts, &plan));
    CHECK(plan.fits && plan.max_capacity >= 100000 && plan.sampler_bytes >= 400000);
    EQ(count_entries(scratch_dir()), 0);

    EQ(stat_number(row_table(100000, opts), "bytes"), plan.bytes);
    struct stat file;
    EQ(stat(scratch_only_file(), &file), 0);
    EQ(file.st_size, plan.bytes);
    CHECK(file.st_blocks * 512 >= file.st_size);
    CHECK(plan.bytes < 100000 * 128 * 3 / 2);
    FAILS(rr_plan(row_fields, ROW_FIELDS, 0, NULL, &plan), RR_INVALID, "capacity");
}

TEST(create, the_mode_is_exact_whatever_the_umask)
{
    umask(077);
    const uint32_t modes[] = {0600, 0664};
    for (size_t i = 0; i < COUNT(modes); i++) {
        rr_table *table = row_table(8, CREATE(.mode = modes[i]));
        struct stat file;
        EQ(stat(scratch_only_file(), &file), 0);
        EQ(file.st_mode & 07777, modes[i]);
        SAME_TEXT(stat_text(table, "mode"), text("%04o", modes[i]));
        release(table);
    }
}

TEST(create, a_missing_directory_is_named)
{
    setenv("REPLAYRING_DIR", text("%s/absent", scratch_dir()), 1);
    FAILS(TRY_OPTS(), RR_SYSTEM, "absent");
}
