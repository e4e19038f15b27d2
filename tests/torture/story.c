#include "story.h"

#include "support/options.h"

#include <inttypes.h>
#include <stdio.h>

void story_create(struct story *story)
{
    const struct plot *plot = &story->plot;
    const rr_field fields[] = {
        [OBS] = {.name = "obs",
                 .dtype = RR_UINT64,
                 .ndim = 2,
                 .shape = {story_frames(story), plot->frame_words},
                 .stacked = plot->stacked},
        [ACTION] = {.name = "action", .dtype = RR_UINT64, .ndim = 1, .shape = {4}},
        [REWARD] = {.name = "reward", .dtype = RR_FLOAT32},
    };
    const rr_create_opts *opts =
        CREATE(.writers = plot->writers, .streams = plot->streams, .readers = 24,
               .leases = plot->leases, .stall_timeout_ns = plot->stall_timeout_ns,
               .samples_per_insert = plot->paced ? 8 : 0, .error_buffer = plot->paced ? 4000 : 0,
               .consumers = NAMES(STORY_CONSUMER), .consumer_count = plot->consumer,
               .chunk_rows = plot->chunk_rows, .episodes = plot->episodes,
               .prioritized = plot->prioritized);
    uint64_t capacity = (uint64_t)plot->ring_rows * story_rings(story);
    OK(rr_create(fields, COUNT(fields), capacity, opts, &story->table));
}

const char *story_describe(const struct plot *plot)
{
    static char text[200];
    snprintf(text, sizeof text,
             "%s%s%s%s, %ux%u rings of %u in chunks of %u, %u leases, %u words, stacked %u, "
             "stall %" PRId64,
             plot->episodes ? "episodes" : "rows", plot->prioritized ? ", prioritized" : "",
             plot->consumer ? ", consumer" : "", plot->paced ? ", paced" : "", plot->writers,
             plot->streams, plot->ring_rows, plot->chunk_rows, plot->leases, plot->frame_words,
             plot->stacked, plot->stall_timeout_ns);
    return text;
}

void story_enter_cut(const struct story *story, uint32_t ring, uint64_t head)
{
    atomic_store(&story->ledgers[ring].cuts[head % CUTS], head);
}

uint64_t story_cut_near(const struct story *story, uint32_t ring, uint64_t head)
{
    return atomic_load(&story->ledgers[ring].cuts[head % CUTS]);
}
