#include "varying.h"

#include "chance.h"

#include <string.h>

const rr_field varying_fields[VARYING_FIELDS] = {
    {.name = "serial", .dtype = RR_UINT64},
    {.name = "picture", .dtype = RR_UINT8, .ndim = 1, .shape = {PICTURE_BYTES}, .compress = true},
    {.name = "tokens", .dtype = RR_UINT16, .ndim = 1, .shape = {RR_VARIABLE}},
};

void paint(uint8_t *picture, uint64_t serial)
{
    uint64_t scene = serial % 53 == 7 ? ~serial : serial / 200;
    for (size_t i = 0; i < PICTURE_BYTES; i++)
        picture[i] = serial % 64 == 0 ? 0 : (uint8_t)scramble(scene * PICTURE_BYTES + i);
    memcpy(picture + serial * 5 % (PICTURE_BYTES - 7), &serial, sizeof serial);
}

size_t make_tokens(uint16_t *tokens, uint64_t serial)
{
    size_t count = serial % 9 == 0 ? 0 : scramble(serial) % (MOST_TOKENS + 1);
    for (size_t i = 0; i < count; i++)
        tokens[i] = (uint16_t)(serial * 3 + i);
    return count;
}

int try_add_varying(rr_writer *writer, uint64_t serial, const rr_write_opts *opts)
{
    uint8_t picture[PICTURE_BYTES];
    uint16_t tokens[MOST_TOKENS];
    paint(picture, serial);
    rr_buf value = {tokens, make_tokens(tokens, serial) * sizeof *tokens};
    return rr_add(writer, BUFS(BUF(serial), BUF(picture), BUF(value)), VARYING_FIELDS, opts);
}

batch *with_room(batch *into, size_t bytes)
{
    for (size_t i = 0; i < into->output_count; i++) {
        const rr_field *output = &into->outputs[i];
        if (output->ndim == 0 || output->shape[output->ndim - 1] != RR_VARIABLE)
            continue;
        size_t size = into->room * rr_field_bytes(output) + bytes;
        into->out[i] = (rr_buf){new_zeroed(size, 1), size};
    }
    return into;
}

void check_picture(const uint8_t *got, uint64_t serial)
{
    uint8_t picture[PICTURE_BYTES];
    paint(picture, serial);
    CHECKF(memcmp(got, picture, sizeof picture) == 0, "picture %zu is wrong", (size_t)serial);
}

void check_tokens(rr_buf got, uint64_t serial)
{
    uint16_t tokens[MOST_TOKENS];
    EQ(got.size, make_tokens(tokens, serial) * sizeof *tokens);
    CHECKF(got.size == 0 ||
               ((uintptr_t)got.data % 64 == 0 && memcmp(got.data, tokens, got.size) == 0),
           "tokens %zu are wrong", (size_t)serial);
}

void check_varying(const batch *rows)
{
    const uint64_t *serials = column(rows, "serial");
    size_t cells = rows->count * rr_field_bytes(&rows->outputs[0]) / sizeof *serials;
    for (size_t i = 0; i < cells; i++) {
        check_picture((const uint8_t *)column(rows, "picture") + i * PICTURE_BYTES, serials[i]);
        check_tokens(((const rr_buf *)column(rows, "tokens"))[i], serials[i]);
    }
}
