/* A run of bytes that grows. It starts as {0}, and the owner frees `data`. */
#ifndef COMMAND_BYTES_H
#define COMMAND_BYTES_H

#include "base/process.h"

#include <stdlib.h>
#include <string.h>

struct bytes {
    char *data;
    size_t size;
    size_t room;
};

/* Makes room for `more` bytes at the end, and returns their address. It leaves `size` alone. */
static inline char *bytes_reserve(struct bytes *bytes, size_t more)
{
    if (bytes->size + more >= bytes->room) {
        bytes->room = 2 * bytes->size + more + 1;
        bytes->data = allocated(realloc(bytes->data, bytes->room));
    }
    return bytes->data + bytes->size;
}

static inline void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
    memcpy(bytes_reserve(bytes, size), data, size);
    bytes->size += size;
}

static inline void bytes_add_text(struct bytes *bytes, const char *text)
{
    bytes_add(bytes, text, strlen(text));
}

#endif
