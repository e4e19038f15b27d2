/* It goes from each ring's newest episode to its oldest, with no pin. A writer can thus only
 * shorten the last one that it comes to. */
#include "inspect/episodes.h"

#include "ring/read.h"
#include "schema/numbers.h"
#include "table/ahead.h"

#include <stdlib.h>

/* Stats look at about this many steps, and at fewer if each has a page of its own. */
#define RECENT_STEPS 65536
#define RECENT_BYTES (32 << 20)
#define RECENT_BYTES_ON_DISK (4 << 20)
#define PAGE 4096

int rri_check_episodes(const rr_table *table, const char *call)
{
    RRI_REQUIRE(table);
    if (!rri_settings_of(table)->episodes)
        return rri_fail(RR_INVALID, "`%s` needs a table of episodes, and \"%s\" has plain rows",
                        call, table->name);
    return RR_OK;
}

struct walk {
    const rr_table *table;
    const struct rri_ring *ring;
    struct rri_bounds bounds;
    uint64_t end; /* the episodes from this row on are done */
    char *reward; /* room for a copy of one */
    bool damaged;
};

/* NULL if there is no memory. A reward that cannot change is read where it lies. */
static char *room_for_reward(const rr_table *table)
{
    const struct rri_schema *schema = rri_schema_of(table);
    const struct rri_column *column = &schema->columns[schema->reward];
    return malloc(column->storage == RRI_IN_BOX ? column->bytes : 1);
}

static struct walk begin_walk(const rr_table *table, uint32_t ring, char *reward)
{
    struct rri_bounds bounds = rri_ring_bounds(&table->rings[ring]);
    return (struct walk){table, &table->rings[ring], bounds, bounds.head, reward, false};
}

static size_t reward_elements(const rr_table *table)
{
    const struct rri_schema *schema = rri_schema_of(table);
    return schema->columns[schema->reward].bytes /
           rr_dtype_size(schema->fields[schema->reward].dtype);
}

/* Element `i` of each reward goes to `sums[i % count]`. */
static void sum_rewards(struct walk *walk, uint64_t first, double *sums, size_t count)
{
    const struct rri_schema *schema = rri_schema_of(walk->table);
    rr_dtype dtype = schema->fields[schema->reward].dtype;
    const struct rri_column *column = &schema->columns[schema->reward];
    size_t size = rr_dtype_size(dtype);
    size_t elements = reward_elements(walk->table);
    memset(sums, 0, count * sizeof *sums);
    for (uint64_t seq = first; seq < walk->end; seq++) {
        rri_scan_up(walk->table, walk->ring, seq, first, walk->end);
        const char *reward = walk->reward;
        /* All at once, or its elements could be of two updates. */
        if (column->storage == RRI_IN_BOX)
            rri_read_box(&walk->table->boxes, walk->ring, seq, column->offset, column->bytes,
                         walk->reward, &walk->damaged);
        else
            reward = rri_ring_row(walk->ring, seq, &walk->damaged) + column->offset;
        for (size_t i = 0; i < elements; i++)
            sums[count > 1 ? i : 0] += rri_read_number(dtype, reward + i * size);
    }
}

/* Sums up the next episode, and its rewards into 1 number or one for each element. False if no more
 * are held. */
static bool next_episode(struct walk *walk, rr_episode_summary *episode, double *sums, size_t count)
{
    const struct rri_ring *ring = walk->ring;
    struct rri_ring_snapshot snapshot = {.ring = ring, .bounds = &walk->bounds};
    while (walk->end > walk->bounds.oldest + 1 && !walk->damaged) {
        const char *last = rri_ring_row(ring, walk->end - 1, &walk->damaged);
        uint32_t length = rri_row_step(last);
        if (length == 0) {
            walk->end--;
            continue;
        }
        uint64_t first = rri_max(rri_sub_sat(walk->end, length), walk->bounds.oldest + 1);
        uint8_t ending = rri_ending(&snapshot, last, walk->end - 1, 1);
        sum_rewards(walk, first, sums, count);
        if (!rri_chunk_survived(ring, first)) {
            walk->bounds.oldest = rri_ring_bounds(ring).oldest;
            continue;
        }
        uint32_t streams = rri_settings_of(walk->table)->streams;
        uint64_t rows = (uint64_t)length + rri_rows_behind(&walk->table->config);
        *episode = (rr_episode_summary){
            .id = rri_id(walk->table, ring->index, first),
            .steps = (int64_t)(walk->end - first),
            .writer = (int32_t)(ring->index / streams),
            .stream = (int32_t)(ring->index % streams),
            .terminated = ending == RRI_TERMINATED,
            .truncated = ending == RRI_TRUNCATED,
            .whole = ending && walk->end >= walk->bounds.oldest + rows,
        };
        walk->end = first;
        return true;
    }
    return false;
}

struct list {
    rr_episode_summary *episodes;
    double *rewards;
    size_t elements; /* of each reward */
    size_t count;
    size_t room;
};

static int make_room(struct list *list)
{
    if (list->count < list->room)
        return RR_OK;
    list->room = 2 * list->room + 16;
    rr_episode_summary *episodes = realloc(list->episodes, list->room * sizeof *episodes);
    list->episodes = episodes ? episodes : list->episodes;
    double *rewards = realloc(list->rewards, list->room * list->elements * sizeof *rewards);
    list->rewards = rewards ? rewards : list->rewards;
    return episodes && rewards ? RR_OK : rri_fail_memory();
}

static void reverse(struct list *list)
{
    for (size_t a = 0, b = list->count; a + 1 < b--; a++) {
        rr_episode_summary episode = list->episodes[a];
        list->episodes[a] = list->episodes[b];
        list->episodes[b] = episode;
        for (size_t i = 0; i < list->elements; i++) {
            double reward = list->rewards[a * list->elements + i];
            list->rewards[a * list->elements + i] = list->rewards[b * list->elements + i];
            list->rewards[b * list->elements + i] = reward;
        }
    }
}

static int fill_list(const rr_table *table, struct list *list, char *reward)
{
    RRI_TRY(make_room(list));
    for (uint32_t ring = rri_ring_count(table); ring-- > 0;) {
        struct walk walk = begin_walk(table, ring, reward);
        while (next_episode(&walk, &list->episodes[list->count],
                            list->rewards + list->count * list->elements, list->elements)) {
            list->count++;
            RRI_TRY(make_room(list));
        }
        if (walk.damaged)
            return rri_fail_damaged(table);
    }
    reverse(list);
    return RR_OK;
}

int rr_list_episodes(const rr_table *table, rr_episode_summary **episodes, double **rewards,
                     size_t *count)
{
    RRI_REQUIRE(episodes);
    RRI_REQUIRE(rewards);
    RRI_REQUIRE(count);
    struct list list = {0};
    int status = rri_check_episodes(table, "list_episodes");
    if (status == RR_OK) {
        list.elements = reward_elements(table);
        char *reward = room_for_reward(table);
        status = reward ? fill_list(table, &list, reward) : rri_fail_memory();
        free(reward);
    }
    if (status < 0) {
        free(list.episodes);
        free(list.rewards);
        list = (struct list){0};
    }
    *episodes = list.episodes;
    *rewards = list.rewards;
    *count = list.count;
    return status;
}

/* The steps of an open episode are not summed, or stats would read all of an endless one. */
static void skip_open_episode(struct walk *walk)
{
    struct rri_ring_snapshot snapshot = {.ring = walk->ring, .bounds = &walk->bounds};
    if (walk->bounds.oldest < walk->bounds.head)
        walk->end = rri_end_of_complete(&snapshot);
}

void rri_put_recent_episodes(struct rri_json *json, const rr_table *table)
{
    if (!rri_json_open_if(json, "recent_episodes", rri_settings_of(table)->episodes))
        return;
    uint64_t bytes = table->shared.on_disk ? RECENT_BYTES_ON_DISK : RECENT_BYTES;
    uint64_t budget = rri_min(RECENT_STEPS, bytes / rri_min(rri_schema_of(table)->row.bytes, PAGE));
    uint64_t count = 0;
    uint64_t steps = 0;
    double returns = 0;
    char *reward = room_for_reward(table);
    json->failed |= !reward;
    uint32_t rings = rri_ring_count(table);
    for (uint32_t ring = 0; reward && ring < rings && steps < budget; ring++) {
        struct walk walk = begin_walk(table, ring, reward);
        skip_open_episode(&walk);
        uint64_t end = steps + rri_divide_up(budget - steps, rings - ring);
        rr_episode_summary episode;
        double sum;
        while (steps < end && next_episode(&walk, &episode, &sum, 1) && episode.whole) {
            count++;
            steps += (uint64_t)episode.steps;
            returns += sum;
        }
    }
    free(reward);
    rri_json_count(json, "count", count);
    rri_json_real(json, "mean_length", count ? (double)steps / (double)count : __builtin_nan(""));
    rri_json_real(json, "mean_return", count ? returns / (double)count : __builtin_nan(""));
    rri_json_close(json, "}");
}
