#include "session.h"

#include "json.h"
#include "table/table.h"

#define MOST_BYTES (256 << 10)

static bool hear_warning(void *context, rr_warning kind, const char *message)
{
    struct session *session = context;
    CHECK(kind <= RR_WARN_THREADS && is_clean_line(message) && !session->refused);
    session->refused = take_rarely(session->input);
    if (session->hearing) {
        CHECKF(!(*session->hearing & 1U << kind), "a writer warned again: %s", message);
        *session->hearing |= (unsigned)!session->refused << kind;
    }
    return session->refused;
}

bool session_check(struct session *session, int status)
{
    EQ(status == RR_INTERRUPTED, session->refused);
    session->refused = false;
    CHECKF(status <= 0 && status >= RR_TOO_SMALL, "%d is no status", status);
    CHECKF(status != RR_SYSTEM && (status != RR_CORRUPT || session->damaged), "%s",
           rr_last_error());
    /* For what it checks of the message. */
    check_status(__FILE__, __LINE__, "a call", status, status, NULL);
    return status == RR_OK;
}

int64_t session_timeout(struct session *session)
{
    return take_rarely(session->input) ? RR_SECOND / 5 * ((int)take_below(session->input, 3) - 1)
                                       : 0;
}

bool is_variable(const rr_field *field)
{
    bool variable = false;
    for (uint32_t i = 0; i < field->ndim; i++)
        variable |= field->shape[i] == RR_VARIABLE;
    return variable;
}

rr_buf *session_buffers(struct session *session, const rr_field *fields, size_t field_count,
                        size_t count, bool outputs)
{
    rr_buf *buffers = new_zeroed(field_count, sizeof *buffers);
    size_t total = 0;
    for (size_t i = 0; i < field_count; i++) {
        size_t bytes = rr_field_bytes(&fields[i]);
        if (bytes > MOST_BYTES || (total += bytes * count) > MOST_BYTES)
            return NULL;
        bytes *= count;
        if (outputs && is_variable(&fields[i]))
            bytes += take_rarely(session->input) ? take_below(session->input, 1000) : 8 * bytes;
        buffers[i] = (rr_buf){new_zeroed(bytes, 1), bytes};
    }
    if (field_count && take_below(session->input, 256) == 13)
        buffers[take_below(session->input, field_count)].size /= 2;
    return buffers;
}

/* Whatever was read from a field of text is UTF-8, unless the table was damaged. */
static void check_texts(const struct session *session, const rr_field *outputs, const rr_buf *out,
                        size_t output_count, size_t count)
{
    for (size_t i = 0; !session->damaged && i < output_count; i++) {
        size_t values = outputs[i].text ? count * rr_field_bytes(&outputs[i]) / sizeof *out : 0;
        for (size_t j = 0; j < values; j++)
            CHECK(is_utf8(((const rr_buf *)out[i].data)[j]));
    }
}

/* Usually below `usual`. */
static uint32_t take_option(struct input *input, uint32_t usual)
{
    return (uint32_t)(take_rarely(input) ? take_edgy(input) : take_below(input, usual));
}

const char *const *session_take_names(struct session *session, size_t *count)
{
    static const char *const outputs[] = {"next_obs", "truncated", "discount",
                                          "mask",     "obs",       "first"};
    size_t field_count;
    const rr_field *fields = rr_table_fields(session->table, &field_count);
    *count = take_below(session->input, 3);
    const char **names = new_zeroed(*count, sizeof *names);
    for (size_t i = 0; i < *count; i++) {
        size_t which = take_below(session->input, field_count + COUNT(outputs) + 1);
        names[i] = which < field_count                    ? fields[which].name
                   : which < field_count + COUNT(outputs) ? outputs[which - field_count]
                                                          : take_text(session->input);
    }
    return names;
}

static const uint32_t *take_list(struct input *input, size_t *count)
{
    *count = take_below(input, 4);
    uint32_t *list = new_zeroed(*count, sizeof *list);
    for (size_t i = 0; i < *count; i++)
        list[i] = take_option(input, 3);
    return list;
}

static void open_sampler(struct session *session, rr_sampler **sampler)
{
    struct input *input = session->input;
    const rr_create_opts *made = rr_table_opts(session->table);
    rr_sampler_opts opts = *SAMPLER(.seeded = true);
    bool offsets = take_below(input, 4) == 3;
    if (offsets)
        session_take_offsets(session, &opts);
    if ((made->episodes && !offsets) || take_rarely(input)) {
        opts.stack = take_bool(input) ? take_option(input, 5) : 0;
        opts.pad = (rr_pad)take_option(input, 3);
        opts.n_step = take_option(input, 3) + 1;
        opts.gamma = take_rarely(input) ? take_real(input) : 0.5;
    }
    if (offsets ? take_rarely(input) : take_bool(input)) {
        opts.length = take_option(input, 5);
        opts.period = take_rarely(input) ? take_edgy(input) : 1;
    }
    if ((made->prioritized || take_rarely(input)) && take_bool(input)) {
        opts.alpha = take_real(input);
        opts.epsilon = take_real(input);
    }
    if (take_rarely(input))
        opts.fields = session_take_names(session, &opts.field_count);
    if (take_rarely(input))
        opts.writers = take_list(input, &opts.writer_count);
    if (take_rarely(input))
        opts.stacks = take_list(input, &opts.stack_count);
    uint64_t starts = take_below(input, 8);
    opts.complete = starts == 5 || starts == 7;
    opts.from_start = starts >= 6;
    opts.partial = take_bool(input);
    opts.paced = take_bool(input);
    session_check(session, rr_sampler_open(session->table, &opts, sampler));
}

static void open_follower(struct session *session, rr_follower **follower)
{
    struct input *input = session->input;
    const rr_create_opts *made = rr_table_opts(session->table);
    rr_follower_opts opts = *FOLLOWER(.timeout_ns = session_timeout(session));
    if (made->consumer_count && take_bool(input))
        opts.consumer = made->consumers[take_below(input, made->consumer_count)];
    else
        opts.start = (rr_start)take_option(input, 2);
    if (take_rarely(input))
        opts.fields = session_take_names(session, &opts.field_count);
    if (take_rarely(input))
        opts.writers = take_list(input, &opts.writer_count);
    opts.length = take_below(input, 4) == 3 ? take_option(input, 5) : 0;
    session_check(session, rr_follower_open(session->table, &opts, follower));
}

/* With `keep_draw`, a batch that found too little room was drawn all the same. */
static void get_kept_draw(struct session *session, rr_sampler *sampler, size_t count)
{
    size_t output_count;
    const rr_field *outputs = rr_sampler_outputs(sampler, &output_count);
    rr_buf *out = session_buffers(session, outputs, output_count, count, true);
    int status = rr_get(sampler, session->ids, count, out, output_count);
    CHECKF(status != RR_EVICTED || session->damaged, "%s", rr_last_error());
    if (session_check(session, status))
        check_texts(session, outputs, out, output_count, count);
}

rr_sampler *session_take_sampler(struct session *session)
{
    rr_sampler **sampler = &session->samplers[take_below(session->input, COUNT(session->samplers))];
    if (!*sampler)
        open_sampler(session, sampler);
    return *sampler;
}

static void sample_or_get(struct session *session)
{
    struct input *input = session->input;
    rr_sampler *sampler = session_take_sampler(session);
    size_t count = take_rarely(input) ? take_below(input, 600) : take_below(input, 8) + 1;
    size_t output_count;
    const rr_field *outputs = rr_sampler_outputs(sampler, &output_count);
    rr_buf *out = session_buffers(session, outputs, output_count, count, true);
    rr_sample_opts opts = *SAMPLE(.timeout_ns = session_timeout(session));
    opts.ids = count <= COUNT(session->ids) ? session->ids : NULL;
    if (take_below(input, 4) == 1) {
        opts.probabilities = new_zeroed(count, sizeof *opts.probabilities);
        opts.weights = new_zeroed(count, sizeof *opts.weights);
        opts.beta = take_real(input);
        opts.normalize = (rr_normalize)take_option(input, 3);
    }
    uint64_t way = opts.ids ? take_below(input, 4) : 0;
    opts.keep_draw = way == 2;
    /* With no room for the values of variable length, so that there is a draw to keep. */
    if (opts.keep_draw && rr_table_opts(session->table)->memory && count % 2)
        out = session_buffers(session, outputs, output_count, count, false);
    int status = way == 1 ? rr_get(sampler, opts.ids, count, out, output_count)
                          : rr_sample(sampler, count, out, output_count, &opts);
    if (session_check(session, status))
        check_texts(session, outputs, out, output_count, count);
    else if (status == RR_TOO_SMALL && opts.keep_draw)
        get_kept_draw(session, sampler, count);
    if (take_bool(input))
        session_check(session, rr_available(sampler, &(uint64_t){0}));
}

static rr_follower *take_follower(struct session *session)
{
    size_t which = take_below(session->input, COUNT(session->followers));
    if (!session->followers[which])
        open_follower(session, &session->followers[which]);
    return session->followers[which];
}

static void read_on(struct session *session)
{
    rr_follower *follower = take_follower(session);
    size_t room = take_below(session->input, COUNT(session->ids));
    size_t output_count;
    const rr_field *outputs = rr_follower_outputs(follower, &output_count);
    rr_buf *out = session_buffers(session, outputs, output_count, room, true);
    size_t count;
    rr_read_opts opts = *READ(.timeout_ns = session_timeout(session), .ids = session->ids);
    opts.min_rows = take_rarely(session->input) ? take_option(session->input, 9) : 0;
    session_check(session, rr_read_with(follower, room, out, output_count, &opts, &count));
    CHECK(count <= room);
    check_texts(session, outputs, out, output_count, count);
    CHECK(rr_follower_lag(follower) <= rr_table_capacity(session->table));
    if (take_bool(session->input))
        session_check(session, rr_ack(follower));
}

static void lease(struct session *session)
{
    rr_follower *follower = take_follower(session);
    rr_lease **held = &session->leases[take_below(session->input, COUNT(session->leases))];
    rr_lease_release(*held);
    size_t most = take_option(session->input, 9);
    session_check(session, rr_lease_rows(follower, most, session_timeout(session), held));
    size_t count = rr_lease_count(*held);
    CHECK(count <= most);
    size_t output_count;
    const rr_field *outputs = rr_follower_outputs(follower, &output_count);
    for (size_t i = 0; count && i < output_count; i++) {
        size_t stride;
        const volatile char *data = rr_lease_data(*held, i, &stride);
        if (data)
            (void)data[(count - 1) * stride + rr_field_bytes(&outputs[i]) - 1];
    }
}

static void latest(struct session *session)
{
    const rr_field *outputs;
    size_t output_count;
    OK(rr_latest_outputs(session->table, &outputs, &output_count));
    rr_buf *out = session_buffers(session, outputs, output_count, 1, true);
    rr_latest_opts opts = *LATEST(.timeout_ns = session_timeout(session));
    opts.writer = take_option(session->input, 2);
    opts.stream = take_option(session->input, 2);
    if (take_bool(session->input))
        opts.after = session->ids[0];
    session_check(session, rr_latest(session->table, out, output_count, &opts, session->ids));
}

static void update(struct session *session)
{
    if (session->table->updater &&
        (!rr_table_opts(session->table)->prioritized || take_bool(session->input))) {
        session_change(session);
        return;
    }
    double priorities[COUNT(session->ids)];
    size_t count = take_below(session->input, COUNT(priorities));
    double unit = take_real(session->input);
    for (size_t i = 0; i < count; i++)
        priorities[i] = unit / (double)(i + 1);
    size_t updated;
    session_check(session,
                  rr_update_priorities(session->table, session->ids, priorities, count, &updated));
    CHECK(updated <= count);
}

static void describe(struct session *session)
{
    rr_table *table = session->table;
    CHECK(rr_size(table) <= rr_table_capacity(table));
    int64_t *ids;
    size_t count;
    if (session_check(session, rr_ids(table, &ids, &count)))
        session_check(session, rr_id_origins(table, ids, count, new_zeroed(count, sizeof(int32_t)),
                                             new_zeroed(count, sizeof(int32_t))));
    rr_free(ids);
    char *stats;
    OK(rr_stats(table, &stats));
    check_is_json(stats);
    rr_free(stats);
    session_check(session, rr_check(table, NULL, NULL));
    session_check(session, rr_check(table, NULL, NULL));
}

static void close_pair(struct session *session, size_t which, unsigned kinds)
{
    if (kinds & 1) {
        rr_writer_close(session->writers[which]);
        session->writers[which] = NULL;
        session->warned[which] = 0;
    }
    if (kinds & 2) {
        rr_sampler_close(session->samplers[which]);
        session->samplers[which] = NULL;
    }
    if (kinds & 4) {
        rr_follower_close(session->followers[which]);
        session->followers[which] = NULL;
    }
}

static void change_course(struct session *session)
{
    struct input *input = session->input;
    const rr_create_opts *made = rr_table_opts(session->table);
    uint64_t choice = take_below(input, 32);
    if (choice < 16)
        close_pair(session, choice / 8, choice % 8);
    else if (choice < 20)
        session->ids[choice % 4] = (int64_t)take_edgy(input);
    else if (choice < 28)
        session_steer(session, take_follower(session));
    else if (choice < 31 && made->consumer_count)
        session_check(session, rr_drop_consumer(session->table, made->consumers[0]));
    else if (choice == 31)
        session_check(session, rr_shutdown(session->table));
}

void session_call(struct session *session)
{
    static void (*const calls[])(struct session *) = {
        session_write, session_write, session_write, session_write, sample_or_get,
        sample_or_get, read_on,       lease,         latest,        update,
        describe,      change_course, session_view,  session_look,
    };
    uint64_t mark = keep_mark();
    rr_set_warning_hook(hear_warning, session);
    calls[take_below(session->input, COUNT(calls))](session);
    rr_set_warning_hook(NULL, NULL);
    release_since(mark);
}

void session_carry(struct session *session)
{
    rr_table *table = session->table;
    uint64_t choice = take_below(session->input, 16);
    uint32_t last = rr_table_opts(table)->writers - 1;
    const rr_unpacker_opts *taking =
        UNPACKER(.index = (int32_t)last, .replace = choice & 1, .timeout_ns = 0);
    rr_packer *packer = NULL;
    rr_unpacker *unpacker = NULL;
    rr_buf parcel, receipt;
    bool goes_on =
        session_check(session, rr_packer_open(table, PACKER(.max_bytes = 600), &packer)) &&
        session_check(session, rr_pack(packer, 0, &parcel)) &&
        session_check(session, rr_unpacker_open(table, parcel, taking, &unpacker));
    for (uint64_t parcels = 1 + choice / 2 % 4; goes_on && parcels > 0; parcels--)
        goes_on = session_check(session, rr_unpack(unpacker, parcel, 0, &receipt)) &&
                  session_check(session, rr_acknowledge(packer, receipt)) &&
                  session_check(session, rr_pack(packer, 0, &parcel));
    rr_unpacker_close(unpacker);
    rr_packer_close(packer);
    if (choice == 15)
        session_check(session, rr_drop_source(table, last));
}

void session_close(struct session *session)
{
    rr_close(session->table);
    session->table = NULL;
    rr_updater_close(session->updater);
    session->updater = NULL;
    for (size_t i = 0; i < COUNT(session->writers); i++)
        close_pair(session, i, ~0U);
    for (size_t i = 0; i < COUNT(session->leases); i++) {
        rr_lease_release(session->leases[i]);
        session->leases[i] = NULL;
    }
}
