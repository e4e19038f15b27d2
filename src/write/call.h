/* One call that writes, and the checks of its arguments. They all come before any row is written,
 * so a call that is refused changes nothing. */
#ifndef RR_WRITE_CALL_H
#define RR_WRITE_CALL_H

#include "ring/wait.h"
#include "write/writer.h"

struct rri_write {
    rr_writer *writer;
    const rr_write_opts *opts;
    struct rri_target *targets; /* one for each entry of the arguments' leading axis */
    size_t target_count;

    const struct rri_stream *held_up; /* by a consumer */
    struct rri_wait wait;
    rr_write_opts resized_opts;
};

/* Checks the writer, the options and the streams, and sets each target's stream. `episodes` and
 * `vector` say what kind of call it is. */
int rri_write_begin(struct rri_write *write, rr_writer *writer, const rr_write_opts *opts,
                    bool episodes, bool vector);

/* Checks the priorities of a call that writes this many rows in all. */
int rri_write_check_priorities(const struct rri_write *write, size_t rows);

/* Checks that the first `wanted` fields each have a buffer of `count` values. */
RRI_INLINE int rri_check_buffers(const struct rri_schema *schema, size_t wanted,
                                 const rr_buf *values, size_t given, size_t count)
{
    bool right = values && given == wanted;
    for (size_t i = 0; right && i < wanted; i++) {
        size_t bytes;
        right = !__builtin_mul_overflow(schema->columns[i].bytes, count, &bytes) &&
                values[i].size == bytes && (values[i].data || !count);
    }
    return right ? RR_OK : rri_explain_buffers(schema->fields, wanted, values, given, count, false);
}

/* Checks `count` of a field's values at `data`: their lengths if those vary, and that they are
 * finite or text if the field asks for that. */
int rri_check_contents(const struct rri_schema *schema, size_t field, const char *data,
                       size_t count);

/* The same for what one row keeps of a field, as bytes. */
int rri_check_frame(const struct rri_schema *schema, size_t field, const char *data, size_t bytes);

#endif
