/* Samples what producer.c adds, and checks that each reward is the sum of its observation.
 *
 *     consumer [NAME [BATCHES]]
 *
 * It may start first: it waits for the table, and then for rows. */
#include <replayring.h>

#include <stdio.h>
#include <stdlib.h>

#define BATCH 256
#define PATIENCE (60 * RR_SECOND)

static int consume(rr_table *table, long batches, long *wrong)
{
    float obs[BATCH][4];
    float rewards[BATCH];
    const rr_buf out[] = {{obs, sizeof obs}, {rewards, sizeof rewards}};
    rr_sample_opts opts = RR_SAMPLE_OPTS_INIT;
    opts.timeout_ns = PATIENCE;

    rr_sampler *sampler = NULL;
    int status = rr_sampler_open(table, NULL, &sampler);
    for (long batch = 0; batch < batches && status == RR_OK; batch++) {
        status = rr_sample(sampler, BATCH, out, 2, &opts);
        for (int i = 0; i < BATCH && status == RR_OK; i++)
            *wrong += rewards[i] != obs[i][0] + obs[i][1] + obs[i][2] + obs[i][3];
    }
    rr_sampler_close(sampler);
    return status;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "example";
    long batches = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
    rr_open_opts opts = RR_OPEN_OPTS_INIT;
    opts.timeout_ns = PATIENCE;
    rr_table *table = NULL;
    long wrong = 0;
    int status = rr_open(name, &opts, &table);
    if (status == RR_OK)
        status = consume(table, batches, &wrong);
    if (status == RR_OK)
        printf("sampled %ld rows, %ld wrong\n", batches * BATCH, wrong);
    else
        fprintf(stderr, "consumer: %s\n", rr_last_error());
    rr_close(table);
    return status != RR_OK || wrong > 0;
}
