/* Under real cgroups, of both versions, what is accepted is not killed for memory later. And two
 * real users share a table. */
#include "init.h"
#include "support/child.h"
#include "support/rows.h"
#include "support/saved.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define LIMIT (64 * MIB)
#define ROWS_PER_MIB (MIB / 136)
#define SAVED GUEST_DISK "/checkpoint"
#define RIVALS 4

static const rr_field byte_field = {.name = "x", .dtype = RR_UINT8};

static void enter_limit(void)
{
    guest_enter_cgroup(guest_make_cgroup("job", LIMIT));
}

static rr_plan_result plan_rows(void)
{
    rr_plan_result plan = {.size = sizeof plan};
    OK(rr_plan(row_fields, ROW_FIELDS, 1, NULL, &plan));
    return plan;
}

static void check_room_is_the_limit(void)
{
    rr_plan_result plan = plan_rows();
    SAME_TEXT(plan.limit, "cgroup");
    CHECKF(plan.available > LIMIT * 3 / 4 && plan.available < LIMIT, "room for %lu",
           plan.available);
    FAILS(rr_create(row_fields, ROW_FIELDS, 64 * ROWS_PER_MIB, NULL, &(rr_table *){NULL}),
          RR_NO_SPACE, "cgroup", "would fit");
}

static rr_table *full_table(uint64_t rows)
{
    rr_table *table = row_table(rows, NULL);
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, rows);
    release(writer);
    return table;
}

static void take_memory(uint64_t bytes)
{
    CHECK(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
               0) != MAP_FAILED);
}

static void exceed(void *unused)
{
    (void)unused;
    enter_limit();
    guest_set("/proc/sys/kernel", "printk", "1");
    take_memory(2 * LIMIT);
}

static void limit_really_kills(void)
{
    int ending = child_wait(child_start(exceed, NULL));
    CHECK(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGKILL);
}

static void no_limit_is_reported_as_none(void)
{
    guest_enter_cgroup(guest_make_cgroup("job", 0));
    rr_host_info host = {.size = sizeof host};
    OK(rr_host(&host));
    EQ(host.cgroup_room, UINT64_MAX);
}

static void largest_table_is_saved_and_loaded(void)
{
    enter_limit();
    /* The plan itself takes a few pages. */
    uint64_t rows = plan_rows().max_capacity - ROWS_PER_MIB;
    for (int direct = 0; direct < 2; direct++) {
        const rr_checkpoint_opts *opts = CHECKPOINT(.direct = direct, .full = true);
        rr_table *table = full_table(rows);
        OK(rr_save(table, SAVED, opts));
        release(table);
        OK(rr_load(SAVED, NULL, opts, &table));
        EQ(rr_size(table), rows);
        rr_close(table);
    }
}

static void save_without_room_for_its_buffers_is_refused(void)
{
    enter_limit();
    rr_table *table = full_table(16 * ROWS_PER_MIB);
    take_memory(plan_rows().available + 5 * MIB);
    FAILS(rr_save(table, SAVED, NULL), RR_NO_SPACE, "I/O", "cgroup");
}

static void save_to_a_tmpfs_is_refused_and_keeps_the_old_checkpoint(void)
{
    enter_limit();
    const char *path = checkpoint_path("c");
    rr_table *table = row_table(36 * ROWS_PER_MIB, NULL);
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, 100);
    save(table, path);
    add_rows(writer, 100, 35 * ROWS_PER_MIB);
    FAILS(rr_save(table, path, NULL), RR_NO_SPACE, "tmpfs", "cgroup");
    release(writer);
    release(table);
    check_checkpoint_holds(path, 0, 100);
}

static void samplers_are_refused_once_their_trees_do_not_fit(void)
{
    enter_limit();
    uint64_t rows = 1500000;
    rr_table *table = new_table(&byte_field, 1, rows, CREATE(.prioritized = true));
    rr_buf bytes = {new_zeroed(rows, 1), rows};
    OK(rr_extend(new_writer(table, NULL), &bytes, 1, rows, NULL));
    rr_sampler *samplers[8];
    size_t count = 0;
    while (rr_sampler_open(table, SAMPLER(.alpha = 1), &samplers[count]) == RR_OK)
        CHECK(++count < COUNT(samplers));
    FAILS(rr_sampler_open(table, SAMPLER(.alpha = 1), &samplers[count]), RR_NO_SPACE, "sum tree",
          "cgroup");
    CHECK(count >= 2);
    for (size_t i = 0; i < count; i++)
        sample(samplers[i], 8);
}

static void tree_that_is_needed_late_is_refused_too(void)
{
    enter_limit();
    uint64_t rows = 8000000;
    rr_table *table = new_table(&byte_field, 1, rows, NULL);
    rr_buf bytes = {new_zeroed(rows, 1), rows};
    OK(rr_extend(new_writer(table, NULL), &bytes, 1, rows, NULL));
    rr_sampler *sampler = new_sampler(table, SAMPLER(.length = 2));
    sample(sampler, 8);
    FAILS(rr_available(sampler, &(uint64_t){0}), RR_NO_SPACE, "sum tree");
    sample(sampler, 8);
}

static struct race {
    const char *cgroup;
    bool same_name;
    atomic_int started, succeeded;
} * race;

static void create_together(void *unused)
{
    (void)unused;
    guest_enter_cgroup(race->cgroup);
    int turn = ++race->started;
    while (race->started < RIVALS)
        sched_yield();
    const char *name = text("t%d", race->same_name ? 0 : turn);
    int status = rr_create(row_fields, ROW_FIELDS, 40 * ROWS_PER_MIB,
                           CREATE(.name = name, .if_exists = RR_IF_EXISTS_OPEN), &(rr_table *){0});
    CHECK(status == RR_OK || status == RR_NO_SPACE);
    race->succeeded += status == RR_OK;
}

static int winners_of_race(bool same_name)
{
    race = shared_memory(sizeof *race);
    race->cgroup = guest_make_cgroup("job", LIMIT);
    race->same_name = same_name;
    pid_t rivals[RIVALS];
    for (size_t i = 0; i < RIVALS; i++)
        rivals[i] = child_start(create_together, NULL);
    for (size_t i = 0; i < RIVALS; i++)
        child_join(rivals[i]);
    EQ(count_entries(scratch_dir()), 1);
    return race->succeeded;
}

static void creators_of_one_table_all_get_it(void)
{
    EQ(winners_of_race(true), RIVALS);
}

static void creators_of_several_tables_are_refused_but_for_one(void)
{
    EQ(winners_of_race(false), 1);
}

static void copy_with_holes_is_refused(void)
{
    release(row_table(80 * ROWS_PER_MIB, CREATE(.name = "t")));
    int fd = open(scratch_only_file(), O_RDWR | O_CLOEXEC);
    EQ(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 4 * MIB, 70 * MIB), 0);
    enter_limit();
    FAILS(rr_open("t", NULL, &(rr_table *){NULL}), RR_NO_SPACE, "holes", "cgroup");
}

static const char *enter_below_a_limit(void)
{
    guest_make_cgroup("job", LIMIT);
    const char *own = guest_make_cgroup("job/task", 0);
    guest_enter_cgroup(own);
    return own;
}

static void limit_of_a_parent_binds(void)
{
    enter_below_a_limit();
    check_room_is_the_limit();
}

static void limit_of_a_hidden_parent_binds(void)
{
    const char *own = enter_below_a_limit();
    EQ(unshare(CLONE_NEWNS), 0);
    EQ(mount(own, "/sys/fs/cgroup/memory", NULL, MS_BIND, NULL), 0);
    check_room_is_the_limit();
}

static void memory_high_binds(void)
{
    const char *directory = guest_make_cgroup("job", 0);
    guest_set(directory, "memory.high", "64M");
    guest_enter_cgroup(directory);
    check_room_is_the_limit();
}

static void cached_files_count_as_free(void)
{
    enter_limit();
    void *zeros = new_zeroed(MIB, 1);
    for (int i = 0; i < 48; i++)
        write_file(text(GUEST_DISK "/%d", i), zeros, MIB);
    check_room_is_the_limit();
    full_table(plan_rows().max_capacity - ROWS_PER_MIB);
}

/* The kernel remembers each name that it did not find. */
static void reclaimable_slab_counts_as_free(void)
{
    enter_limit();
    char name[256] = GUEST_DISK "/";
    memset(name + strlen(name), 'x', 200);
    for (int i = 0; i < 60000; i++) {
        memcpy(name + 10, text("%06d", i), 6);
        release_since(0);
        CHECK(access(name, F_OK) < 0);
    }
    check_room_is_the_limit();
    full_table(plan_rows().max_capacity - ROWS_PER_MIB);
}

enum {
    LAB = 500,
    OWNER = 1001,
    MEMBER,
    STRANGER
};

static void become(uid_t user)
{
    EQ(setgroups(user != STRANGER, (gid_t[]){LAB}), 0);
    EQ(setgid(user), 0);
    EQ(setuid(user), 0);
}

static void as_owner(void *unused)
{
    (void)unused;
    become(OWNER);
    FAILS(rr_create(row_fields, ROW_FIELDS, 8, CREATE(.mode = 0660, .group = LAB + 1),
                    &(rr_table *){NULL}),
          RR_SYSTEM, "group 501", "member");
    add_rows(new_writer(row_table(8, CREATE(.name = "t", .mode = 0660, .group = LAB)), NULL), 0, 2);
}

static void as_member(void *unused)
{
    (void)unused;
    become(MEMBER);
    rr_table *table = open_table("t", NULL);
    add_rows(new_writer(table, NULL), 2, 2);
    check_table_holds(table, 0, 4);
    FAILS(rr_remove("t"), RR_SYSTEM, "only its owner");
}

static void as_stranger(void *unused)
{
    (void)unused;
    become(STRANGER);
    FAILS(rr_open("t", NULL, &(rr_table *){NULL}), RR_SYSTEM, "user 1001", "group 500", "660");
}

static void members_of_a_group_share_a_table(void)
{
    EQ(chmod(scratch_dir(), 01777), 0);
    child_join(child_start(as_owner, NULL));
    child_join(child_start(as_member, NULL));
    child_join(child_start(as_stranger, NULL));
}

static const struct guest_test tests[] = {
    CASE(NULL, limit_really_kills),
    CASE(NULL, no_limit_is_reported_as_none),
    CASE(NULL, largest_table_is_saved_and_loaded),
    CASE(NULL, save_without_room_for_its_buffers_is_refused),
    CASE(NULL, save_to_a_tmpfs_is_refused_and_keeps_the_old_checkpoint),
    CASE(NULL, samplers_are_refused_once_their_trees_do_not_fit),
    CASE(NULL, tree_that_is_needed_late_is_refused_too),
    CASE(NULL, creators_of_one_table_all_get_it),
    CASE(NULL, creators_of_several_tables_are_refused_but_for_one),
    CASE(NULL, copy_with_holes_is_refused),
    CASE(NULL, limit_of_a_parent_binds),
    CASE("cgroups1", limit_of_a_hidden_parent_binds),
    CASE("cgroups2", memory_high_binds),
    CASE(NULL, cached_files_count_as_free),
    CASE("cgroups2", reclaimable_slab_counts_as_free),
    CASE("cgroups2", members_of_a_group_share_a_table),
};

int main(void)
{
    return guest_main(tests, COUNT(tests));
}
