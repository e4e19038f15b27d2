/* Fields of text. */
#include "support/harness.h"
#include "support/saved.h"
#include "support/varying.h"

static const rr_field mission = {"mission", RR_UINT8, .ndim = 1, .shape = {RR_VARIABLE},
                                 .text = true};

static int add_text(rr_writer *writer, const char *bytes, size_t size)
{
    /* With no byte after it, so that a look beyond its end shows under AddressSanitizer. */
    rr_buf value = {memcpy(new_zeroed(size + !size, 1), bytes, size), size};
    return rr_add(writer, BUFS(BUF(value)), 1, NULL);
}

#define ADD_TEXT(writer, literal) add_text(writer, literal, sizeof(literal) - 1)

TEST(text, only_utf8_is_stored)
{
    rr_table *table = new_table(&mission, 1, 8, CREATE(.memory = 1 << 16));
    rr_writer *writer = new_writer(table, NULL);
    OK(ADD_TEXT(writer, ""));
    OK(ADD_TEXT(writer, "a\0b"));
    OK(ADD_TEXT(writer, "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"));
    FAILS(ADD_TEXT(writer, "caf\xe9"), RR_INVALID, "mission", "byte 3");
    FAILS(ADD_TEXT(writer, "ok \xf0\x9f\x98"), RR_INVALID, "byte 3");
    FAILS(ADD_TEXT(writer, "\xed\xa0\x80 surrogate"), RR_INVALID, "byte 0");
    EQ(rr_size(table), 3);
}

TEST(text, it_must_be_variable_length_bytes)
{
    rr_field field = mission;
    field.dtype = RR_INT8;
    rr_table *table;
    FAILS(rr_create(&field, 1, 8, CREATE(.memory = 1 << 16), &table), RR_INVALID, "text", "uint8");
}

TEST(text, it_takes_version_2_of_both_formats_and_comes_back_as_text)
{
    rr_table *table = new_table(&mission, 1, 8, CREATE(.name = "t", .memory = 1 << 16));
    OK(ADD_TEXT(new_writer(table, NULL), "go left"));
    const char *path = checkpoint_path("text");
    EQ(save(table, path).format, 2);
    rr_table *others[] = {open_table("t", NULL), load(path, NULL)};
    for (size_t i = 0; i < COUNT(others); i++) {
        EQ(stat_number(others[i], "layout"), 2);
        rr_sampler *sampler = new_sampler(others[i], NULL);
        batch *rows = with_room(sampler_batch(sampler, 1), 128);
        OK(try_sample(sampler, rows, 0));
        const rr_buf *value = column(rows, "mission");
        CHECK(rows->outputs->text && value->size == 7 && memcmp(value->data, "go left", 7) == 0);
    }
    EQ(stat_number(row_table(8, NULL), "layout"), 1);
}
