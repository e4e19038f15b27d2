/* A table's configuration: all that never changes in it. This is the library's one model of that.
 *
 * It has three encodings, each in a file that converts both ways: rr_create()'s arguments
 * (options.c), the header of the table's file (header.c), and a checkpoint's manifest
 * (checkpoint/config_codec.c). Each builds a config by the same steps:
 *
 *   1. rri_config_begin(), with the settings.
 *   2. It sets each field and each consumer's name, and calls rri_config_take_fields().
 *   3. It sets each seat's geometry, or lets sizing.h choose, and calls rri_config_finish().
 *
 * A config starts zeroed, and is to be freed also after a failure. */
#ifndef RR_SCHEMA_CONFIG_H
#define RR_SCHEMA_CONFIG_H

#include "format/layout.h"
#include "schema/schema.h"

struct rri_config {
    struct rri_settings settings;
    struct rri_schema schema;
    const char **consumers;
    struct rri_geometry *geometry; /* one for each seat */
    uint32_t ring_count;
    struct rri_layout layout;

    /* What the fields' and the consumers' names point into: each in turn, with its NUL. */
    char *names;
    size_t name_bytes;

    bool chose_block_bytes; /* the library did, and not the caller */
    uint64_t id;
    int64_t created; /* nanoseconds since 1970 */
};

/* The settings, as X(member, the name that users know). A member has the same name in
 * rr_create_opts and in struct rri_settings, and a saved one also in a manifest's header. So
 * listing a new one here is all that it takes to convert it and to compare it. */
#define RRI_EACH_SAVED_SETTING(X)                                                                  \
    X(episodes, "episodes")                                                                        \
    X(prioritized, "prioritized")                                                                  \
    X(remote, "remote")                                                                            \
    X(streams, "streams")                                                                          \
    X(readers, "readers")                                                                          \
    X(leases, "leases")                                                                            \
    X(min_size, "min_size")                                                                        \
    X(samples_per_insert, "samples_per_insert")                                                    \
    X(error_buffer, "error_buffer")                                                                \
    X(stall_timeout_ns, "stall_timeout")                                                           \
    X(memory, "memory")                                                                            \
    X(block_bytes, "block_bytes")
#define RRI_EACH_SETTING(X)                                                                        \
    X(writers, "writers")                                                                          \
    RRI_EACH_SAVED_SETTING(X)                                                                      \
    X(consumer_count, "consumers")                                                                 \
    X(chunk_rows, "chunk_rows")

/* An X for those lists, in a function that has pointers named `to` and `from`. */
#define RRI_COPY_SETTING(member, name) to->member = from->member;

int rri_config_begin(struct rri_config *config, const struct rri_settings *settings);

/* Points the fields' and the consumers' names at those in `names`, as the config keeps them.
 * The last of the `bytes` is a NUL, which stands for any name that is missing. */
void rri_config_point_at_names(struct rri_config *config, const char *names, size_t bytes);

/* Checks the fields and the consumers, copies their names, and sets the feature bits. */
int rri_config_take_fields(struct rri_config *config);

/* Checks the sizes, and lays the file out. */
int rri_config_finish(struct rri_config *config);

void rri_config_free(struct rri_config *config);

/* The rows in all of a seat's rings. */
RRI_INLINE uint64_t rri_seat_capacity(const struct rri_config *config, uint32_t seat)
{
    return config->geometry[seat].capacity * config->settings.streams;
}

RRI_INLINE struct rri_ring_sizes rri_seat_sizes(const struct rri_config *config, uint32_t seat)
{
    return rri_ring_sizes(&config->settings, &config->layout, &config->geometry[seat]);
}

/* How many rows before its own a transition needs, for `obs`. 0 for plain rows. */
RRI_INLINE uint32_t rri_rows_behind(const struct rri_config *config)
{
    return config->settings.episodes ? 1 + config->schema.row.history : 0;
}

#endif
