#include "table_config.h"

#define BRIEF (RR_SECOND / 5000)

/* A frame of these many words makes rr_latest() take a lease. */
#define LONG_FRAME 8192

static const struct table_config outlines[] = {
    {.leases = 2},
    {.episodes = true, .prioritized = true},
    {.leases = 2, .prioritized = true, .stall_timeout_ns = RR_FOREVER},
    {.episodes = true, .stacked = 3},
    {.consumer = true, .leases = 1},
    {.episodes = true, .stall_timeout_ns = RR_FOREVER},
    {.prioritized = true, .stall_timeout_ns = BRIEF},
    {.episodes = true, .stacked = 2, .consumer = true},
    {.leases = 3, .frame_words = LONG_FRAME},
    {.episodes = true, .prioritized = true, .paced = true},
    {.paced = true, .consumer = true, .stall_timeout_ns = RR_FOREVER},
    {.episodes = true, .prioritized = true, .consumer = true, .stall_timeout_ns = BRIEF},
    {.notes = true, .prioritized = true},
    {.episodes = true, .compressed = true},
    {.compressed = true, .notes = true, .consumer = true, .stall_timeout_ns = RR_FOREVER},
    {.episodes = true, .compressed = true, .notes = true, .stacked = 2, .consumer = true},
};
static_assert(COUNT(outlines) == CONFIG_CYCLE, "one outline a round");

struct table_config config_for_round(uint64_t round, uint64_t *random)
{
    struct table_config config = outlines[round % CONFIG_CYCLE];
    config.salt = chance_below(random, UINT64_MAX);
    config.writers = chance_below(random, 4) ? 2 : 1;
    config.streams = 1 + (uint32_t)chance_below(random, MOST_STREAMS);
    config.chunk_rows = 1U << chance_below(random, 5);
    config.episode_steps = 4 + (uint32_t)chance_below(random, 20);
    /* With fewer rows, some views of episodes could hardly ever be drawn. */
    config.ring_rows = (config.episodes      ? 14
                        : config.prioritized ? 8
                                             : 1) +
                       (uint32_t)chance_below(random, chance_below(random, 2) ? 8 : 64);
    /* Either the heap or the ring may then be what evicts. */
    if (config.compressed || config.notes) {
        config.blocks = (config.episodes ? 6 : 2) + (uint32_t)chance_below(random, 6);
        config.ring_rows *= 1 + (uint32_t)chance_below(random, 8);
    }
    if (config.compressed)
        config.frame_words = 8 + (uint32_t)chance_below(random, 64);
    if (config.frame_words == 0)
        config.frame_words = 1 + (uint32_t)chance_below(random, chance_below(random, 4) ? 8 : 100);
    config.text = config.notes && config.salt & 1;
    config.continuous = config.salt & 2;
    config.rising = config.salt & 4;
    config.align = config.salt & 8 ? 32 : 0;
    /* A mutable field cannot be leased. */
    config.changing = !config.leases && (round + round / CONFIG_CYCLE) % 3 != 0;
    config.on_disk = (config.salt & 192) == 192;
    return config;
}

uint64_t config_lap(const struct table_config *config)
{
    uint64_t rows = config->ring_rows + 4 * config->chunk_rows;
    return config->streams * (config->blocks ? rri_min(rows, 10 * config->blocks) : rows);
}
