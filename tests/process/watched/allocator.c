/* malloc() and its kin, in front of whichever allocator the program runs with. */
#include "watch.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

/* AddressSanitizer allocates before it is ready to check anything. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))

void *__interceptor_calloc(size_t count, size_t size) __attribute__((weak));
void *__interceptor_realloc(void *block, size_t size) __attribute__((weak));
void *__interceptor_aligned_alloc(size_t alignment, size_t size) __attribute__((weak));
void __interceptor_free(void *block) __attribute__((weak));
char *__interceptor_realpath(const char *path, char *resolved) __attribute__((weak));

static _Thread_local struct watch *watched;
static _Atomic int64_t balance;

void allocator_watch(struct watch *watch)
{
    watched = watch;
}

int64_t allocator_balance(void)
{
    return balance;
}

EARLY static void *look_up(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    return *cache;
}

#define REAL(name)                                                                                 \
    (__interceptor_##name ? __interceptor_##name : (__typeof__(&(name)))look_up(&real, #name))

/* False if this allocation is to fail. */
EARLY static bool enter(void)
{
    if (!watched)
        return true;
    if (watched->armed) {
        watched->allocations++;
        if (watch_strikes(watched)) {
            errno = ENOMEM;
            return false;
        }
    }
    watched->in_allocator = true;
    return true;
}

EARLY static void *leave(void *block, int more_blocks)
{
    if (watched) {
        watched->in_allocator = false;
        balance += block ? more_blocks : 0;
    }
    return block;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc uses reserved names.
EARLY void *malloc(size_t size)
{
    static void *_Atomic real;
    return enter() ? leave(REAL(malloc)(size), 1) : NULL;
}

EARLY void *calloc(size_t count, size_t size)
{
    static void *_Atomic real;
    return enter() ? leave(REAL(calloc)(count, size), 1) : NULL;
}

EARLY void *realloc(void *block, size_t size)
{
    static void *_Atomic real;
    return enter() ? leave(REAL(realloc)(block, size), block == NULL) : NULL;
}

EARLY void *aligned_alloc(size_t alignment, size_t size)
{
    static void *_Atomic real;
    return enter() ? leave(REAL(aligned_alloc)(alignment, size), 1) : NULL;
}

EARLY void free(void *block)
{
    static void *_Atomic real;
    if (!block)
        return;
    if (watched)
        watched->in_allocator = true;
    REAL(free)(block);
    leave(&real, -1);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
    return *block ? 0 : ENOMEM;
}

/* A sanitizer's own versions of these would go round malloc(). */
char *strndup(const char *original, size_t most)
{
    size_t length = strnlen(original, most);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, original, length) : NULL;
}

char *strdup(const char *original)
{
    return strndup(original, strlen(original));
}

char *realpath(const char *path, char *resolved)
{
    static void *_Atomic real;
    char own[PATH_MAX];
    if (!REAL(realpath)(path, resolved ? resolved : own))
        return NULL;
    return resolved ? resolved : strdup(own);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
