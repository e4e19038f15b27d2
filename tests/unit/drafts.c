/* Tables that get their name only once they are filled. */
#include "support/harness.h"
#include "support/saved.h"

static rr_table *filled_draft(const rr_create_opts *opts)
{
    rr_table *table;
    rr_writer *writer;
    OK(rr_create_draft(row_fields, ROW_FIELDS, 100, opts, &table));
    OK(rr_writer_open(table, NULL, &writer));
    add_rows(writer, 0, 30);
    rr_writer_close(writer);
    return table;
}

TEST(drafts, one_is_seen_only_once_it_is_published)
{
    rr_table *draft = filled_draft(CREATE(.name = "t"));
    rr_table *other;
    FAILS(rr_open("t", NULL, &other), RR_NOT_FOUND, "no table");
    EQ(count_entries(scratch_dir()), 0);
    CHECK(!rr_removed(draft));
    check_table_holds(draft, 0, 30);
    OK(rr_check(draft, NULL, NULL));
    EQ(stat_number(draft, "size"), 30);
    OK(rr_save(draft, checkpoint_path("c"), NULL));
    OK(rr_publish(draft));
    CHECK(!rr_removed(draft));
    FAILS(rr_publish(draft), RR_INVALID, "no draft");
    rr_close(draft);
    check_table_holds(open_table("t", NULL), 0, 30);
}

TEST(drafts, one_that_is_closed_leaves_the_old_table_and_nothing_else)
{
    rr_table *old = row_table(8, CREATE(.name = "t"));
    rr_close(filled_draft(CREATE(.name = "t", .if_exists = RR_IF_EXISTS_REPLACE)));
    CHECK(!rr_removed(old));
    EQ(count_entries(scratch_dir()), 1);
}

TEST(drafts, publishing_is_what_replaces)
{
    rr_table *old = row_table(8, CREATE(.name = "t"));
    rr_table *draft = filled_draft(CREATE(.name = "t", .if_exists = RR_IF_EXISTS_REPLACE));
    CHECK(!rr_removed(old));
    OK(rr_publish(draft));
    CHECK(rr_removed(old));
    EQ(count_entries(scratch_dir()), 1);
    check_table_holds(open_table("t", NULL), 0, 30);
    rr_close(draft);
}

TEST(drafts, a_name_that_is_taken_is_refused_early_or_late)
{
    rr_table *draft = filled_draft(CREATE(.name = "t"));
    rr_table *rival = row_table(8, CREATE(.name = "t"));
    rr_table *other;
    FAILS(rr_create_draft(row_fields, ROW_FIELDS, 8, CREATE(.name = "t"), &other), RR_EXISTS,
          "\"t\" exists");
    FAILS(rr_create_draft(row_fields, ROW_FIELDS, 8,
                          CREATE(.name = "t", .if_exists = RR_IF_EXISTS_OPEN), &other),
          RR_INVALID, "`if_exists`");
    FAILS(rr_publish(draft), RR_EXISTS, "\"t\" exists");
    CHECK(!rr_removed(rival));
    OK(rr_remove("t"));
    OK(rr_publish(draft));
    rr_close(draft);
    FAILS(rr_publish(NULL), RR_INVALID, "table");
}

TEST(drafts, an_unnamed_one_goes_with_its_last_user_all_the_same)
{
    rr_table *draft = filled_draft(NULL);
    OK(rr_publish(draft));
    EQ(count_entries(scratch_dir()), 1);
    rr_close(draft);
    EQ(count_entries(scratch_dir()), 0);
}

/* A copy is another file, so it is refused if a mark is left, as the file is after a reboot. */
TEST(drafts, one_on_a_disk_is_published_with_no_mark)
{
    const char *file = text("%s/rows", scratch_dir());
    const char *copy = text("%s/copy", scratch_dir());
    rr_table *draft = filled_draft(CREATE(.file = file));
    EQ(count_entries(scratch_dir()), 0);
    OK(rr_publish(draft));
    rr_close(draft);
    rr_buf bytes = read_file(file);
    write_file(copy, bytes.data, bytes.size);
    check_table_holds(open_table(NULL, OPEN(.file = copy)), 0, 30);
}
