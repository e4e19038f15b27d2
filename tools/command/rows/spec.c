#include "rows/spec.h"

#include "base/command.h"
#include "base/quantity.h"
#include "rows/names.h"

#include <string.h>

/* Takes the text before any of `stops` off the front of `*text`, without the spaces around it. */
static struct phrase take_word(const char **text, const char *stops)
{
    const char *start = *text + strspn(*text, " ");
    size_t length = strcspn(start, stops);
    *text = start + length;
    while (length && start[length - 1] == ' ')
        length--;
    return phrase("%.*s", (int)length, start);
}

static bool read_dtype(const char *word, rr_field *field, struct phrase *problem)
{
    if (is_word(word, "text") || is_word(word, "str")) {
        field->dtype = RR_UINT8;
        field->text = true;
        field->shape[field->ndim++] = RR_VARIABLE;
        return true;
    }
    *problem = phrase("\"%.80s\" is no type; there are ", word);
    for (field->dtype = RR_BOOL; rr_dtype_name(field->dtype); field->dtype++) {
        if (is_word(word, rr_dtype_name(field->dtype)))
            return true;
        extend_phrase(problem, "%s, ", rr_dtype_name(field->dtype));
    }
    extend_phrase(problem, "and text");
    return false;
}

/* `*text` is at the opening bracket, and ends up past the closing one. */
static bool read_shape(const char **text, rr_field *field, struct phrase *problem)
{
    do {
        ++*text;
        struct phrase word = take_word(text, ",]");
        bool varies =
            is_word(word.text, "any") || is_word(word.text, "none") || strcmp(word.text, "-1") == 0;
        uint64_t extent = 0;
        if (field->text)
            *problem = phrase("text has no shape");
        else if (!**text || !(varies || read_count(word.text, &extent)))
            *problem = phrase("write a shape as [3] or [84,84], or as [any] if its length varies");
        else if (word.text[0] == '0' && word.text[1])
            *problem = phrase("a comma starts the next extent, so write 1000 and not 1,000");
        else if (varies && field->ndim)
            *problem = phrase("only the first extent of a shape can be \"any\"");
        else if (field->ndim == RR_MAX_DIMS - 2)
            *problem = phrase("a shape has at most %d extents", RR_MAX_DIMS - 2);
        else {
            field->shape[field->ndim++] = varies ? RR_VARIABLE : (int64_t)extent;
            continue;
        }
        return false;
    } while (**text == ',');
    *text += 1 + strspn(*text + 1, " ");
    return true;
}

static bool read_option(const char *word, rr_field *field, struct phrase *problem)
{
    uint64_t align;
    if (is_word(word, "finite"))
        field->finite = true;
    else if (is_word(word, "compress") || is_word(word, "compressed"))
        field->compress = true;
    else if (is_word(word, "mutable"))
        field->is_mutable = true;
    else if (strncmp(word, "align=", 6) == 0 && read_count(word + 6, &align) &&
             align <= RR_MAX_ALIGN)
        field->align = (uint8_t)align;
    else {
        *problem = phrase("\"%.80s\" is not finite, compress, mutable or align=BYTES (up to %d); "
                          "another field needs an argument of its own",
                          word, RR_MAX_ALIGN);
        return false;
    }
    return true;
}

bool read_field_spec(const char *word, rr_field *field, struct phrase *problem)
{
    size_t length = span_before(word, ":");
    *field = (rr_field){.name = read_name(word, length)};
    if (!word[length] || !length) {
        *problem = phrase("write a field as NAME:TYPE, such as t:int64 or 'accel:float32[3]'");
        return false;
    }
    const char *rest = word + length + 1;
    if (!read_dtype(take_word(&rest, "[,").text, field, problem))
        return false;
    if (*rest == '[' && !read_shape(&rest, field, problem))
        return false;
    while (*rest == ',') {
        rest++;
        if (!read_option(take_word(&rest, ",").text, field, problem))
            return false;
    }
    *problem = phrase("\"%.80s\" follows the shape; write one as [84,84], and a comma before an "
                      "option",
                      rest);
    return !*rest;
}
