#include "plot.h"

#define BRIEF (RR_SECOND / 5000)

/* A frame of these many words makes rr_latest() take a lease. */
#define LONG_FRAME 8192

static const struct plot outlines[] = {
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
static_assert(COUNT(outlines) == PLOT_CYCLE, "one outline a round");

struct plot plot_for_round(uint64_t round, uint64_t *random)
{
    struct plot plot = outlines[round % PLOT_CYCLE];
    plot.salt = chance_below(random, UINT64_MAX);
    plot.writers = chance_below(random, 4) ? 2 : 1;
    plot.streams = 1 + (uint32_t)chance_below(random, MOST_STREAMS);
    plot.chunk_rows = 1U << chance_below(random, 5);
    plot.episode_steps = 4 + (uint32_t)chance_below(random, 20);
    /* With fewer rows, some views of episodes could hardly ever be drawn. */
    plot.ring_rows = (plot.episodes      ? 14
                      : plot.prioritized ? 8
                                         : 1) +
                     (uint32_t)chance_below(random, chance_below(random, 2) ? 8 : 64);
    /* Either the heap or the ring may then be what evicts. */
    if (plot.compressed || plot.notes) {
        plot.blocks = (plot.episodes ? 6 : 2) + (uint32_t)chance_below(random, 6);
        plot.ring_rows *= 1 + (uint32_t)chance_below(random, 8);
    }
    if (plot.compressed)
        plot.frame_words = 8 + (uint32_t)chance_below(random, 64);
    if (plot.frame_words == 0)
        plot.frame_words = 1 + (uint32_t)chance_below(random, chance_below(random, 4) ? 8 : 100);
    return plot;
}

uint64_t plot_lap(const struct plot *plot)
{
    uint64_t rows = plot->ring_rows + 4 * plot->chunk_rows;
    return plot->streams * (plot->blocks ? rri_min(rows, 10 * plot->blocks) : rows);
}
