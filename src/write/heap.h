/* Storing a row's values: in the row, in its box, or in its heap (see table/heap.h). */
#ifndef RR_WRITE_HEAP_H
#define RR_WRITE_HEAP_H

#include "write/writer.h"

/* Takes over the heaps of a writer that has taken its rings. */
int rri_heaps_open(rr_writer *writer);
void rri_heaps_close(rr_writer *writer);

/* The heap bytes that a caller's value brings beyond the row's `encoding_room`. */
RRI_INLINE uint64_t rri_variable_bytes(const struct rri_column *column, const char *value)
{
    return column->storage == RRI_VARIABLE ? rri_load_buf(value).size : 0;
}

/* Refuses more bytes than a block takes. */
int rri_check_fits_block(const rr_writer *writer, uint64_t bytes);

/* The ring's oldest row once the heap has left its present block. */
uint64_t rri_tail_after_block(const rr_writer *writer, const struct rri_stream *stream);

/* Evicts the rows before `tail`, and gives up what is left of the block. */
void rri_leave_block(const rr_writer *writer, struct rri_stream *stream, uint64_t tail);

/* For rri_store(). */
void rri_store_in_heap(const rr_writer *writer, struct rri_stream *stream, size_t field,
                       const char *frame);

/* Stores a value that another table has compressed, and that is known to decode. Its key is stored
 * too, unless the block's latest for that field is the same. */
void rri_store_encoded(const rr_writer *writer, struct rri_stream *stream, size_t field,
                       const struct rri_encoded *value);

/* The box of the stream's next row. Nobody swaps it until that is published. */
char *rri_next_box(const rr_writer *writer, const struct rri_stream *stream);

/* Where the stream's next row keeps a field that is not in the heap. */
RRI_INLINE char *rri_next_value(const rr_writer *writer, const struct rri_stream *stream,
                                const struct rri_column *column)
{
    return (RRI_LIKELY(column->storage == RRI_IN_ROW) ? stream->fill.next
                                                      : rri_next_box(writer, stream)) +
           column->offset;
}

/* Puts one frame of a field in the stream's next row, whose heap has room. NULL stores zeros. */
RRI_INLINE void rri_store(const rr_writer *writer, struct rri_stream *stream, size_t field,
                          const char *frame)
{
    const struct rri_column *column = &writer->schema->columns[field];
    if (rri_is_in_heap(column))
        rri_store_in_heap(writer, stream, field, frame);
    else if (frame)
        rri_copy(rri_next_value(writer, stream, column), frame, column->stored);
    else
        memset(rri_next_value(writer, stream, column), 0, column->stored);
}

/* Whether one of the stream's live rows holds this frame of a field. */
bool rri_row_holds(const rr_writer *writer, const struct rri_stream *stream, uint64_t seq,
                   size_t field, const char *frame);

#endif
