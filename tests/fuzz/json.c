#include "json.h"

#include "support/check.h"

#include <jansson.h>
#include <stdalign.h>
#include <stdlib.h>

/* Jansson makes many small allocations, which are slow under a sanitizer and are not under test. So
 * they come from this pool while it lasts. */
static alignas(max_align_t) char pool[256 << 10];
static size_t used;

static void *allocate(size_t bytes)
{
    if (bytes >= sizeof pool - used)
        return malloc(bytes);
    void *memory = pool + used;
    used += (bytes / alignof(max_align_t) + 1) * alignof(max_align_t);
    return memory;
}

static void deallocate(void *memory)
{
    if ((uintptr_t)memory - (uintptr_t)pool >= sizeof pool)
        free(memory);
}

static void begin(void)
{
    json_set_alloc_funcs(allocate, deallocate);
    used = 0;
}

void check_is_json(const char *text)
{
    begin();
    json_error_t error;
    json_t *parsed = json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);
    CHECKF(parsed, "%s: %s", error.text, text);
    json_decref(parsed);
}

bool is_utf8(rr_buf value)
{
    begin();
    json_t *string = json_stringn(value.size ? value.data : "", value.size);
    bool is_valid = string != NULL;
    json_decref(string);
    return is_valid;
}
