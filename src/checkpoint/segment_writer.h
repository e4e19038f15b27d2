/* Writing bytes to new segments, a stripe at a time, and noting in the manifest where they went. */
#ifndef RR_CHECKPOINT_SEGMENT_WRITER_H
#define RR_CHECKPOINT_SEGMENT_WRITER_H

#include "checkpoint/directory.h"

/* Syncing stalls the copy, so it is put off until this many segments are open. */
#define RRI_OPEN_SEGMENTS 32

/* What the segment writers of one save share. Their files have the tags [first_tag, next_tag). */
struct rri_new_segments {
    struct rri_checkpoint_dir *dir;
    uint64_t segment_bytes; /* the most in one; whole stripes */
    uint32_t mode;
    uint64_t first_tag;
    uint64_t next_tag;
};

struct rri_segment_writer {
    struct rri_new_segments *segments;
    uint64_t expected; /* about how many bytes are yet to come */
    struct rri_request *stripe;
    size_t used;      /* of the stripe */
    bool in_segment;  /* else the next stripe starts one */
    uint32_t segment; /* its index in the manifest */
    uint32_t file_count;
    struct rri_file files[RRI_OPEN_SEGMENTS];
    uint32_t segment_of[RRI_OPEN_SEGMENTS];
};

/* The size of a stripe in the checkpoints that this release writes. */
uint32_t rri_stripe_bytes(void);

/* Where the next bytes go, and how many fit there. It may wait for the disk. */
int rri_segment_room(struct rri_segment_writer *writer, char **to, uint64_t *room);

/* Records that the next `bytes` of the room hold this stretch of a lane. */
int rri_segment_commit(struct rri_segment_writer *writer, uint32_t ring, enum rri_lane lane,
                       uint64_t position, uint64_t bytes);

/* Takes back what has not gone to the disk. The caller drops the pieces. */
void rri_segment_rewind(struct rri_segment_writer *writer);

/* Writes the rest, and syncs every segment. */
int rri_segment_writer_finish(struct rri_segment_writer *writer);

/* Call it when nothing is in flight. */
void rri_segment_writer_close(struct rri_segment_writer *writer);

#endif
