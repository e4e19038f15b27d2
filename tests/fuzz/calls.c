/* Sequences of calls, each of whose results is compared with the model's. */
#include "calls.h"

#include "flow/consumer.h"

#include <math.h>

#define ROOM 12

static struct table_config take_config(struct input *input)
{
    struct table_config config = {.salt = take_below(input, 256)};
    uint64_t features = take_below(input, 256);
    config.episodes = features & 1;
    config.prioritized = features & 2;
    config.consumer = (features >> 2 & 3) == 3;
    config.changing = (features >> 2 & 3) == 2 || (config.consumer && config.salt & 8);
    config.compressed = (features >> 4 & 3) == 3;
    config.notes = (features >> 6 & 3) == 3;
    config.text = config.notes && config.salt & 1;
    config.continuous = config.salt & 2;
    config.rising = config.salt & 16;
    config.align = config.salt & 64 ? 16 << (config.salt >> 7) * 2 : 0;
    config.on_disk = config.salt % 16 == 11;
    config.writers = 1 + take_bool(input);
    config.streams = 1 + (uint32_t)take_below(input, MOST_STREAMS);
    config.stacked = config.episodes ? (uint32_t)take_below(input, 4) : 0;
    config.chunk_rows = 1U << take_below(input, 5);
    config.leases = (uint32_t)take_below(input, 3);
    config.frame_words = 1 + (uint32_t)take_below(input, 20);
    config.episode_steps = 1 + (uint32_t)take_below(input, 16);
    uint32_t reset = config.episodes ? (uint32_t)rri_max(config.stacked, 1) : 0;
    uint32_t least = 1 + reset * (config.consumer ? 2 : 1);
    config.ring_rows = least + (uint32_t)take_below(input, 40);
    config.blocks = (uint32_t)rri_max(least, 2) + take_bool(input);
    return config;
}

bool is_named(const struct game *game, const struct reader *reader)
{
    return reader == &game->readers[1] && game->checked->config.consumer;
}

/* Whether a stream's next `rows` would evict what the consumer still needs. */
static bool is_held_up(const struct game *game, uint32_t ring, uint64_t rows)
{
    uint64_t needed = rri_sub_sat(game->acknowledged[ring], checked_behind(game->checked));
    return game->checked->config.consumer &&
           game->model.rings[ring].head + rows > needed + game->checked->config.ring_rows;
}

static void write_some(struct game *game)
{
    const struct table_config *config = &game->checked->config;
    struct checked_writer *writer = &game->writers[take_below(game->input, config->writers)];
    uint32_t first = writer->seat * config->streams;
    for (uint32_t i = 0; i < config->streams; i++) {
        if (game->model.rings[first + i].head + MOST_EXTENDED > MOST_MODEL_ROWS)
            return;
    }
    if (!writer->handle) {
        writer->autoreset = (rr_autoreset)(RR_AUTORESET_NEXT_STEP + take_below(game->input, 3));
        checked_writer_open(writer);
    }
    int status =
        checked_writer_write(writer, (uint16_t)take_below(game->input, 256), &(uint64_t){0});
    bool may_wait = config->consumer && game->checked->table->heaps;
    for (uint32_t i = 0; i < config->streams; i++) {
        uint64_t oldest = model_oldest(&game->model, first + i);
        CHECK(!config->consumer ||
              oldest <= rri_sub_sat(game->acknowledged[first + i], checked_behind(game->checked)));
        may_wait |= is_held_up(game, first + i, writer->needed[i]);
    }
    CHECK(status == RR_OK || may_wait);
}

struct moment take_row(struct game *game)
{
    uint32_t ring = (uint32_t)take_below(game->input, checked_rings(game->checked));
    return (struct moment){
        ring, rri_sub_sat(game->model.rings[ring].head, take_below(game->input, 48)), 0};
}

static struct drawer *take_drawer(struct game *game)
{
    struct drawer *drawer = &game->drawers[take_bool(game->input)];
    if (drawer->sampler)
        return drawer;
    rr_sampler_opts shape = views_shape(game->checked, (uint16_t)take_below(game->input, 1 << 16));
    bool fits = views_rows(game->checked, &shape) <= game->checked->config.ring_rows;
    EQ(rr_sampler_open(game->checked->table, &shape, &drawer->sampler), fits ? RR_OK : RR_INVALID);
    if (!fits)
        return NULL;
    views_of_sampler(&drawer->views, game->checked, &shape, drawer->sampler, ROOM);
    return drawer;
}

struct counts {
    uint64_t views;
    double total;
    double least;
};

static struct counts weigh(const struct game *game, const rr_sampler_opts *shape)
{
    struct counts counts = {.least = INFINITY};
    for (uint32_t ring = 0; ring < checked_rings(game->checked); ring++) {
        const struct model_ring *rows = &game->model.rings[ring];
        for (uint64_t seq = model_oldest(&game->model, ring); seq < rows->head; seq++) {
            if (!model_can_draw(&game->model, shape, ring, seq))
                continue;
            double weight = shape->alpha == RR_UNSET ? 1 : rows->rows[seq].priority;
            counts.views++;
            counts.total += weight;
            counts.least = weight > 0 ? fmin(counts.least, weight) : counts.least;
        }
    }
    return counts;
}

/* Draws with no room for the notes, and then puts the sampler back. Returns whether `ids` has the
 * draw, which the next call must then repeat. */
static bool draw_without_room(struct drawer *drawer, size_t count, bool keep_draw, int64_t *ids)
{
    struct views *views = &drawer->views;
    uint64_t state = rr_sampler_state(drawer->sampler);
    int status =
        rr_sample(drawer->sampler, count, views_without_room(views, count), views->output_count,
                  SAMPLE(.timeout_ns = 0, .ids = ids, .keep_draw = keep_draw));
    CHECKF(status == RR_OK || status == RR_TOO_SMALL, "%s", rr_last_error());
    bool is_drawn = status == RR_OK || keep_draw;
    EQ(rr_sampler_state(drawer->sampler) != state, is_drawn);
    rr_sampler_set_state(drawer->sampler, state);
    return is_drawn;
}

static void sample_some(struct game *game)
{
    struct drawer *drawer = take_drawer(game);
    if (!drawer)
        return;
    struct views *views = &drawer->views;
    struct counts counts = weigh(game, &views->shape);
    uint64_t available = counts.views;
    if (take_bool(game->input))
        OK(rr_available(drawer->sampler, &available));
    EQ(available, counts.views);

    double probabilities[ROOM];
    float weights[ROOM];
    bool weighted = views->shape.alpha != RR_UNSET;
    size_t count = 1 + take_below(game->input, ROOM);
    const rr_sample_opts *opts =
        SAMPLE(.timeout_ns = 0, .ids = views->ids, .beta = 1, .normalize = RR_NORMALIZE_TABLE,
               .probabilities = weighted ? probabilities : NULL,
               .weights = weighted ? weights : NULL);
    int64_t kept[ROOM];
    bool is_kept = views->notes && counts.total > 0 && count % 2 &&
                   draw_without_room(drawer, count, count % 4 == 1, kept);
    int status =
        rr_sample(drawer->sampler, count, views_for(views, count), views->output_count, opts);
    EQ(status, counts.total > 0 ? RR_OK : RR_TIMEOUT);
    CHECK(!is_kept || memcmp(kept, views->ids, count * sizeof *kept) == 0);
    count = status == RR_OK ? count : 0;
    model_check_views(&game->model, views, count);
    for (size_t i = 0; weighted && i < count; i++) {
        struct moment at = views_moment(views, i);
        double priority = game->model.rings[at.ring].rows[at.seq].priority;
        NEAR(probabilities[i], priority / counts.total);
        NEAR(weights[i], counts.least / priority);
    }
}

static void get_one(struct game *game)
{
    struct drawer *drawer = take_drawer(game);
    if (!drawer)
        return;
    struct views *views = &drawer->views;
    struct moment at = take_row(game);
    views->ids[0] = checked_id(game->checked, at);
    bool drawable = model_can_draw(&game->model, &views->shape, at.ring, at.seq);
    EQ(rr_get(drawer->sampler, views->ids, 1, views_for(views, 1), views->output_count),
       drawable ? RR_OK : RR_EVICTED);
    model_check_views(&game->model, views, drawable);
}

/* Often enough, with many duplicates, to lap a sampler's place in the log. */
static void update_some(struct game *game)
{
    struct moment at = take_row(game);
    if (!game->checked->config.prioritized || !model_counts(&game->model, at.ring, at.seq))
        return;
    int64_t ids[100];
    double priorities[COUNT(ids)];
    size_t count = 1 + take_below(game->input, take_rarely(game->input) ? COUNT(ids) : 2);
    uint64_t last = take_below(game->input, 256);
    for (size_t i = 0; i < count; i++) {
        ids[i] = checked_id(game->checked, at);
        priorities[i] = (double)(last + count - 1 - i);
    }
    size_t updated;
    OK(rr_update_priorities(game->checked->table, ids, priorities, count, &updated));
    EQ(updated, model_holds(&game->model, at.ring, at.seq) ? count : 0);
    game->model.rings[at.ring].rows[at.seq].priority = (double)last;
}

static struct action action_of(const struct game *game, struct moment at, uint32_t version)
{
    uint64_t serial = 0;
    for (uint64_t seq = 0; seq < at.seq; seq++)
        serial += model_counts(&game->model, at.ring, seq);
    if (model_counts(&game->model, at.ring, at.seq))
        at.step = game->model.rings[at.ring].rows[at.seq].step;
    return with_version(checked_action(game->checked, at, serial), version);
}

/* Any rows, evicted or of resets too. One that was never written has the whole call refused. */
static void change_some(struct game *game)
{
    const struct checked_table *checked = game->checked;
    if (take_rarely(game->input)) {
        rr_updater_close(game->updater);
        game->updater = NULL;
    }
    if (!game->updater)
        OK(rr_updater_open(checked->table, NULL, &game->updater));
    struct moment rows[ROOM];
    int64_t ids[ROOM];
    struct action actions[ROOM];
    size_t count = 1 + take_below(game->input, 4);
    bool valid = true;
    for (size_t i = 0; i < count; i++) {
        rows[i] = take_row(game);
        ids[i] = checked_id(checked, rows[i]);
        actions[i] = action_of(game, rows[i], (uint32_t)(game->input->size * ROOM + i));
        valid &= rows[i].seq < game->model.rings[rows[i].ring].head;
    }
    const rr_buf values[MOST_FIELDS] = {[ACTION] = {actions, count * sizeof *actions}};
    bool updated[ROOM];
    EQ(rr_update(game->updater, ids, count, values, checked_fields(checked), updated),
       valid ? RR_OK : RR_INVALID);
    for (size_t i = 0; valid && i < count; i++) {
        EQ(updated[i], model_holds(&game->model, rows[i].ring, rows[i].seq));
        if (updated[i])
            game->model.rings[rows[i].ring].rows[rows[i].seq].version = version_of(&actions[i]);
    }
}

uint64_t next_for(const struct game *game, const struct reader *reader, uint32_t ring)
{
    uint64_t seq = reader->cursors[ring];
    while (seq < game->model.rings[ring].head &&
           !model_can_draw(&game->model, &reader->views.shape, ring, seq))
        seq++;
    return seq;
}

struct reader *take_reader(struct game *game)
{
    struct reader *reader = &game->readers[take_bool(game->input)];
    if (reader->follower)
        return reader;
    bool named = is_named(game, reader);
    bool newest = !named && take_bool(game->input);
    rr_follower_opts opts = *FOLLOWER(.consumer = named ? CHECKED_CONSUMER : NULL,
                                      .start = newest ? RR_START_NEWEST : RR_START_OLDEST);
    if (game->checked->config.salt & 4 << (reader - game->readers))
        views_ask_for_first(game->checked, &opts);
    reader->is_monitor = reader == game->readers && game->checked->config.salt & 32;
    rr_table *table = game->checked->table;
    if (reader->is_monitor)
        table = checked_open(game->checked, true);
    OK(rr_follower_open(table, &opts, &reader->follower));
    if (reader->is_monitor)
        rr_close(table);
    views_of_follower(&reader->views, game->checked, reader->follower, ROOM);
    for (uint32_t ring = 0; ring < checked_rings(game->checked); ring++) {
        uint64_t head = game->model.rings[ring].head;
        uint64_t oldest = model_oldest(&game->model, ring) + checked_behind(game->checked);
        reader->cursors[ring] = named    ? game->acknowledged[ring]
                                : newest ? head
                                         : rri_min(oldest, head);
    }
    return reader;
}

/* A consumer may or may not have passed the resets after its last step: the table says which. */
void note_acknowledged(struct game *game, const struct reader *reader, const uint64_t *least)
{
    for (uint32_t ring = 0; is_named(game, reader) && ring < checked_rings(game->checked); ring++) {
        uint64_t cursor = *rri_cursor(game->checked->table, 0, ring);
        CHECK(cursor >= game->acknowledged[ring]);
        for (uint64_t seq = rri_min(cursor, least[ring]); seq < rri_max(cursor, least[ring]); seq++)
            CHECK(!model_counts(&game->model, ring, seq));
        game->acknowledged[ring] = cursor;
    }
}

void pass_to(const struct game *game, struct reader *reader, uint32_t ring, uint64_t end)
{
    for (; reader->cursors[ring] < end; reader->cursors[ring]++)
        reader->lost += model_counts(&game->model, ring, reader->cursors[ring]);
}

static void deliver(const struct game *game, struct reader *reader, struct moment at, size_t count)
{
    EQ(at.seq, next_for(game, reader, at.ring));
    pass_to(game, reader, at.ring, at.seq);
    reader->cursors[at.ring] += count;
}

static void check_first(const struct game *game, struct reader *reader, size_t view)
{
    struct moment at = views_moment(&reader->views, view);
    bool continues = at.seq > 0 && at.seq == reader->successors[at.ring] &&
                     !game->model.rings[at.ring].rows[at.seq].opens;
    EQ(reader->views.breaks[view], !continues);
    reader->successors[at.ring] = at.seq + 1;
}

static void read_some(struct game *game)
{
    struct reader *reader = take_reader(game);
    struct views *views = &reader->views;
    struct reader before = *reader;
    size_t most = 1 + take_below(game->input, ROOM);
    size_t count;
    OK(rr_read(reader->follower, most, views_for(views, most), views->output_count, 0, views->ids,
               &count));
    note_acknowledged(game, reader, before.cursors);
    model_check_views(&game->model, views, count);
    for (size_t i = 0; i < count; i++)
        deliver(game, reader, views_moment(views, i), 1);
    for (size_t i = 0; views->breaks && i < count; i++)
        check_first(game, reader, i);
    /* A read that had room to spare has looked at every ring. */
    for (uint32_t ring = 0; count < most && ring < checked_rings(game->checked); ring++) {
        EQ(next_for(game, reader, ring), game->model.rings[ring].head);
        pass_to(game, reader, ring, game->model.rings[ring].head);
    }
    if (count < most || !game->checked->config.episodes)
        EQ(rr_follower_lost(reader->follower), reader->lost);
    if (take_bool(game->input)) {
        OK(rr_ack(reader->follower));
        note_acknowledged(game, reader, reader->cursors);
    }
}

static void lease_some(struct game *game)
{
    const struct checked_table *checked = game->checked;
    rr_lease **lease = &game->leases[take_below(game->input, COUNT(game->leases))];
    if (checked->config.episodes || checked->table->heaps || !checked->config.leases)
        return;
    rr_lease_release(*lease);
    *lease = NULL;
    struct reader *reader = take_reader(game);
    if (reader->is_monitor) {
        FAILS(rr_lease_rows(reader->follower, 1, 0, lease), RR_INVALID, "monitor");
        return;
    }
    if (checked->config.changing) {
        FAILS(rr_lease_rows(reader->follower, 1, 0, lease), RR_INVALID, "mutable");
        return;
    }
    if (reader->views.breaks) {
        FAILS(rr_lease_rows(reader->follower, 1, 0, lease), RR_INVALID, "\"first\"");
        return;
    }
    size_t held = 0;
    for (size_t i = 0; i < COUNT(game->leases); i++)
        held += game->leases[i] != NULL;
    bool has_rows = false;
    for (uint32_t ring = 0; ring < checked_rings(checked); ring++)
        has_rows |= reader->cursors[ring] < game->model.rings[ring].head;
    int status = rr_lease_rows(reader->follower, 1 + take_below(game->input, ROOM), 0, lease);
    note_acknowledged(game, reader, reader->cursors);
    EQ(status, has_rows && held == checked->config.leases ? RR_BUSY : RR_OK);
    EQ(*lease != NULL, has_rows && status == RR_OK);
    if (*lease)
        deliver(game, reader, lease_check(checked, *lease), rr_lease_count(*lease));
}

static void take_latest(struct game *game)
{
    const struct checked_table *checked = game->checked;
    struct views views;
    views_of_latest(&views, checked);
    struct moment after = take_row(game);
    const rr_latest_opts *opts =
        LATEST(.writer = after.ring / checked->config.streams,
               .stream = after.ring % checked->config.streams, .after = checked_id(checked, after));
    OK(rr_latest(checked->table, views_for(&views, 1), views.output_count, opts, views.ids));
    int64_t newest = -1;
    for (struct moment at = later(after, 1); at.seq < game->model.rings[at.ring].head; at.seq++)
        newest = model_can_draw(&game->model, &views.shape, at.ring, at.seq)
                     ? checked_id(checked, at)
                     : newest;
    EQ(views.ids[0], newest);
    model_check_views(&game->model, &views, newest >= 0);
    views_close(&views);
}

static void count_all(struct game *game)
{
    size_t count;
    int64_t *ids = held_ids(game->checked->table, &count);
    size_t held = 0;
    uint64_t inserted = 0;
    for (struct moment at = {0}; at.ring < checked_rings(game->checked); at.ring++) {
        for (at.seq = 0; at.seq < game->model.rings[at.ring].head; at.seq++) {
            inserted += model_counts(&game->model, at.ring, at.seq);
            if (model_holds(&game->model, at.ring, at.seq))
                CHECK(held < count && ids[held++] == checked_id(game->checked, at));
        }
    }
    rr_counters counters = {.size = sizeof counters};
    OK(rr_count(game->checked->table, &counters));
    EQ(count, held);
    EQ(counters.held, held);
    EQ(counters.inserted, inserted);
    OK(rr_check(game->checked->table, NULL, NULL));
    for (size_t i = 0; i < COUNT(game->leases); i++) {
        if (game->leases[i])
            lease_check(game->checked, game->leases[i]);
    }
}

static void close_handle(struct game *game, size_t which)
{
    size_t side = which % 2;
    uint32_t streams = game->checked->config.streams;
    if (which / 2 == 0) {
        checked_writer_close(&game->writers[side]);
        for (uint32_t i = 0; i < streams; i++)
            game->model.rings[side * streams + i].left = true;
    } else if (which / 2 == 1) {
        rr_sampler_close(game->drawers[side].sampler);
        views_close(&game->drawers[side].views);
        game->drawers[side] = (struct drawer){0};
    } else {
        rr_follower_close(game->readers[side].follower);
        views_close(&game->readers[side].views);
        game->readers[side] = (struct reader){0};
    }
}

#define HANDLES 6

static void close_one(struct game *game)
{
    close_handle(game, take_below(game->input, HANDLES));
}

void fuzz(struct input *input)
{
    static void (*const moves[])(struct game *) = {
        write_some, write_some,  write_some,  write_some, write_some,  write_some,
        write_some, sample_some, sample_some, get_one,    update_some, read_some,
        lease_some, take_latest, count_all,   close_one,
    };
    /* Not from the heap, which would not align the ledgers. */
    static struct game only;
    struct game *game = memset(&only, 0, sizeof only);
    game->input = input;
    game->checked = &game->model.checked;
    /* Apart from the game, since each is set before it is read, and zeroing them takes long. */
    static struct model_row rows[MOST_RINGS][MOST_MODEL_ROWS];
    for (size_t i = 0; i < MOST_RINGS; i++)
        game->model.rings[i].rows = rows[i];

    game->model.checked =
        (struct checked_table){.config = take_config(input), .ledgers = game->ledgers};
    checked_create(&game->model.checked);
    for (uint32_t seat = 0; seat < COUNT(game->writers); seat++)
        game->writers[seat] = (struct checked_writer){
            .checked = game->checked, .seat = seat, .wrote = model_add, .context = &game->model};
    while (input->size) {
        uint64_t choice = take_below(input, 256);
        if (choice >= 192 && choice < 224 && game->checked->config.changing)
            change_some(game);
        else
            (choice >= 224 ? steer_follower : moves[choice % COUNT(moves)])(game);
    }
    count_all(game);
    for (size_t which = 0; which < HANDLES; which++)
        close_handle(game, which);
    for (size_t i = 0; i < COUNT(game->leases); i++)
        rr_lease_release(game->leases[i]);
    for (size_t i = 0; i < COUNT(game->places); i++)
        rr_free(game->places[i].state.data);
    rr_updater_close(game->updater);
    checked_remove(game->checked);
}
