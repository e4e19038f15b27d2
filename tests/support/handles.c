#include "handles.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct kept {
    struct kept *older;
    uint64_t number;
    void *handle;
    void (*close)(void *);
};

static struct kept *newest;
static uint64_t next_number;

void *keep(void *handle, void (*close)(void *))
{
    struct kept *entry = malloc(sizeof *entry);
    CHECK(entry);
    *entry = (struct kept){newest, next_number++, handle, close};
    newest = entry;
    return handle;
}

static void close_entry(struct kept **link)
{
    struct kept *entry = *link;
    *link = entry->older;
    entry->close(entry->handle);
    free(entry);
}

void release(void *handle)
{
    struct kept **link = &newest;
    while (*link && (*link)->handle != handle)
        link = &(*link)->older;
    CHECKF(*link, "released a handle that was not kept");
    close_entry(link);
}

uint64_t keep_mark(void)
{
    return next_number;
}

void release_since(uint64_t mark)
{
    while (newest && newest->number >= mark)
        close_entry(&newest);
}

/* Calling a function through a pointer of another type is undefined, so each gets an adapter. */
#define CLOSER(name, close)                                                                        \
    static void name(void *handle)                                                                 \
    {                                                                                              \
        close(handle);                                                                             \
    }

CLOSER(close_table, rr_close)
CLOSER(close_writer, rr_writer_close)
CLOSER(close_sampler, rr_sampler_close)
CLOSER(close_follower, rr_follower_close)
CLOSER(close_updater, rr_updater_close)
CLOSER(close_lease, rr_lease_release)

/* Opens a handle with a call whose last argument receives it. */
#define RETURN_KEPT(type, close, open, ...)                                                        \
    type *handle = NULL;                                                                           \
    OK(open(__VA_ARGS__, &handle));                                                                \
    return keep(handle, close)

rr_table *new_table(const rr_field *fields, size_t field_count, uint64_t capacity,
                    const rr_create_opts *opts)
{
    RETURN_KEPT(rr_table, close_table, rr_create, fields, field_count, capacity, opts);
}

rr_table *open_table(const char *name, const rr_open_opts *opts)
{
    RETURN_KEPT(rr_table, close_table, rr_open, name, opts);
}

rr_writer *new_writer(rr_table *table, const rr_writer_opts *opts)
{
    RETURN_KEPT(rr_writer, close_writer, rr_writer_open, table, opts);
}

rr_sampler *new_sampler(rr_table *table, const rr_sampler_opts *opts)
{
    RETURN_KEPT(rr_sampler, close_sampler, rr_sampler_open, table, opts);
}

rr_follower *new_follower(rr_table *table, const rr_follower_opts *opts)
{
    RETURN_KEPT(rr_follower, close_follower, rr_follower_open, table, opts);
}

rr_updater *new_updater(rr_table *table)
{
    RETURN_KEPT(rr_updater, close_updater, rr_updater_open, table, NULL);
}

rr_lease *new_lease(rr_follower *follower, size_t max_rows)
{
    rr_lease *lease = NULL;
    OK(rr_lease_rows(follower, max_rows, 0, &lease));
    CHECKF(lease, "there was no row to lease");
    return keep(lease, close_lease);
}

int64_t *held_ids(rr_table *table, size_t *count)
{
    int64_t *ids = NULL;
    OK(rr_ids(table, &ids, count));
    return keep(ids, rr_free);
}

void *new_zeroed(size_t count, size_t size)
{
    void *memory = count && size ? calloc(count, size) : calloc(1, 1);
    CHECK(memory);
    return keep(memory, free);
}

const char *text(const char *format, ...)
{
    char *made = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&made, format, args);
    va_end(args);
    CHECK(length >= 0);
    return keep(made, free);
}
