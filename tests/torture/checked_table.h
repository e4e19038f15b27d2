/* A table whose every byte can be checked by whoever reads it.
 *
 * All that a row holds follows from its id and its step number, and so does where an episode ends.
 * A row that is torn, poisoned, stale or another's therefore shows, with no word from its writer.
 * What cannot follow from an id, writers enter in a ledger that outlives them. */
#ifndef TESTS_CHECKED_TABLE_H
#define TESTS_CHECKED_TABLE_H

#include "support/chance.h"
#include "table/table.h"

enum {
    MOST_STREAMS = 3,
    MOST_RINGS = 2 * MOST_STREAMS,
    CUTS = 1024,
    RECENT = 32
};

#define CHECKED_CONSUMER "keeper"

struct table_config {
    uint64_t salt;
    bool episodes;
    bool prioritized;
    bool consumer;
    bool paced;
    bool remote;
    bool on_disk;    /* unless it has a stall timeout; its file is in a tmpfs all the same */
    bool compressed; /* the frames */
    bool notes;      /* adds a field of variable length */
    bool text;       /* the notes are */
    bool continuous; /* observations are floats, so that the library knows a resetting tick */
    bool rising;     /* rewards never decrease along a ring, so that a follower can seek by them */
    bool changing;   /* the action is mutable, and so is the reward unless it is rising */
    uint8_t align;   /* of the action */
    uint32_t writers;
    uint32_t streams;
    uint32_t ring_rows;
    uint32_t chunk_rows;
    uint32_t leases;
    uint32_t frame_words;
    uint32_t stacked;
    uint32_t blocks;        /* of each heap, beside the spares */
    uint32_t episode_steps; /* on average */
    int64_t stall_timeout_ns;
};

/* Of one ring. Serial numbers count its rows, or for episodes its steps, from 0. */
struct ledger {
    _Atomic uint64_t attempted;      /* the head is not past this */
    _Atomic uint64_t promised;       /* how many serials were in calls that have returned */
    _Atomic uint64_t recent[RECENT]; /* some of those, each as its row's number plus 1 */
    _Atomic uint64_t cuts[CUTS];     /* heads at which a writer left or reset early, hashed */

    alignas(RRI_LINE) _Atomic uint64_t consumed; /* how many serials the consumer has checked */
    _Atomic uint64_t acknowledged;
};

struct checked_table {
    struct table_config config;
    rr_table *table;
    struct ledger *ledgers; /* zeroed, one per ring, and shared by all who take part */
};

/* The fields of plain rows and of episodes alike. */
enum {
    OBS,
    ACTION,
    REWARD,
    NOTE,
    MOST_FIELDS
};

#define LONGEST_NOTE 12 /* in words */

struct action {
    int64_t id;
    int64_t step; /* 0 in a plain row. An updater puts a version in the high half. */
    uint64_t serial;
    uint64_t seal;
};

enum ending {
    GOES_ON,
    TERMINATES,
    TRUNCATES
};

/* A row, and the step that it is. The rows of a stacked reset count up to step 0. */
struct moment {
    uint32_t ring;
    uint64_t seq;
    int64_t step;
};

/* What the warning hook hears and answers in one thread. */
struct hearing {
    unsigned kinds; /* a bit for each */
    bool refuses;
};

extern _Thread_local struct hearing checked_hearing;

/* Also sets the warning hook. */
void checked_create(struct checked_table *checked);

/* Another handle, which the caller closes. */
rr_table *checked_open(const struct checked_table *checked, bool monitor);

/* Closes the handle, and removes its file if it has one. */
void checked_remove(const struct checked_table *checked);

const char *checked_describe(const struct table_config *config);

static inline uint32_t checked_rings(const struct checked_table *checked)
{
    return checked->config.writers * checked->config.streams;
}

static inline bool checked_reward_is_mutable(const struct table_config *config)
{
    return config->changing && !config->rising;
}

static inline size_t checked_fields(const struct checked_table *checked)
{
    return checked->config.notes ? MOST_FIELDS : NOTE;
}

/* The rows below this have left to make room in a heap. */
static inline uint64_t checked_tail(const struct checked_table *checked, uint32_t ring)
{
    return checked->table->heaps ? atomic_load(&checked->table->rings[ring].words->tail) : 0;
}

/* The frames in an observation as writers give it. */
static inline uint32_t checked_frames(const struct checked_table *checked)
{
    return checked->config.stacked ? checked->config.stacked : 1;
}

/* The rows before its own that the plainest view needs. */
static inline uint32_t checked_behind(const struct checked_table *checked)
{
    return checked->config.episodes ? checked_frames(checked) : 0;
}

static inline struct moment later(struct moment at, int64_t rows)
{
    return (struct moment){at.ring, at.seq + (uint64_t)rows, at.step + rows};
}

static inline int64_t checked_id(const struct checked_table *checked, struct moment at)
{
    return rri_id(checked->table, at.ring, at.seq);
}

/* Call before the cut is made. */
void checked_enter_cut(const struct checked_table *checked, uint32_t ring, uint64_t head);

/* The last cut that was entered in the same place as one at `head` would be. If that is lower than
 * `head`, there was none at `head`; if it is higher, the ledger no longer knows. */
uint64_t checked_cut_near(const struct checked_table *checked, uint32_t ring, uint64_t head);

#endif
