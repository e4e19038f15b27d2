#include "host.h"

#include "os/process.h"
#include "os/room.h"
#include "os/shm.h"
#include "os/sleep.h"
#include "support/check.h"
#include "support/scratch.h"

#include <dirent.h>
#include <sanitizer/asan_interface.h>
#include <string.h>
#include <sys/mman.h>

#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

static bool takes_shortcuts;
static int64_t pretended_now;

WRAP(int64_t, rri_now, void)
{
    return pretended_now += 20 * RRI_MILLISECOND;
}

WRAP(bool, rri_sleep_on, const _Atomic uint32_t *word, uint32_t value, int64_t ns, uint32_t groups)
{
    (void)groups;
    pretended_now += ns;
    return RRI_PEEK(word) == value;
}

/* The real one reads a dozen files of /proc and /sys. */
WRAP(int, rri_room, struct rri_room *room)
{
    static struct rri_room known;
    if (!takes_shortcuts || !known.bytes)
        RRI_TRY(__real_rri_room(&known));
    *room = known;
    return RR_OK;
}

/* Each creation sweeps away what dead processes have left, and here none dies. */
WRAP(int, rri_remove_abandoned, const char *directory, size_t *removed)
{
    return takes_shortcuts && !removed ? RR_OK : __real_rri_remove_abandoned(directory, removed);
}

static struct rri_identity self;

WRAP(struct rri_identity, rri_identify_self, void)
{
    return takes_shortcuts ? self : __real_rri_identify_self();
}

WRAP(bool, rri_is_self, uint32_t pid, uint64_t pid_namespace)
{
    return takes_shortcuts ? pid == self.pid && pid_namespace == self.pid_namespace
                           : __real_rri_is_self(pid, pid_namespace);
}

/* A process that asks is not stopped. */
WRAP(bool, rri_is_stopped, uint32_t pid, uint64_t pid_namespace)
{
    return !(takes_shortcuts && pid == self.pid) && __real_rri_is_stopped(pid, pid_namespace);
}

/* The library aligns a mapping with four system calls, and each gets new page tables. Here it takes
 * one call, in a range whose page tables stay. It is still a real mapping with its own protection.
 * Around it nothing can be accessed, and no later mapping of the same input gets its addresses. */
#define ARENA_BYTES (UINT64_C(4) << 30)

static struct {
    char *start;
    uint64_t used;
    size_t mappings;
} arena;

static char *reserve(char *at, size_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
    at = mmap(at, bytes, PROT_NONE, flags, -1, 0);
    CHECK(at != MAP_FAILED);
    return at;
}

/* False if the library is to do it. */
static bool map_in_arena(int fd, uint64_t offset, uint64_t bytes, int protection,
                         struct rri_mapping *mapping)
{
    if (!takes_shortcuts ||
        rri_add_sat(bytes, 4 * rri_huge_page_bytes()) > ARENA_BYTES - arena.used)
        return false;
    if (!arena.start)
        arena.start = reserve(NULL, ARENA_BYTES);
    char *at = arena.start + arena.used + rri_huge_page_bytes();
    at += (offset - (uintptr_t)at) % rri_huge_page_bytes();
    size_t length = rri_round_up(bytes, rri_page_bytes());
    if (mmap(at, length, protection, MAP_SHARED | MAP_FIXED, fd, (off_t)offset) == MAP_FAILED)
        return false;
    arena.used = (uint64_t)(at + length - arena.start);
    arena.mappings++;
    *mapping = (struct rri_mapping){at, length};
    return true;
}

WRAP(int, rri_map, int fd, uint64_t offset, uint64_t bytes, bool writable,
     struct rri_mapping *mapping)
{
    int protection = PROT_READ | (writable ? PROT_WRITE : 0);
    return map_in_arena(fd, offset, bytes, protection, mapping)
               ? RR_OK
               : __real_rri_map(fd, offset, bytes, writable, mapping);
}

/* Small private mappings are lent from these, with no system call and no page fault. All that is
 * not lent is poisoned, for AddressSanitizer. They go round in turn, so that a late access shows.
 */
#define LONGEST_LOAN (64 << 10)

static struct loan {
    char *at;
    bool is_out;
} loans[32];

static bool lend(uint64_t bytes, struct rri_mapping *mapping)
{
    static size_t turn;
    struct loan *loan = &loans[turn++ % COUNT(loans)];
    if (!takes_shortcuts || bytes == 0 || bytes > LONGEST_LOAN || loan->is_out)
        return false;
    if (!loan->at) {
        loan->at = reserve(NULL, 2 * rri_huge_page_bytes() + LONGEST_LOAN) + rri_huge_page_bytes();
        EQ(mprotect(loan->at, LONGEST_LOAN, PROT_READ | PROT_WRITE), 0);
        ASAN_POISON_MEMORY_REGION(loan->at, LONGEST_LOAN);
    }
    loan->is_out = true;
    *mapping = (struct rri_mapping){loan->at, rri_round_up(bytes, rri_page_bytes())};
    ASAN_UNPOISON_MEMORY_REGION(mapping->at, mapping->bytes);
    memset(mapping->at, 0, mapping->bytes);
    return true;
}

static bool take_back(const struct rri_mapping *mapping)
{
    for (size_t i = 0; mapping->at && i < COUNT(loans); i++) {
        if (loans[i].at != mapping->at)
            continue;
        CHECK(loans[i].is_out);
        loans[i].is_out = false;
        ASAN_POISON_MEMORY_REGION(mapping->at, mapping->bytes);
        return true;
    }
    return false;
}

WRAP(int, rri_map_private, uint64_t bytes, bool huge_pages, struct rri_mapping *mapping)
{
    return lend(bytes, mapping) ? RR_OK : __real_rri_map_private(bytes, huge_pages, mapping);
}

WRAP(void, rri_unmap, struct rri_mapping *mapping)
{
    if (arena.start && (uintptr_t)mapping->at - (uintptr_t)arena.start < ARENA_BYTES) {
        reserve(mapping->at, mapping->bytes);
        arena.mappings--;
        mapping->at = NULL;
    } else if (take_back(mapping)) {
        mapping->at = NULL;
    }
    __real_rri_unmap(mapping);
}

/* These stay open, since opening a directory costs more than reading it. */
static DIR *files;
static DIR *descriptors;
static size_t files_before;
static size_t descriptors_before;

static size_t count_again(DIR *directory)
{
    size_t count = 0;
    for (rewinddir(directory); readdir(directory);)
        count++;
    return count;
}

void host_begin_input(bool with_shortcuts)
{
    if (!files) {
        self = __real_rri_identify_self();
        files = opendir(scratch_dir());
        descriptors = opendir("/proc/self/fd");
        CHECK(files && descriptors);
        files_before = count_again(files);
    }
    /* Whoever gives the inputs may open and close files between them. */
    descriptors_before = count_again(descriptors);
    takes_shortcuts = with_shortcuts;
    pretended_now = RR_SECOND;
    arena.used = 0;
}

void host_end_input(void)
{
    EQ(count_again(files), files_before);
    EQ(count_again(descriptors), descriptors_before);
    EQ(arena.mappings, 0);
    for (size_t i = 0; i < COUNT(loans); i++)
        CHECK(!loans[i].is_out);
}
