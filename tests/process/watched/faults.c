/* Every allocation and system call fails in turn. A feature joins by adding an attempt. */
#include "watch.h"

#include "support/varying.h"

#include <errno.h>
#include <stdio.h>

#define OPTS(...)                                                                                  \
    CREATE(.writers = 2, .prioritized = true, .leases = 1, .consumers = NAMES("c", "d"),           \
           .consumer_count = 2, .chunk_rows = 2, __VA_ARGS__)

/* What each attempt starts from: a table "old" with rows, and a follower of it. */
static rr_table *table;
static rr_follower *follower;
static batch *row;

static unsigned failed_syncs;

static int create_with(const rr_create_opts *opts)
{
    rr_table *made = NULL;
    int status = rr_create(row_fields, ROW_FIELDS, 16, opts, &made);
    rr_close(made);
    return status;
}

static int create_unnamed(void)
{
    return create_with(OPTS());
}

static int create_named(void)
{
    return create_with(OPTS(.name = "new"));
}

static int create_or_open(void)
{
    return create_with(OPTS(.name = "old", .if_exists = RR_IF_EXISTS_OPEN));
}

static int replace(void)
{
    return create_with(OPTS(.name = "old", .if_exists = RR_IF_EXISTS_REPLACE));
}

static int use_episodes(void)
{
    const rr_field fields[] = {{"obs", RR_UINT8, .ndim = 1, .shape = {4}, .stacked = 4},
                               step_fields[2]};
    rr_table *made = NULL;
    rr_writer *writer = NULL;
    rr_sampler *sampler = NULL;
    int status = rr_create(fields, 2, 64, CREATE(.episodes = true, .name = "new"), &made);
    if (status == RR_OK)
        status = rr_writer_open(made, NULL, &writer);
    if (status == RR_OK)
        status = rr_sampler_open(made, SAMPLER(.n_step = 2, .gamma = 1), &sampler);
    if (status == RR_OK)
        status = rr_latest_outputs(made, &(const rr_field *){NULL}, &(size_t){0});
    int error = errno;
    if (status != RR_OK && made)
        OK(rr_remove("new"));
    rr_sampler_close(sampler);
    rr_writer_close(writer);
    rr_close(made);
    errno = error;
    return status;
}

static int look_at(rr_table *episodes)
{
    rr_writer *writer = NULL;
    int64_t id;
    int status = rr_writer_open(episodes, NULL, &writer);
    if (status == RR_OK)
        status =
            rr_add_episode(writer, BUFS(BUF((float[2]){0}), BUF((int32_t){0}), BUF((float){0})),
                           STEP_FIELDS, 1, true, WRITE(.ids = &id));
    int64_t *ids = NULL;
    rr_episode_summary *summaries = NULL;
    double *rewards = NULL;
    if (status == RR_OK)
        status = rr_episode(episodes, id, &ids, &(size_t){0});
    if (status == RR_OK)
        status = rr_list_episodes(episodes, &summaries, &rewards, &(size_t){0});
    int error = errno;
    rr_free(ids);
    rr_free(summaries);
    rr_free(rewards);
    rr_writer_close(writer);
    errno = error;
    return status;
}

static int look_at_episodes(void)
{
    rr_table *made = NULL;
    int status = rr_create(step_fields, STEP_FIELDS, 8, CREATE(.episodes = true), &made);
    if (status == RR_OK)
        status = look_at(made);
    int error = errno;
    rr_close(made);
    errno = error;
    return status;
}

static int use_offsets(void)
{
    const rr_offsets offsets = {"echo", (int32_t[]){-1, 1}, .count = 2};
    rr_sampler *sampler = NULL;
    int64_t *ids = NULL;
    int status = rr_sampler_open(table, SAMPLER(.offsets = &offsets, .offset_count = 1), &sampler);
    if (status == RR_OK)
        status = rr_sampler_ids(sampler, &ids, &(size_t){0});
    int error = errno;
    rr_free(ids);
    rr_sampler_close(sampler);
    errno = error;
    return status;
}

static int open_unrolls_on_a_monitor(void)
{
    rr_table *monitor = NULL;
    rr_follower *unrolls = NULL;
    int status = rr_open("old", OPEN(.monitor = true), &monitor);
    if (status == RR_OK)
        status = rr_follower_open(monitor, FOLLOWER(.length = 2), &unrolls);
    int error = errno;
    rr_follower_close(unrolls);
    rr_close(monitor);
    errno = error;
    return status;
}

static int plan(void)
{
    return rr_plan(row_fields, ROW_FIELDS, 16, OPTS(), OPTIONS(rr_plan_result, .fits = false));
}

static int open_with(const rr_open_opts *opts)
{
    rr_table *opened = NULL;
    int status = rr_open("old", opts, &opened);
    rr_close(opened);
    return status;
}

static int open_plainly(void)
{
    return open_with(NULL);
}

static int open_monitor(void)
{
    return open_with(OPEN(.monitor = true));
}

static int remove_name(void)
{
    return rr_remove("old");
}

static int collect(void)
{
    return rr_gc(NULL);
}

static int list(void)
{
    char **names = NULL;
    int status = rr_list(&names);
    CHECK(status != RR_OK || (names[0] && strcmp(names[0], "old") == 0));
    rr_free(names);
    return status;
}

static int list_ids(void)
{
    int64_t *ids = NULL;
    size_t count = 0;
    int status = rr_ids(table, &ids, &count);
    CHECK(status != RR_OK || count == 3);
    rr_free(ids);
    return status;
}

static int describe(void)
{
    char *json = NULL;
    int status = rr_stats(table, &json);
    CHECK(status != RR_OK || (strstr(json, "\"leases\"") && strrchr(json, '}')));
    rr_free(json);
    return status;
}

static int take_seat(void)
{
    rr_writer *writer = NULL;
    int status = rr_writer_open(table, NULL, &writer);
    rr_writer_close(writer);
    return status;
}

static int open_sampler(void)
{
    rr_sampler *sampler = NULL;
    int status =
        rr_sampler_open(table,
                        SAMPLER(.alpha = 1, .length = 2, .fields = NAMES("echo"), .field_count = 1,
                                .writers = &(uint32_t){0}, .writer_count = 1),
                        &sampler);
    rr_sampler_close(sampler);
    return status;
}

static int open_consumer(void)
{
    rr_follower *consumer = NULL;
    int status = rr_follower_open(table, FOLLOWER(.consumer = "c"), &consumer);
    rr_follower_close(consumer);
    return status;
}

static int drop_consumer(void)
{
    return rr_drop_consumer(table, "d");
}

static int take_lease(void)
{
    rr_lease *lease = NULL;
    int status = rr_lease_rows(follower, 2, 0, &lease);
    CHECK(status != RR_OK || check_leased(lease) == 0);
    rr_lease_release(lease);
    return status;
}

static int update(void)
{
    return rr_update_priorities(table, row->ids, &(double){2}, 1, NULL);
}

static int take_latest(void)
{
    return try_latest(table, row, NULL);
}

static int carry_between(rr_table *from, rr_table *to)
{
    rr_packer *packer = NULL;
    rr_unpacker *unpacker = NULL;
    rr_buf parcel = {0}, receipt = {0};
    int status = rr_packer_open(from, PACKER(.consumer = "c"), &packer);
    /* A pack that fails may have got part of the way, and must leave nothing of that behind. */
    while (status == RR_OK && rr_packer_unacknowledged(packer)) {
        status = rr_pack(packer, 0, &parcel);
        if (status == RR_OK && !unpacker)
            status = rr_unpacker_open(to, parcel, NULL, &unpacker);
        if (status == RR_OK)
            status = rr_unpack(unpacker, parcel, 0, &receipt);
        if (status == RR_OK)
            status = rr_acknowledge(packer, receipt);
    }
    CHECK(status != RR_OK || rr_size(to) == rr_size(from));
    int error = errno;
    rr_unpacker_close(unpacker);
    rr_packer_close(packer);
    errno = error;
    return status == RR_OK ? rr_drop_source(to, 0) : status;
}

static int carry_parcels(void)
{
    const rr_create_opts *opts =
        CREATE(.streams = 2, .memory = 1 << 16, .block_bytes = 1024, .remote = true,
               .consumers = NAMES("c"), .consumer_count = 1);
    rr_table *from = NULL, *to = NULL;
    rr_writer *writer = NULL;
    int status = rr_create(varying_fields, VARYING_FIELDS, 64, opts, &from);
    if (status == RR_OK)
        status = rr_create(varying_fields, VARYING_FIELDS, 64, opts, &to);
    if (status == RR_OK)
        status = rr_writer_open(from, NULL, &writer);
    for (uint32_t serial = 0; status == RR_OK && serial < 60; serial++)
        status = try_add_varying(writer, serial, WRITE(.stream = serial % 2));
    if (status == RR_OK)
        status = carry_between(from, to);
    int error = errno;
    rr_writer_close(writer);
    rr_close(from);
    rr_close(to);
    errno = error;
    return status;
}

static int change_a_reward(rr_table *episodes)
{
    rr_updater *updater = NULL;
    char *json = NULL;
    int status = look_at(episodes);
    if (status == RR_OK)
        status = rr_updater_open(episodes, NULL, &updater);
    if (status == RR_OK)
        status = rr_update(updater, &(int64_t){1}, 1, BUFS({0}, {0}, BUF((float){7})), STEP_FIELDS,
                           NULL);
    if (status == RR_OK)
        status = rr_check(episodes, NULL, NULL);
    if (status == RR_OK)
        status = rr_stats(episodes, &json);
    CHECK(status != RR_OK || strstr(json, "\"mean_return\":7"));
    int error = errno;
    rr_free(json);
    rr_updater_close(updater);
    errno = error;
    return status;
}

static int use_an_updater(void)
{
    rr_field fields[] = {step_fields[0], step_fields[1], step_fields[2]};
    fields[2].is_mutable = true;
    rr_table *made = NULL;
    int status = rr_create(fields, STEP_FIELDS, 8, CREATE(.episodes = true), &made);
    if (status == RR_OK)
        status = change_a_reward(made);
    int error = errno;
    rr_close(made);
    errno = error;
    return status;
}

/* A sync that fails as a writer closes must show when the table is next opened. */
static int write_and_reopen(rr_table *made, const char *file)
{
    rr_writer *writer = NULL;
    int status = rr_writer_open(made, NULL, &writer);
    for (uint64_t serial = 0; status == RR_OK && serial < 100; serial++)
        status = try_add(writer, serial, NULL);
    int error = errno;
    rr_writer_close(writer);
    errno = error;
    rr_table *again = NULL;
    if (status == RR_OK)
        status = rr_open(NULL, OPEN(.file = file), &again);
    if (status == RR_CORRUPT) {
        CHECK(strstr(rr_last_error(), "met an error of its disk"));
        failed_syncs++;
        status = rr_open(NULL, OPEN(.file = file, .recover = true), &again);
    }
    CHECK(status != RR_OK || rr_size(again) == 64);
    error = errno;
    rr_close(again);
    errno = error;
    return status;
}

static int use_a_file(void)
{
    char file[300];
    snprintf(file, sizeof file, "%s/replayring.new", scratch_dir());
    rr_table *made = NULL;
    int status =
        rr_create(row_fields, ROW_FIELDS, 64, CREATE(.file = file, .chunk_rows = 64), &made);
    bool exists = made || strstr(rr_last_error(), "was created");
    if (status == RR_OK)
        status = write_and_reopen(made, file);
    int error = errno;
    if (status != RR_OK && exists)
        OK(rr_remove_file(file));
    rr_close(made);
    errno = error;
    return status;
}

#define ATTEMPT(function)                                                                          \
    {                                                                                              \
        .name = #function, .run = (function)                                                       \
    }

/* Each closes what it opens. */
static const struct attempt {
    const char *name;
    int (*run)(void);
} attempts[] = {
    ATTEMPT(create_unnamed), ATTEMPT(create_named),  ATTEMPT(create_or_open),
    ATTEMPT(replace),        ATTEMPT(use_episodes),  ATTEMPT(plan),
    ATTEMPT(open_plainly),   ATTEMPT(open_monitor),  ATTEMPT(remove_name),
    ATTEMPT(collect),        ATTEMPT(list),          ATTEMPT(list_ids),
    ATTEMPT(describe),       ATTEMPT(take_seat),     ATTEMPT(open_sampler),
    ATTEMPT(open_consumer),  ATTEMPT(drop_consumer), ATTEMPT(take_lease),
    ATTEMPT(update),         ATTEMPT(take_latest),   ATTEMPT(look_at_episodes),
    ATTEMPT(use_offsets),    ATTEMPT(carry_parcels), ATTEMPT(open_unrolls_on_a_monitor),
    ATTEMPT(use_an_updater), ATTEMPT(use_a_file),
};

struct trial {
    const struct attempt *attempt;
    struct watch watch;
    int status;
};

static void run_attempt(void *argument)
{
    struct trial *trial = argument;
    trial->status = trial->attempt->run();
    int error = errno;
    trial->watch.armed = false;
    if (trial->status == RR_OK)
        return;
    CHECKF(trial->watch.fail_at && trial->watch.fallible >= trial->watch.fail_at,
           "failed by itself: %s", rr_last_error());
    FAILS(trial->status, trial->status == RR_SYSTEM ? RR_SYSTEM : RR_NO_SPACE, NULL);
    if (trial->status == RR_SYSTEM)
        CHECKF(error == trial->watch.error || error == ENOMEM, "errno is %d", error);
}

static void set_up(void)
{
    table = row_table(16, OPTS(.name = "old"));
    rr_writer *writer = new_writer(table, NULL);
    int64_t id = add_rows(writer, 0, 3);
    release(writer);
    follower = new_follower(table, NULL);
    row = follower_batch(follower, 1);
    row->ids[0] = id;
}

/* Returns how many fallible calls the attempt made. */
static uint64_t run_trial(const struct attempt *attempt, uint64_t fail_at, int error)
{
    uint64_t mark = keep_mark();
    set_up();
    struct trial trial = {attempt, {.fail_at = fail_at, .error = error}, RR_OK};
    watch_run(&trial.watch, run_attempt, &trial);
    EQ(trial.watch.mapped_bytes, 0);
    if (trial.status != RR_OK) {
        EQ(count_entries(scratch_dir()), 1);
        EQ(rr_table_id(open_table("old", NULL)), rr_table_id(table));
        OK(attempt->run());
    }
    check_table_holds(table, 0, 3);
    release_since(mark);
    (void)rr_remove("old");
    (void)rr_remove("new");
    /* A close that could not unlink leaves an orphan, as a kill does. */
    OK(rr_gc(NULL));
    EQ(count_entries(scratch_dir()), 0);
    return trial.watch.fallible;
}

static void fail_each_in_turn(int error)
{
    static struct watch unarmed;
    allocator_watch(&unarmed);
    uint64_t faults = 0;
    for (size_t i = 0; i < COUNT(attempts); i++) {
        check_context("%s, with no fault", attempts[i].name);
        uint64_t calls = run_trial(&attempts[i], 0, 0);
        int64_t blocks = allocator_balance();
        size_t descriptors = count_entries("/proc/self/fd");
        for (uint64_t call = 1; call <= calls; call++, faults++) {
            check_context("%s, when call %d fails", attempts[i].name, (int)call);
            run_trial(&attempts[i], call, error);
            EQ(allocator_balance(), blocks);
            EQ(count_entries("/proc/self/fd"), descriptors);
        }
    }
    allocator_watch(NULL);
    CHECK(faults > 100);
    EQ(failed_syncs, error == EINTR ? 0 : 2);
}

TEST(faults, an_error_in_any_call_leaves_nothing_behind)
{
    fail_each_in_turn(EIO);
}

TEST(faults, a_signal_in_any_call_leaves_nothing_behind)
{
    fail_each_in_turn(EINTR);
}
