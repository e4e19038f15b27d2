/* A program that is both C and C++. It succeeds if a row comes back as it went in. */
#include <replayring.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    rr_field field;
    memset(&field, 0, sizeof field);
    field.name = "reward";
    field.dtype = RR_INT32;
    rr_create_opts opts = RR_CREATE_OPTS_INIT;

    int32_t written = 42, drawn = 0;
    rr_buf in = {&written, sizeof written}, out = {&drawn, sizeof drawn};
    rr_table *table = NULL;
    rr_writer *writer = NULL;
    rr_sampler *sampler = NULL;
    if (rr_create(&field, 1, 8, &opts, &table) < 0 || rr_writer_open(table, NULL, &writer) < 0 ||
        rr_add(writer, &in, 1, NULL) < 0 || rr_sampler_open(table, NULL, &sampler) < 0 ||
        rr_sample(sampler, 1, &out, 1, NULL) < 0)
        fprintf(stderr, "%s\n", rr_last_error());
    rr_sampler_close(sampler);
    rr_writer_close(writer);
    rr_close(table);
    return drawn == written ? 0 : 1;
}
