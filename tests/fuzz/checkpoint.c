/* A checkpoint is damaged and then loaded, mostly with the checksums out of the way. A load may
 * fail, or give a table of nonsense; but no call on that may crash or hang, and a save must mend
 * the directory or refuse it. */
#include "session.h"

#include "base/testing.h"
#include "support/saved.h"
#include "support/scratch.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* A manifest may ask for a table of any size, and the library refuses one above this limit. */
#define LARGEST_FILE (8 << 20)

static bool heeds_checksums;

/* The linker sends the library's calls here. */
bool __real_rri_is_intact(const void *data, size_t bytes, uint64_t checksum);
bool __wrap_rri_is_intact(const void *data, size_t bytes, uint64_t checksum);

bool __wrap_rri_is_intact(const void *data, size_t bytes, uint64_t checksum)
{
    return !heeds_checksums || __real_rri_is_intact(data, bytes, checksum);
}

/* Seldom 0, since the chunks that the library then chooses make a file many times as large. */
static uint32_t chunk_rows_for(uint64_t choice)
{
    return choice % 32 == 31 ? 0 : 1U << choice % 4;
}

static rr_table *create(struct input *input)
{
    rr_field fields[] = {
        {.name = "obs", .dtype = RR_UINT8, .ndim = 2, .shape = {2, 50}},
        {.name = "reward", .dtype = RR_FLOAT32},
        {.name = "note", .dtype = RR_UINT8, .ndim = 1, .shape = {RR_VARIABLE}, .text = true}};
    uint64_t features = take_below(input, 256);
    rr_create_opts opts = *CREATE(.episodes = features & 1, .prioritized = features & 2,
                                  .writers = features & 4 ? 2 : 1, .streams = features & 8 ? 2 : 1,
                                  .consumers = NAMES("one"), .consumer_count = features >> 4 & 1,
                                  .readers = 6, .leases = 1);
    fields[0].stacked = opts.episodes && features & 32 ? 2 : 0;
    fields[0].compress = features & 64;
    uint64_t capacity = 40 + take_below(input, 200);
    bool has_note = features & 128 && capacity % 3 == 0;
    opts.memory = fields[0].compress || has_note ? 1 << 16 : 0;
    opts.chunk_rows = chunk_rows_for(capacity);
    opts.remote = capacity % 5 == 2;
    fields[1].is_mutable = capacity % 7 < 2;
    fields[0].is_mutable = capacity % 7 == 0 && !opts.episodes && !fields[0].compress;
    rr_table *table;
    OK(rr_create(fields, COUNT(fields) - !has_note, capacity, &opts, &table));
    return table;
}

/* Mostly the manifest, which sorts last. */
static void damage(struct input *input, const char *path)
{
    const char **files = files_in(path);
    size_t count = count_entries(path);
    if (count == 0)
        return;
    const char *file = files[take_rarely(input) ? take_below(input, count) : count - 1];
    rr_buf contents = read_file(file);
    size_t width = (size_t)1 << take_below(input, 4);
    if (contents.size < width || take_below(input, 64) == 63) {
        EQ(take_bool(input) ? unlink(file) : truncate(file, (off_t)take_below(input, 1 << 14)), 0);
        return;
    }
    char *at = (char *)contents.data + width * take_below(input, contents.size / width);
    uint64_t value = 0;
    if (take_bool(input))
        memcpy(&value, at, width);
    value += take_edgy(input);
    memcpy(at, &value, width);
    write_file(file, contents.data, contents.size);
}

static void reload(struct session *session, const char *path)
{
    struct input *input = session->input;
    rr_load_opts opts = *LOAD(.chunk_rows = chunk_rows_for(take_below(input, 256)));
    opts.capacity = take_rarely(input) ? take_below(input, 1000) : 0;
    opts.memory = take_rarely(input) ? take_below(input, 1 << 17) : 0;
    bool sound = session_check(session, rr_check_checkpoint(path, CHECKPOINT(.io = RR_IO_PLAIN)));
    CHECK(sound || session->damaged);
    rr_table *table;
    int status = rr_load(path, &opts, CHECKPOINT(.io = RR_IO_PLAIN), &table);
    CHECK(!(sound && status == RR_CORRUPT));
    if (session_check(session, status)) {
        session_close(session);
        session->table = table;
    }
}

void fuzz(struct input *input)
{
    struct rlimit limit;
    EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
    EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LARGEST_FILE, limit.rlim_max}), 0);
    rri_small_stripes = true;
    heeds_checksums = take_rarely(input);
    const char *path = checkpoint_path("checkpoint");
    struct session session = {.input = input, .table = create(input)};
    OK(rr_save(session.table, path, CHECKPOINT(.io = RR_IO_PLAIN)));
    while (input->size) {
        uint64_t choice = take_below(input, 16);
        if (choice >= 14) {
            reload(&session, path);
        } else if (choice >= 11) {
            damage(input, path);
            session.damaged = true;
        } else if (choice == 10) {
            session_check(&session, rr_save(session.table, path, CHECKPOINT(.io = RR_IO_PLAIN)));
        } else if (choice >= 8 && rr_table_opts(session.table)->remote) {
            session_carry(&session);
        } else {
            session_call(&session);
        }
    }
    session_close(&session);
    EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
}
