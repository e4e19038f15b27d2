#include "rows/lines.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define READ_BYTES 65536

/* The bytes of padding at `text`. Besides spaces, that is a byte-order mark, which files that were
 * joined have within them; the spaces that pasting brings; and the Ctrl-Z that ends a file of DOS.
 */
static size_t padding_at(const char *text, size_t size)
{
    static const char *const paddings[] = {" ", "\t", "\x1a", "\ufeff", "\u00a0", "\u200b"};
    for (size_t i = 0; i < COUNT_OF(paddings); i++)
        if (size >= strlen(paddings[i]) && memcmp(text, paddings[i], strlen(paddings[i])) == 0)
            return strlen(paddings[i]);
    return 0;
}

/* The fence around a block of Markdown counts as one. */
static bool is_comment(const char *line, size_t size)
{
    return *line == '#' || (size >= 2 && memcmp(line, "//", 2) == 0) ||
           (size >= 3 && memcmp(line, "```", 3) == 0);
}

static void trim(const char **line, size_t *size)
{
    for (size_t width; *size && **line != '{' && (width = padding_at(*line, *size));) {
        *line += width;
        *size -= width;
    }
    if (*size && is_comment(*line, *size))
        *size = 0;
    for (size_t width = 1; width <= 3 && width <= *size && (*line)[*size - 1] != '}'; width++) {
        if (padding_at(*line + *size - width, width) == width) {
            *size -= width;
            width = 0;
        }
    }
}

/* The position of the next CR or LF, or the text's size. */
static size_t find_end(const struct lines *lines)
{
    size_t left = lines->text.size - lines->searched;
    if (left == 0)
        return lines->searched;
    const char *from = lines->text.data + lines->searched;
    const char *lf = memchr(from, '\n', left);
    const char *end = lf ? lf : from + left;
    const char *cr = memchr(from, '\r', (size_t)(end - from));
    return (size_t)((cr ? cr : end) - lines->text.data);
}

enum line_status lines_next(struct lines *lines, const char **line, size_t *size)
{
    for (*size = 0; *size == 0; trim(line, size)) {
        if (lines->after_cr && lines->start < lines->text.size) {
            lines->searched = lines->start += lines->text.data[lines->start] == '\n';
            lines->after_cr = false;
        }
        size_t end = lines->searched = find_end(lines);
        bool whole = end < lines->text.size;
        bool too_long = end - lines->start > lines->limit;
        if (too_long)
            lines->failure = phrase("it is longer than %s; if it is one row, raise --max-line",
                                    in_bytes((double)lines->limit).text);
        if (too_long || (!whole && *lines->failure.text)) {
            lines->number++;
            return LINE_REFUSED;
        }
        if (!whole && !lines->ended)
            return LINE_PENDING;
        if (!whole && end == lines->start)
            return LINE_END;
        lines->number++;
        *line = lines->text.data + lines->start;
        *size = end - lines->start;
        lines->after_cr = whole && lines->text.data[end] == '\r';
        lines->searched = lines->start = end + whole;
    }
    return LINE_READY;
}

static void drop_front(struct bytes *bytes, size_t count)
{
    bytes->size -= count;
    if (count)
        memmove(bytes->data, bytes->data + count, bytes->size);
}

/* Returns false if too few bytes have come to tell. */
static bool choose_decoder(struct lines *lines)
{
    static const struct {
        const char *mark;
        size_t size;
        const char *encoding;
    } marks[] = {
        {"\xff\xfe\0\0", 4, "UTF-32LE"},
        {"\0\0\xfe\xff", 4, "UTF-32BE"},
        {"\xff\xfe", 2, "UTF-16LE"},
        {"\xfe\xff", 2, "UTF-16BE"},
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t size = lines->raw.size < marks[i].size ? lines->raw.size : marks[i].size;
        if (memcmp(lines->raw.data, marks[i].mark, size) != 0)
            continue;
        if (size < marks[i].size && !lines->ended)
            return false;
        if (size < marks[i].size)
            continue;
        iconv_t decoder = iconv_open("UTF-8", marks[i].encoding);
        if ((intptr_t)decoder == -1)
            lines->failure = phrase("cannot decode %s: %s", marks[i].encoding, strerror(errno));
        else
            lines->decoder = decoder;
        break;
    }
    return true;
}

static void decode(struct lines *lines)
{
    char *from = lines->raw.data;
    size_t left = lines->raw.size;
    size_t room = 2 * left;
    char *to = bytes_reserve(&lines->text, room);
    if (!lines->decoder) {
        to = mempcpy(to, from, left);
        left = 0;
    } else if (iconv(lines->decoder, &from, &left, &to, &room) == (size_t)-1 &&
               (errno != EINVAL || lines->ended)) {
        lines->failure = phrase("it is not in the UTF-16 or UTF-32 that the input starts with; was "
                                "it cut short, or joined to text in another encoding?");
    }
    lines->text.size = (size_t)(to - lines->text.data);
    drop_front(&lines->raw, lines->raw.size - left);
}

void lines_fill(struct lines *lines)
{
    drop_front(&lines->text, lines->start);
    lines->searched -= lines->start;
    lines->start = 0;

    ssize_t count = read(lines->fd, bytes_reserve(&lines->raw, READ_BYTES), READ_BYTES);
    if (count < 0) {
        /* Whoever shares the pipe or the terminal may have made it non-blocking. */
        if (errno == EAGAIN)
            poll(&(struct pollfd){lines->fd, POLLIN, 0}, 1, -1);
        else if (errno != EINTR)
            lines->failure = phrase("cannot read it: %s", strerror(errno));
        return;
    }
    lines->raw.size += (size_t)count;
    lines->ended = count == 0;
    lines->started = lines->started || choose_decoder(lines);
    if (lines->started && !*lines->failure.text)
        decode(lines);
}

void lines_free(struct lines *lines)
{
    if (lines->decoder)
        iconv_close(lines->decoder);
    free(lines->raw.data);
    free(lines->text.data);
}
