#include "model.h"

void model_add(void *context, struct moment row)
{
    struct model *model = context;
    struct model_ring *ring = &model->rings[row.ring];
    EQ(row.seq, ring->head);
    ring->rows[ring->head++] = (struct model_row){
        .step = row.step,
        .opens = ring->left || (model->checked.config.episodes && row.step <= 0),
        .priority = checked_priority(&model->checked, row),
    };
    ring->left = false;
}

/* What a heap evicts depends on how well values compress, so the model takes the table's word. */
uint64_t model_oldest(const struct model *model, uint32_t ring)
{
    return rri_max(rri_sub_sat(model->rings[ring].head, model->checked.config.ring_rows),
                   checked_tail(&model->checked, ring));
}

bool model_counts(const struct model *model, uint32_t ring, uint64_t seq)
{
    return seq < model->rings[ring].head &&
           (!model->checked.config.episodes || model->rings[ring].rows[seq].step > 0);
}

bool model_holds(const struct model *model, uint32_t ring, uint64_t seq)
{
    return model_counts(model, ring, seq) &&
           seq >= model_oldest(model, ring) + model->checked.config.episodes;
}

/* The rows from `seq` on that are of its episode, or of its writer's tenure. */
static uint64_t run_from(const struct model_ring *ring, uint64_t seq)
{
    uint64_t end = seq + 1;
    while (end < ring->head && !ring->rows[end].opens)
        end++;
    return end - seq;
}

static bool ends_episode(const struct model *model, uint32_t index, uint64_t seq)
{
    const struct model_ring *ring = &model->rings[index];
    bool cut = seq + 1 == ring->head ? ring->left : ring->rows[seq + 1].opens;
    return model->checked.config.episodes &&
           (cut || checked_ending(&model->checked, (struct moment){index, seq, 0}) != GOES_ON);
}

bool model_can_draw(const struct model *model, const rr_sampler_opts *shape, uint32_t ring,
                    uint64_t seq)
{
    if (!model_counts(model, ring, seq))
        return false;
    uint64_t step = (uint64_t)model->rings[ring].rows[seq].step;
    uint64_t behind = rri_max(checked_behind(&model->checked), rri_min(shape->stack, step));
    if (seq < model_oldest(model, ring) + behind || (step ? step - 1 : seq) % shape->period != 0)
        return false;
    uint64_t length = rri_max(shape->length, 1);
    uint64_t run = run_from(&model->rings[ring], seq);
    uint64_t successors = ends_episode(model, ring, seq + run - 1) ? 0 : shape->n_step - 1;
    return shape->partial || run >= length + successors;
}

void model_check_views(const struct model *model, const struct views *views, size_t count)
{
    views_check(views, count);
    uint64_t length = rri_max(views->shape.length, 1);
    for (size_t view = 0; view < count; view++) {
        struct moment at = views_moment(views, view);
        CHECK(model_can_draw(model, &views->shape, at.ring, at.seq));
        uint64_t run = run_from(&model->rings[at.ring], at.seq);
        for (uint64_t offset = 0, cell = view * length; offset < length; offset++, cell++) {
            EQ(!views->mask || views->mask[cell], offset < run);
            if (offset < run)
                EQ(version_of(&views->actions[cell]),
                   model->rings[at.ring].rows[at.seq + offset].version);
            if (offset >= run || !views->truncated)
                continue;
            uint64_t steps = rri_min(views->shape.n_step, run - offset);
            EQ(views->steps ? views->steps[cell] : 1, steps);
            EQ(views->terminated[cell] || views->truncated[cell],
               ends_episode(model, at.ring, at.seq + offset + steps - 1));
        }
    }
}
