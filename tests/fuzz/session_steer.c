/* The calls of a follower that take no rows. */
#include "session.h"

#include "format/follower_state.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static int seek_value(struct session *session, rr_follower *follower)
{
    struct input *input = session->input;
    size_t count;
    const rr_field *fields = rr_table_fields(session->table, &count);
    const rr_field *field = &fields[take_below(input, count)];
    size_t size = take_rarely(input) ? take_below(input, 10) : rr_dtype_size(field->dtype);
    rr_buf value = {new_zeroed(size, 1), size};
    take_bytes(input, value.data, size);
    return rr_seek_value(follower, take_rarely(input) ? take_text(input) : field->name, value);
}

/* Any place at all, with a checksum that fits it. */
static int set_forged_state(struct session *session, rr_follower *follower)
{
    rr_buf state;
    if (!session_check(session, rr_follower_state(follower, &state)))
        return RR_OK;
    struct rri_state_header *header = keep(state.data, rr_free);
    uint64_t *words = &header->table_id;
    size_t bytes = state.size - offsetof(struct rri_state_header, table_id);
    words[take_below(session->input, bytes / sizeof *words)] = take_edgy(session->input);
    size_t cut = take_rarely(session->input) ? take_below(session->input, bytes) : 0;
    header->checksum = XXH64(words, bytes - cut, 0);
    return rr_follower_set_state(follower, (rr_buf){state.data, state.size - cut});
}

static int steer(struct session *session, rr_follower *follower)
{
    switch (take_below(session->input, 5)) {
    case 0:
        return rr_seek(follower, session->ids[0]);
    case 1:
        return rr_seek_newest(follower, take_edgy(session->input));
    case 2:
        return seek_value(session, follower);
    case 3:
        return set_forged_state(session, follower);
    default: {
        int status = rr_follower_wait(follower, session_timeout(session));
        return status == 1 ? RR_OK : status;
    }
    }
}

void session_steer(struct session *session, rr_follower *follower)
{
    session_check(session, steer(session, follower));
    CHECK(rr_follower_lag(follower) <= rr_table_capacity(session->table));
}
