/* The words of a table that change, as they lie in shared memory.
 *
 * There are no pointers. Each word has one owner, or changes by a single atomic operation that
 * leaves a valid state, so a process may die between any two instructions. Words with different
 * owners do not share a cache line. All zeros is the state of a new table, but for the epoch. */
#ifndef RR_FORMAT_WORDS_H
#define RR_FORMAT_WORDS_H

#include "base/base.h"
#include "os/process.h"

#include <assert.h>
#include <stdalign.h>

static_assert(ATOMIC_LLONG_LOCK_FREE == 2 && sizeof(void *) == 8, "needs a 64-bit processor");

/* Why a table was not placed as it might have been. */
enum rri_placement_note {
    RRI_NO_NOTE,
    RRI_OWN_POLICY,
    RRI_REFUSED, /* the detail is an errno */
    RRI_SPILLED, /* the detail is a node */
};

/* Written by the creator, before the table has a name. */
struct rri_placement {
    _Atomic uint32_t asked; /* an rr_numa, as is `applied` */
    _Atomic uint32_t applied;
    _Atomic uint32_t note;
    _Atomic uint32_t detail;
    _Atomic uint64_t huge_bytes;
    _Atomic uint32_t huge_pages;
};

/* The bits of a bell: see ring/bell.h. The first release sets only the lowest, and clears them all.
 */
enum rri_bell_bit {
    RRI_BELL_EVERYONE = 1, /* any row is to wake every sleeper */
    RRI_BELL_ALERT = 2,    /* somebody has waited lately */
    RRI_BELL_ANY_SEAT = 4,
    RRI_BELL_FIRST_SEAT = 8, /* seat `n` has this bit, shifted by `n % RRI_BELL_SEATS` */
    RRI_BELL_SEATS = 21,
    RRI_BELL_TICK = RRI_BELL_FIRST_SEAT << RRI_BELL_SEATS, /* the bits from here up are a count */
};

#define RRI_RECENT_SAVES 8

/* For the digest, in table/digest.h. Rings form bands, by the top bits of their numbers. */
#define RRI_BAND_BITS 5
#define RRI_BANDS (1 << RRI_BAND_BITS)

/* `vouched_epoch` has an epoch's low bits from this bit up. Those below count the writers that are
 * in the middle of advancing it. */
#define RRI_VOUCHED_SHIFT 24

struct rri_control {
    alignas(RRI_LINE) _Atomic uint64_t epoch; /* starts at 1 */
    /* Of the digest. The first release leaves them as they are. */
    _Atomic uint64_t vouched_epoch;
    _Atomic uint64_t digest_era;

    /* Read all the time, written seldom. */
    alignas(RRI_LINE) _Atomic uint32_t shutdown;
    _Atomic uint32_t slots_used;   /* no slot past these was ever claimed */
    _Atomic uint32_t max_priority; /* the bits of a float */
    _Atomic uint32_t lost_name;    /* a hint: `rm` and the first release do not set it */

    alignas(RRI_LINE) _Atomic uint32_t rows_bell; /* readers sleep on it */
    _Atomic uint64_t poll_bell; /* for followers' descriptors; the first release ignores it */
    alignas(RRI_LINE) _Atomic uint32_t room_bell; /* writers sleep on it */

    alignas(RRI_LINE) _Atomic uint64_t paced_samples;
    _Atomic uint64_t inserts_wanted; /* by a paced sampler that found nothing to draw */

    alignas(RRI_LINE) struct rri_placement placement;

    /* Of the last checkpoint, for display. */
    alignas(RRI_LINE) _Atomic uint64_t saves;
    _Atomic int64_t saved_at; /* nanoseconds since 1970 */
    _Atomic uint64_t saved_rows;
    _Atomic uint64_t missed_rows;

    /* The first release leaves the words from here on as they are. So each must be a hint, whose
     * being stale harms nobody. */

    /* How episodes have ended, for display. */
    alignas(RRI_LINE) _Atomic uint64_t terminated;
    _Atomic uint64_t truncated;
    _Atomic uint64_t both_flags; /* these count as terminated too */
    _Atomic uint64_t cut;

    /* Set by a load that raises `min_size`: so many samples say nothing of the new one. */
    alignas(RRI_LINE) _Atomic uint64_t sampled_before_load;
    /* A count of inserts, and when a sampler first saw it: see table/idle.h. */
    _Atomic uint64_t inserts_seen;

    /* When its latest saves began. A checkpoint with one of these times was made of this file, and
     * not of a copy that has taken other rows since. */
    alignas(RRI_LINE) _Atomic int64_t recent_saves[RRI_RECENT_SAVES];

    /* The digest's counts. Only how much they have grown means something. */
    alignas(RRI_LINE) _Atomic uint64_t digest_inserts;
    alignas(RRI_LINE) _Atomic uint32_t band_changes[RRI_BANDS];

    alignas(RRI_LINE) uint8_t unused[3 * RRI_LINE];
};

/* The words of a ring, or of a heap. Only its writer changes them. */
struct rri_head {
    _Atomic uint64_t head; /* rows published */
    _Atomic uint64_t tail; /* no row below it is live, whatever the capacity */
    union {
        _Atomic uint64_t cut;        /* a ring's head when a writer last left or took over */
        _Atomic uint64_t evicted_to; /* the last tail that a heap forced on its ring */
    };
    union {
        _Atomic uint64_t steps;     /* stored after the head, so a kill can leave it one short */
        _Atomic uint64_t raw_bytes; /* all that a heap was given, before any compression */
    };
};

/* What a process is waiting for. */
enum rri_reason {
    RRI_NOT_WAITING,
    RRI_FOR_ROWS,
    RRI_FOR_MIN_SIZE,
    RRI_FOR_PACING,
    RRI_FOR_CONSUMER,
    RRI_FOR_READER,
    RRI_REASONS,
};

/* After a call has timed out, its owner's `reason` keeps the reason, with this bit. The bits from
 * RRI_TIMED_OUT_SHIFT up then count the seconds from `waiting_since` to that timeout. The first
 * release takes any such word for RRI_NOT_WAITING. */
#define RRI_TIMED_OUT 0x80U
#define RRI_TIMED_OUT_SHIFT 8

/* Who holds a seat or a slot. It belongs to whoever holds the liveness lock. */
struct rri_owner {
    _Atomic uint32_t pid;    /* 0 once the owner has left in good order */
    _Atomic uint32_t reason; /* an rri_reason, perhaps with RRI_TIMED_OUT */
    _Atomic int64_t waiting_since;
    _Atomic uint64_t pid_namespace;
    _Atomic uint64_t name[RRI_PROCESS_NAME / sizeof(uint64_t)];
};

struct rri_seat {
    alignas(RRI_LINE) struct rri_owner owner;
    _Atomic uint64_t takeovers;
    _Atomic uint64_t revocations;
    _Atomic uint32_t node; /* that its rings were placed on, plus 1; written by the creator */
};

/* Of a table with mutable fields. The counts are of all its updaters together. */
struct rri_updater_seat {
    alignas(RRI_LINE) struct rri_owner owner;
    _Atomic uint64_t takeovers;
    _Atomic uint64_t updated;
    _Atomic uint64_t late;
};

/* A box word has a counter from this bit up. The bits below, XORed with the word's own index, are
 * the number of a box. So zeros give each place the box of its own number. */
#define RRI_BOX_TICK (UINT64_C(1) << 32)

/* A mark is 0, or has a hash of its origin from this bit up, and below it a number that differs for
 * each tenure. No origin has the hash 0. See table/marks.h. */
#define RRI_ORIGIN_SHIFT 24
#define RRI_SYNC_FAILED UINT64_C(1)

enum rri_slot_kind {
    RRI_TABLE_SLOT,
    RRI_SAMPLER_SLOT,
    RRI_FOLLOWER_SLOT,
    RRI_SLOT_KINDS,
};

struct rri_slot {
    alignas(RRI_LINE) _Atomic uint64_t pin; /* an epoch, or 0; writers may set it to 0 */

    /* Positions in the slot's log of priority updates. */
    alignas(RRI_LINE) _Atomic uint64_t log_begun;
    _Atomic uint64_t log_done;

    /* Of the present owner. */
    alignas(RRI_LINE) struct rri_owner owner;
    _Atomic uint32_t kind;     /* an rri_slot_kind */
    _Atomic uint32_t consumer; /* the index of the name that it holds, plus 1 */
    _Atomic uint64_t revoked;
    _Atomic uint64_t passed; /* as `cursors`, but for episodes it counts steps */

    alignas(RRI_LINE) _Atomic uint64_t taken; /* views drawn or rows read */
    _Atomic uint64_t lost;
    _Atomic uint64_t position; /* a follower's cursors summed, plus 1; 0 if it skips rings */

    /* Of all its owners together. */
    _Atomic uint64_t sampled;
    _Atomic uint64_t redrawn;
    _Atomic uint64_t updated;
    _Atomic uint64_t late;

    /* A follower's cursors summed. It means something only while the slot's owner holds a
     * RRI_FOLLOWED_BYTE, which the first release never does. */
    _Atomic uint64_t cursors;
};

/* 0, or a slot, a ring and a chunk: see ring/lease.h. */
struct rri_lease_word {
    alignas(RRI_LINE) _Atomic uint64_t word;
};

/* Owned by whoever holds the consumer's name, as are its cursors. */
struct rri_consumer {
    alignas(RRI_LINE) _Atomic uint32_t slot; /* its owner's, plus 1 */
    _Atomic uint32_t pid;
    _Atomic uint32_t dropped;
};

static_assert(sizeof(struct rri_control) == 1024, "shared layout");
static_assert(offsetof(struct rri_control, paced_samples) == 256, "shared layout");
static_assert(offsetof(struct rri_control, band_changes) == 704, "shared layout");
static_assert(sizeof(struct rri_head) == 32, "shared layout");
static_assert(sizeof(struct rri_owner) == 40, "shared layout");
static_assert(sizeof(struct rri_seat) == 64, "shared layout");
static_assert(sizeof(struct rri_updater_seat) == 64, "shared layout");
static_assert(sizeof(struct rri_slot) == 256, "shared layout");
static_assert(offsetof(struct rri_slot, taken) == 192, "shared layout");
static_assert(sizeof(struct rri_lease_word) == 64, "shared layout");
static_assert(sizeof(struct rri_consumer) == 64, "shared layout");

/* The bytes of the file that carry liveness locks. They have nothing to do with its contents. */
#define RRI_USER_BYTE UINT64_C(0)
#define RRI_UPDATER_BYTE (UINT64_C(5) << 32)
#define RRI_SEAT_BYTE(index) ((UINT64_C(1) << 32) + (index))
#define RRI_SLOT_BYTE(index) ((UINT64_C(2) << 32) + (index))
#define RRI_CONSUMER_BYTE(index) ((UINT64_C(3) << 32) + (index))
/* A follower holds one of these for each seat that it follows. */
#define RRI_FOLLOWED_BYTE(slot, seat) ((UINT64_C(4) << 32) + ((uint64_t)(slot) << 17) + (seat))

#endif
