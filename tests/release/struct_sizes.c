/* Calls the library with its option and result structs, of which one has an earlier size.
 *
 *     struct_sizes STRUCT BYTES CHECKPOINT_DIRECTORY
 *
 * Each struct ends where an inaccessible page begins, so reading or writing beyond it faults.
 * For the same reason this program touches only the members that a struct had at its first size.
 * A new struct needs a call here. */
#include <replayring.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *chosen_struct;
static size_t chosen_size;
static bool chosen_was_used;

static void expect(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s\nthe last error: %s\n", what, rr_last_error());
    exit(1);
}

#define EXPECT(condition) expect(condition, #condition)

/* Prints the call first, so that the last line of output names the one that faulted. */
#define CALL(call) (puts(#call), fflush(stdout), expect((call) == RR_OK, #call))

/* A struct with only its size set. The other bytes are not zero, so a result must be filled in. */
static void *before_guard_page(const char *name, size_t size)
{
    if (strcmp(name, chosen_struct) == 0) {
        size = chosen_size;
        chosen_was_used = true;
    }
    printf("setting up %s\n", name);
    fflush(stdout);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    memset(pages, 0xa5, page);
    return memcpy(pages + page - size, &size, sizeof size);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define RESULT(type, name) type *name = before_guard_page(#type, sizeof(type))
#define OPTIONS(type, name)                                                                        \
    RESULT(type, name);                                                                            \
    type##_init(name, name->size)
/* NOLINTEND(bugprone-macro-parentheses) */

static const rr_field fields[] = {
    {.name = "obs", .dtype = RR_FLOAT32},
    {.name = "reward", .dtype = RR_FLOAT32},
};
static float obs, reward;
static const rr_buf row[] = {{&obs, sizeof obs}, {&reward, sizeof reward}};

static rr_table *create(const char *name, bool episodes)
{
    OPTIONS(rr_create_opts, opts);
    opts->name = name;
    opts->episodes = episodes;
    opts->prioritized = true;
    RESULT(rr_plan_result, plan);
    CALL(rr_plan(fields, 2, 100, opts, plan));
    rr_table *table;
    CALL(rr_create(fields, 2, 100, opts, &table));
    EXPECT(rr_table_opts(table)->prioritized && rr_table_opts(table)->episodes == episodes);
    EXPECT(rr_table_opts(table)->file == NULL);

    RESULT(rr_counters, counters);
    CALL(rr_count(table, counters));
    EXPECT(counters->bytes == plan->bytes && counters->memory_needed == 0);
    EXPECT(plan->fits && plan->max_capacity >= 100);
    return table;
}

static rr_writer *open_writer(rr_table *table)
{
    OPTIONS(rr_writer_opts, opts);
    opts->autoreset = RR_AUTORESET_DISABLED;
    rr_writer *writer;
    CALL(rr_writer_open(table, opts, &writer));
    return writer;
}

static void write_rows(rr_table *table)
{
    rr_writer *writer = open_writer(table);
    int64_t id = -1;
    size_t written = 0;
    OPTIONS(rr_write_opts, opts);
    opts->ids = &id;
    opts->written = &written;
    rr_buf reserved[2];
    CALL(rr_reserve(writer, reserved, 2, opts));
    CALL(rr_commit(writer, opts));
    CALL(rr_add(writer, row, 2, opts));
    CALL(rr_extend(writer, row, 2, 1, opts));
    obs = 7;
    CALL(rr_vector_extend(writer, row, 2, 1, opts));
    EXPECT(id == 3 && written == 1);
    rr_writer_close(writer);
}

static void write_steps(rr_table *table)
{
    rr_writer *writer = open_writer(table);
    const bool no = false;
    OPTIONS(rr_write_opts, opts);
    CALL(rr_reset(writer, row, 1, opts));
    CALL(rr_step(writer, row, 2, no, no, opts));
    CALL(rr_transition(writer, row, 1, row, 2, no, no, opts));
    CALL(rr_vector_reset(writer, row, 1, NULL, opts));
    CALL(rr_vector_step(writer, row, 2, &no, &no, NULL, 1, opts));
    CALL(rr_vector_transition(writer, row, 1, row, 2, &no, &no, opts));
    CALL(rr_add_episode(writer, ((rr_buf[]){{(float[2]){0}, 2 * sizeof obs}, row[1]}), 2, 1, no,
                        opts));
    EXPECT(rr_size(table) == 5);
    rr_writer_close(writer);
}

static rr_table *open_again(const rr_table *table)
{
    OPTIONS(rr_open_opts, opts);
    opts->table_id = rr_table_id(table);
    rr_table *opened;
    CALL(rr_open(rr_table_name(table), opts, &opened));
    EXPECT(rr_table_opts(opened)->file == NULL);
    return opened;
}

static void sample(rr_table *table)
{
    OPTIONS(rr_sampler_opts, sampler_opts);
    sampler_opts->alpha = 1;
    rr_sampler *sampler;
    CALL(rr_sampler_open(table, sampler_opts, &sampler));
    float weight = 0;
    OPTIONS(rr_sample_opts, opts);
    opts->weights = &weight;
    CALL(rr_sample(sampler, 1, row, 2, opts));
    EXPECT(weight == 1);
    bool found = true;
    OPTIONS(rr_get_opts, get_opts);
    get_opts->found = &found;
    CALL(rr_get_with(sampler, &(int64_t){-1}, 1, row, 2, get_opts));
    EXPECT(!found);
    rr_sampler_close(sampler);
}

static void follow(rr_table *table)
{
    OPTIONS(rr_follower_opts, follower_opts);
    follower_opts->start = RR_START_NEWEST;
    rr_follower *follower;
    CALL(rr_follower_open(table, follower_opts, &follower));
    EXPECT(rr_follower_lag(follower) == 0);
    size_t count = 1;
    OPTIONS(rr_read_opts, read_opts);
    read_opts->timeout_ns = 0;
    CALL(rr_read_with(follower, 1, row, 2, read_opts, &count));
    EXPECT(count == 0);
    rr_follower_close(follower);

    int64_t id = -1;
    obs = 0;
    OPTIONS(rr_latest_opts, opts);
    opts->after = 2;
    CALL(rr_latest(table, row, 2, opts, &id));
    EXPECT(id == 3 && obs == 7);
}

static void save_and_load(rr_table *table, const char *directory)
{
    RESULT(rr_checkpoint_result, result);
    OPTIONS(rr_checkpoint_opts, opts);
    opts->result = result;
    opts->io = RR_IO_PLAIN;
    opts->direct = false;
    CALL(rr_save(table, directory, opts));
    EXPECT(result->rows == 4 && result->io == RR_IO_PLAIN && !result->direct);
    CALL(rr_check_checkpoint(directory, opts));

    OPTIONS(rr_load_opts, load_opts);
    load_opts->capacity = 3;
    rr_table *loaded;
    CALL(rr_load(directory, load_opts, opts, &loaded));
    EXPECT(result->rows == 3 && result->missed == 1 && rr_table_opts(loaded)->file == NULL);
    rr_close(loaded);
}

static void carry(rr_table *table)
{
    rr_create_opts remote = RR_CREATE_OPTS_INIT;
    remote.writers = 2;
    remote.remote = true;
    rr_table *far;
    CALL(rr_create(fields, 2, 100, &remote, &far));

    OPTIONS(rr_packer_opts, packer_opts);
    packer_opts->newest = true;
    rr_packer *packer;
    CALL(rr_packer_open(table, packer_opts, &packer));
    rr_buf parcel, receipt;
    CALL(rr_pack(packer, 0, &parcel));
    OPTIONS(rr_unpacker_opts, unpacker_opts);
    unpacker_opts->index = 1;
    rr_unpacker *unpacker;
    CALL(rr_unpacker_open(far, parcel, unpacker_opts, &unpacker));
    CALL(rr_unpack(unpacker, parcel, 0, &receipt));
    EXPECT(rr_unpacker_index(unpacker) == 1 && rr_size(far) == 1);
    rr_unpacker_close(unpacker);
    rr_packer_close(packer);
    rr_close(far);
}

static void update(void)
{
    rr_field changing[] = {fields[0], fields[1]};
    changing[1].is_mutable = true;
    rr_table *table;
    CALL(rr_create(changing, 2, 100, NULL, &table));
    rr_writer *writer = open_writer(table);
    CALL(rr_add(writer, row, 2, NULL));
    OPTIONS(rr_updater_opts, opts);
    opts->timeout_ns = 0;
    rr_updater *updater, *second;
    CALL(rr_updater_open(table, opts, &updater));
    EXPECT(rr_updater_open(table, opts, &second) == RR_BUSY);
    bool updated = false;
    CALL(rr_update(updater, &(int64_t){0}, 1, ((rr_buf[]){{0}, row[1]}), 2, &updated));
    EXPECT(updated);
    rr_updater_close(updater);
    rr_writer_close(writer);
    rr_close(table);
}

static void describe_host(void)
{
    RESULT(rr_host_info, host);
    CALL(rr_host(host));
    EXPECT(access(host->directory, W_OK) == 0 && host->io_uring_error >= 0);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 4);
    chosen_struct = argv[1];
    chosen_size = strtoul(argv[2], NULL, 10);

    rr_table *rows = create("rows", false), *steps = create("steps", true);
    write_rows(rows);
    write_steps(steps);
    rr_table *opened = open_again(rows);
    sample(opened);
    follow(opened);
    save_and_load(opened, argv[3]);
    carry(opened);
    update();
    describe_host();

    if (!chosen_was_used)
        fprintf(stderr, "no call in %s uses %s; add one\n", __FILE__, chosen_struct);
    return !chosen_was_used;
}
