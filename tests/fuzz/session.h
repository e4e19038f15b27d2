/* Any call with any arguments, on a table of any schema. Nothing is predicted: a call may fail, but
 * it must end, keep to its buffers, and say why it failed. */
#ifndef TESTS_SESSION_H
#define TESTS_SESSION_H

#include "fuzz.h"

struct session {
    struct input *input;
    rr_table *table;
    bool damaged; /* only then may a call give RR_CORRUPT */
    rr_writer *writers[2];
    rr_sampler *samplers[2];
    rr_follower *followers[2];
    rr_lease *leases[4];
    rr_updater *updater;
    int64_t ids[32];    /* as calls have left them */
    unsigned warned[2]; /* a bit for each kind of warning that each writer has given */
    unsigned *hearing;  /* one of those, during a write */
    bool refused;       /* a warning of the call in hand */
};

/* Checks a call's status and message. True if it succeeded. */
bool session_check(struct session *session, int status);

/* Makes one call, which the input chooses. */
void session_call(struct session *session);

/* In a `remote` table, carries some rows of its first seat to its last. */
void session_carry(struct session *session);

/* Closes every handle, and the table. */
void session_close(struct session *session);

/* For the files of the session. */
void session_write(struct session *session);
void session_change(struct session *session);
void session_steer(struct session *session, rr_follower *follower);
void session_view(struct session *session);
void session_look(struct session *session);
void session_take_offsets(struct session *session, rr_sampler_opts *opts);
const char *const *session_take_names(struct session *session, size_t *count);
rr_sampler *session_take_sampler(struct session *session);
int64_t session_timeout(struct session *session);
bool is_variable(const rr_field *field);

/* A kept buffer of `count` values for each field; NULL if they would be large. */
rr_buf *session_buffers(struct session *session, const rr_field *fields, size_t field_count,
                        size_t count, bool outputs);

#endif
