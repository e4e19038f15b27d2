/* Adds rows to a table, which it creates unless another producer already has.
 *
 *     producer NAME ROWS
 *
 * The table and its rows outlast this process: see consumer.c, and `replayring rm NAME`. */
#include <replayring.h>

#include <stdio.h>
#include <stdlib.h>

static const rr_field fields[] = {
    {.name = "obs", .dtype = RR_FLOAT32, .ndim = 1, .shape = {4}},
    {.name = "reward", .dtype = RR_FLOAT32},
};

static int produce(rr_table *table, long rows)
{
    rr_writer *writer = NULL;
    int status = rr_writer_open(table, NULL, &writer);
    for (long row = 0; row < rows && status == RR_OK; row++) {
        float x = (float)(row % 1000);
        float obs[4] = {x, x + 1, x + 2, x + 3};
        float reward = obs[0] + obs[1] + obs[2] + obs[3];
        status = rr_add(writer, (rr_buf[]){{obs, sizeof obs}, {&reward, sizeof reward}}, 2, NULL);
    }
    rr_writer_close(writer);
    return status;
}

int main(int argc, char **argv)
{
    long rows = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (rows <= 0) {
        fputs("usage: producer NAME ROWS\n", stderr);
        return 2;
    }

    rr_create_opts opts = RR_CREATE_OPTS_INIT;
    opts.name = argv[1];
    opts.if_exists = RR_IF_EXISTS_OPEN;
    opts.writers = 4;
    rr_table *table = NULL;
    bool done =
        rr_create(fields, 2, 100000, &opts, &table) == RR_OK && produce(table, rows) == RR_OK;
    if (done)
        printf("added %ld rows\n", rows);
    else
        fprintf(stderr, "producer: %s\n", rr_last_error());
    rr_close(table);
    return !done;
}
