/* Checkpoints on a real ext4, across reboots and power cuts. */
#include "init.h"
#include "support/rows.h"
#include "support/saved.h"
#include "support/scratch.h"

#include <sys/stat.h>

#define SAVED GUEST_DISK "/runs/checkpoint"
#define UNSYNCED GUEST_DISK "/unsynced"

static bool has_unsynced_file(void)
{
    struct stat file;
    return stat(UNSYNCED, &file) == 0 && file.st_size > 0;
}

static void save_that_returned_outlives_a_power_cut(void)
{
    if (guest_restarts() == 0) {
        rr_table *table = row_table(50000, NULL);
        add_rows(new_writer(table, NULL), 0, 30000);
        uint64_t rows = save(table, SAVED).rows;
        write_file(UNSYNCED, "x", 1);
        guest_cut_power(rows);
    }
    EQ(guest_memo(), 30000);
    check_checkpoint_holds(SAVED, 0, 30000);
    CHECKF(!has_unsynced_file(), "the cut lost nothing, so it proves nothing");
}

static void reboot_keeps_the_disk_and_loses_the_tables(void)
{
    if (guest_restarts() == 0) {
        row_table(8, CREATE(.name = "t"));
        write_file(UNSYNCED, "x", 1);
        guest_reboot(0);
    }
    CHECK(has_unsynced_file());
    FAILS(rr_open("t", NULL, &(rr_table *){NULL}), RR_NOT_FOUND, "no table");
}

static const struct guest_test tests[] = {
    CASE(NULL, save_that_returned_outlives_a_power_cut),
    CASE(NULL, reboot_keeps_the_disk_and_loses_the_tables),
};

int main(void)
{
    return guest_main(tests, COUNT(tests));
}
