#include "checked_table.h"

#include "codec/codec.h"
#include "format/layout.h"
#include "support/options.h"
#include "support/scratch.h"

#include <inttypes.h>
#include <stdio.h>

/* Just enough for what one call may bring, so that blocks change often. */
static uint64_t block_bytes(const struct checked_table *checked)
{
    const struct table_config *config = &checked->config;
    uint64_t rows = config->episodes ? 2 * (1 + checked_frames(checked)) : 1;
    uint64_t row =
        (config->compressed ? rri_encoding_room(config->frame_words * sizeof(uint64_t)) : 0) +
        (config->notes ? LONGEST_NOTE * sizeof(uint64_t) : 0);
    return row ? UINT64_C(1) << rri_log2_up(rri_max(rows * row + 1, 64)) : 0;
}

_Thread_local struct hearing checked_hearing;

static bool hear(void *context, rr_warning kind, const char *message)
{
    (void)context, (void)message;
    checked_hearing.kinds |= 1U << kind;
    return checked_hearing.refuses;
}

static bool is_on_disk(const struct table_config *config)
{
    return config->on_disk && !config->stall_timeout_ns;
}

void checked_create(struct checked_table *checked)
{
    rr_set_warning_hook(hear, NULL);
    const struct table_config *config = &checked->config;
    const rr_field fields[] = {
        [OBS] = {.name = "obs",
                 .dtype = config->continuous ? RR_FLOAT64 : RR_UINT64,
                 .ndim = 2,
                 .shape = {checked_frames(checked), config->frame_words},
                 .stacked = config->stacked,
                 .compress = config->compressed},
        [ACTION] = {.name = "action",
                    .dtype = RR_UINT64,
                    .ndim = 1,
                    .shape = {4},
                    .align = config->align,
                    .is_mutable = config->changing},
        [REWARD] = {.name = "reward",
                    .dtype = RR_FLOAT32,
                    .is_mutable = checked_reward_is_mutable(config)},
        [NOTE] = {.name = "note",
                  .dtype = config->text ? RR_UINT8 : RR_UINT64,
                  .ndim = 1,
                  .shape = {RR_VARIABLE},
                  .text = config->text},
    };
    uint64_t block = block_bytes(checked);
    char file[300];
    snprintf(file, sizeof file, "%s/%s.table", scratch_dir(), config->remote ? "far" : "near");
    const rr_create_opts *opts =
        CREATE(.writers = config->writers, .streams = config->streams, .readers = 24,
               .leases = config->leases, .stall_timeout_ns = config->stall_timeout_ns,
               .samples_per_insert = config->paced ? 8 : 0,
               .error_buffer = config->paced ? 4000 : 0, .consumers = NAMES(CHECKED_CONSUMER),
               .consumer_count = config->consumer, .chunk_rows = config->chunk_rows,
               .episodes = config->episodes, .prioritized = config->prioritized,
               .remote = config->remote, .file = is_on_disk(config) ? file : NULL,
               .block_bytes = block,
               .memory = block * (RRI_SPARE_BLOCKS + config->blocks) * checked_rings(checked));
    uint64_t capacity = (uint64_t)config->ring_rows * checked_rings(checked);
    OK(rr_create(fields, checked_fields(checked), capacity, opts, &checked->table));
}

rr_table *checked_open(const struct checked_table *checked, bool monitor)
{
    const char *file = rr_table_opts(checked->table)->file;
    rr_table *table;
    OK(rr_open(file ? NULL : rr_table_name(checked->table), OPEN(.monitor = monitor, .file = file),
               &table));
    return table;
}

void checked_remove(const struct checked_table *checked)
{
    if (rr_table_opts(checked->table)->file)
        OK(rr_remove_file(rr_table_opts(checked->table)->file));
    rr_close(checked->table);
}

const char *checked_describe(const struct table_config *config)
{
    static char text[200];
    snprintf(text, sizeof text,
             "%s%s%s%s%s%s%s%s%s%s, %ux%u rings of %u in chunks of %u, %u leases, %u words, "
             "stacked %u, stall %" PRId64,
             config->episodes ? "episodes" : "rows", config->prioritized ? ", prioritized" : "",
             config->consumer ? ", consumer" : "", config->paced ? ", paced" : "",
             config->compressed ? ", compressed" : "", config->notes ? ", notes" : "",
             config->text ? " of text" : "", config->continuous ? ", floats" : "",
             config->changing ? ", changing" : "", is_on_disk(config) ? ", on a disk" : "",
             config->writers, config->streams, config->ring_rows, config->chunk_rows,
             config->leases, config->frame_words, config->stacked, config->stall_timeout_ns);
    return text;
}

void checked_enter_cut(const struct checked_table *checked, uint32_t ring, uint64_t head)
{
    atomic_store(&checked->ledgers[ring].cuts[head % CUTS], head);
}

uint64_t checked_cut_near(const struct checked_table *checked, uint32_t ring, uint64_t head)
{
    return atomic_load(&checked->ledgers[ring].cuts[head % CUTS]);
}
