/* Options as expressions: CREATE(.writers = 2) is the defaults with two writers.
 * The defaults are spelt out a second time here, and a test holds them equal to the library's. */
#ifndef TESTS_OPTIONS_H
#define TESTS_OPTIONS_H

#include <replayring.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Winitializer-overrides"
#else
#pragma GCC diagnostic ignored "-Woverride-init"
#endif

#define OPTIONS(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

#define CREATE(...)                                                                                \
    OPTIONS(rr_create_opts, .mode = 0600, .writers = 1, .streams = 1, .readers = 256,              \
            .min_size = 1, __VA_ARGS__)
#define OPEN(...) OPTIONS(rr_open_opts, __VA_ARGS__)
#define WRITER(...)                                                                                \
    OPTIONS(rr_writer_opts, .timeout_ns = 5 * RR_SECOND, .index = RR_ANY_SEAT, .paced = true,      \
            __VA_ARGS__)
#define WRITE(...) OPTIONS(rr_write_opts, .timeout_ns = RR_FOREVER, __VA_ARGS__)
#define SAMPLER(...)                                                                               \
    OPTIONS(rr_sampler_opts, .n_step = 1, .period = 1, .gamma = RR_UNSET, .alpha = RR_UNSET,       \
            .epsilon = 1e-6, .paced = true, __VA_ARGS__)
#define SAMPLE(...) OPTIONS(rr_sample_opts, .timeout_ns = RR_FOREVER, .beta = 0.4, __VA_ARGS__)
#define GET(...) OPTIONS(rr_get_opts, __VA_ARGS__)
#define READ(...) OPTIONS(rr_read_opts, .timeout_ns = RR_FOREVER, __VA_ARGS__)
#define FOLLOWER(...) OPTIONS(rr_follower_opts, .timeout_ns = RR_SECOND, __VA_ARGS__)
#define PACKER(...)                                                                                \
    OPTIONS(rr_packer_opts, .timeout_ns = RR_SECOND, .max_bytes = 8 << 20, __VA_ARGS__)
#define UNPACKER(...)                                                                              \
    OPTIONS(rr_unpacker_opts, .timeout_ns = 5 * RR_SECOND, .index = RR_ANY_SEAT, .paced = true,    \
            __VA_ARGS__)
#define UPDATER(...) OPTIONS(rr_updater_opts, .timeout_ns = 5 * RR_SECOND, __VA_ARGS__)
#define LATEST(...) OPTIONS(rr_latest_opts, .after = -1, __VA_ARGS__)

#define BUF(value) ((rr_buf){(void *)&(value), sizeof(value)})
#define BUFS(...) ((rr_buf[]){__VA_ARGS__})
#define NAMES(...) ((const char *const[]){__VA_ARGS__})

#endif
