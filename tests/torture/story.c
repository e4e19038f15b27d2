#include "story.h"

#include "codec/codec.h"
#include "support/options.h"
#include "table/budget.h"

#include <inttypes.h>
#include <stdio.h>

/* Just enough for what one call may bring, so that blocks change often. */
static uint64_t block_bytes(const struct story *story)
{
    const struct plot *plot = &story->plot;
    uint64_t rows = plot->episodes ? 2 * (1 + story_frames(story)) : 1;
    uint64_t row =
        (plot->compressed ? rri_encoding_room(plot->frame_words * sizeof(uint64_t)) : 0) +
        (plot->notes ? LONGEST_NOTE * sizeof(uint64_t) : 0);
    return row ? UINT64_C(1) << rri_log2_up(rri_max(rows * row + 1, 64)) : 0;
}

void story_create(struct story *story)
{
    const struct plot *plot = &story->plot;
    const rr_field fields[] = {
        [OBS] = {.name = "obs",
                 .dtype = RR_UINT64,
                 .ndim = 2,
                 .shape = {story_frames(story), plot->frame_words},
                 .stacked = plot->stacked,
                 .compress = plot->compressed},
        [ACTION] = {.name = "action", .dtype = RR_UINT64, .ndim = 1, .shape = {4}},
        [REWARD] = {.name = "reward", .dtype = RR_FLOAT32},
        [NOTE] = {.name = "note", .dtype = RR_UINT64, .ndim = 1, .shape = {RR_VARIABLE}},
    };
    uint64_t block = block_bytes(story);
    const rr_create_opts *opts =
        CREATE(.writers = plot->writers, .streams = plot->streams, .readers = 24,
               .leases = plot->leases, .stall_timeout_ns = plot->stall_timeout_ns,
               .samples_per_insert = plot->paced ? 8 : 0, .error_buffer = plot->paced ? 4000 : 0,
               .consumers = NAMES(STORY_CONSUMER), .consumer_count = plot->consumer,
               .chunk_rows = plot->chunk_rows, .episodes = plot->episodes,
               .prioritized = plot->prioritized, .block_bytes = block,
               .memory = block * (RRI_SPARE_BLOCKS + plot->blocks) * story_rings(story));
    uint64_t capacity = (uint64_t)plot->ring_rows * story_rings(story);
    OK(rr_create(fields, story_fields(story), capacity, opts, &story->table));
}

const char *story_describe(const struct plot *plot)
{
    static char text[200];
    snprintf(text, sizeof text,
             "%s%s%s%s%s%s, %ux%u rings of %u in chunks of %u, %u leases, %u words, stacked %u, "
             "stall %" PRId64,
             plot->episodes ? "episodes" : "rows", plot->prioritized ? ", prioritized" : "",
             plot->consumer ? ", consumer" : "", plot->paced ? ", paced" : "",
             plot->compressed ? ", compressed" : "", plot->notes ? ", notes" : "", plot->writers,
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
