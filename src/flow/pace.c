#include "flow/pace.h"

#include "base/text.h"
#include "ring/bell.h"
#include "table/counts.h"

double rri_balance(const rr_table *table, uint64_t inserts)
{
    const struct rri_settings *settings = rri_settings_of(table);
    return ((double)inserts - (double)settings->min_size) * settings->samples_per_insert -
           (double)RRI_PEEK(&table->shared.control->paced_samples);
}

bool rri_shows_min_size(const rr_table *table)
{
    return rri_sampled(table) > RRI_PEEK(&table->shared.control->sampled_before_load) ||
           rr_size(table) >= rri_settings_of(table)->min_size;
}

bool rri_has_reached_min_size(rr_table *table)
{
    if (rri_settings_of(table)->min_size <= 1 || RRI_PEEK(&table->reached_min_size))
        return true;
    if (!rri_shows_min_size(table))
        return false;
    RRI_POKE(&table->reached_min_size, true);
    return true;
}

uint64_t rri_insert_allowance(rr_table *table, struct rri_insert_counter *counter)
{
    const struct rri_settings *settings = rri_settings_of(table);
    uint64_t inserts = rri_count_inserts(table, counter, false);
    double slack = settings->error_buffer - rri_balance(table, inserts);
    if (slack < 0 && rri_has_digest(table)) {
        inserts = rri_count_inserts(table, counter, true);
        slack = settings->error_buffer - rri_balance(table, inserts);
    }
    if (slack >= 0) {
        /* Writers do not see what the others have been allowed. With a share each, all that they
         * have yet to publish and count is one `error_buffer` at most. */
        double share = settings->writers > 1 ? settings->error_buffer / settings->writers : slack;
        double rows = (slack < share ? slack : share) / settings->samples_per_insert;
        return 1 + (rows < 0x1p62 ? (uint64_t)rows : UINT64_C(1) << 62);
    }
    /* Samplers that cannot draw will never catch up. */
    return inserts < RRI_PEEK(&table->shared.control->inserts_wanted) ||
           !rri_has_reached_min_size(table);
}

bool rri_may_sample(const rr_table *table, uint64_t *inserts)
{
    double least = -rri_settings_of(table)->error_buffer;
    if (rri_balance(table, *inserts) >= least)
        return true;
    *inserts = rri_inserted(table);
    return rri_balance(table, *inserts) >= least;
}

void rri_count_samples(const rr_table *table, uint64_t count)
{
    RRI_CRASH_POINT("sample.counting");
    atomic_fetch_add(&table->shared.control->paced_samples, count);
    rri_bell_ring(&table->shared.control->room_bell);
}

void rri_want_inserts(const rr_table *table)
{
    struct rri_control *control = table->shared.control;
    uint64_t wanted = rri_inserted(table) + 1;
    if (RRI_PEEK(&control->inserts_wanted) != wanted) {
        atomic_store(&control->inserts_wanted, wanted);
        rri_bell_ring(&control->room_bell);
    }
}

static void append_samplers(char *text, size_t size, const struct rri_shared_words *shared)
{
    struct rri_owner_summary summary = {0};
    for (uint32_t i = 0; i < rri_slots_used(shared) && rri_summary_has_room(&summary); i++) {
        if (RRI_PEEK(&shared->slots[i].kind) == RRI_SAMPLER_SLOT)
            rri_summary_add(&summary, rri_slot_owner(shared, i));
    }
    rri_append_summary(text, size, &summary, "sampler");
}

void rri_explain_pacing(const rr_table *table, bool writer, char *text, size_t size)
{
    double balance = rri_balance(table, rri_inserted(table));
    rri_append(
        text, size,
        "pacing in table \"%s\": %s are %.10g samples ahead of %s, and error_buffer is %.10g; ",
        table->name, writer ? "writers" : "samplers", writer ? balance : -balance,
        writer ? "samplers" : "writers", rri_settings_of(table)->error_buffer);
    if (writer)
        append_samplers(text, size, &table->shared);
    else
        rri_append_writers(text, size, table);
}
