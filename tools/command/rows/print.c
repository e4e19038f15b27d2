#include "rows/print.h"

#include "rows/numbers.h"
#include "rows/tree.h"

#include <stdio.h>

#define REPLACEMENT_CHARACTER 0xfffd

/* What lies between two values is the same in every row, so it is written once. */
struct step {
    struct bytes before;
    const rr_field *field; /* NULL for the last step, which only closes the row */
    size_t column;
    size_t value_bytes;
    size_t element_bytes;
};

struct printer {
    size_t count;
    struct step steps[];
};

/* The bytes of the character at `text`, which is not ASCII; or 0 if they are not UTF-8. */
static size_t decode(const unsigned char *text, size_t size, uint32_t *character)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t width = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
    if (*text < 0xc0 || *text > 0xf4 || width > size)
        return 0;
    *character = *text & (0x7fU >> width);
    for (size_t i = 1; i < width; i++) {
        if (text[i] >> 6 != 2)
            return 0;
        *character = *character << 6 | (text[i] & 0x3fU);
    }
    bool is_surrogate = *character >> 11 == 0x1b;
    return *character < least[width] || *character > 0x10ffff || is_surrogate ? 0 : width;
}

/* Controls, the separators at which some programs split lines, and what reorders text on show. */
static bool needs_escape(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static void print_escape(uint32_t character, struct bytes *out)
{
    static const char plain[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *found = character < 0x80 ? memchr(plain, (int)character, sizeof plain - 1) : NULL;
    if (found)
        bytes_add(out, (char[]){'\\', letters[found - plain]}, 2);
    else
        out->size += (size_t)sprintf(bytes_reserve(out, 16), "\\u%04x", character);
}

static void print_string(const char *text, size_t size, struct bytes *out)
{
    bytes_add_text(out, "\"");
    size_t printed = 0;
    for (size_t at = 0, width; at < size; at += width) {
        uint32_t character = (unsigned char)text[at];
        width = 1;
        if (character >= 0x80)
            width = decode((const unsigned char *)text + at, size - at, &character);
        if (width && character != '"' && character != '\\' && !needs_escape(character))
            continue;
        bytes_add(out, text + printed, at - printed);
        /* Writers check their text, so only a damaged table has any that is not UTF-8. */
        print_escape(width ? character : REPLACEMENT_CHARACTER, out);
        width += !width;
        printed = at + width;
    }
    if (printed < size)
        bytes_add(out, text + printed, size - printed);
    bytes_add_text(out, "\"");
}

static void plan(struct printer *printer, const struct node *node, const rr_field *fields)
{
    if (node->field) {
        struct step *step = &printer->steps[printer->count++];
        step->field = node->field;
        step->column = (size_t)(node->field - fields);
        step->value_bytes = rr_field_bytes(node->field);
        step->element_bytes = rr_dtype_size(node->field->dtype);
        return;
    }
    for (size_t i = 0; i < node->count; i++) {
        const struct node *child = &node->children[i];
        struct bytes *before = &printer->steps[printer->count].before;
        bytes_add_text(before, i ? "," : node->is_tuple ? "[" : "{");
        if (!node->is_tuple) {
            print_string(child->key, strlen(child->key), before);
            bytes_add_text(before, ":");
        }
        plan(printer, child, fields);
    }
    bytes_add_text(&printer->steps[printer->count].before, node->is_tuple ? "]" : "}");
}

struct printer *printer_new(const rr_field *fields, size_t count)
{
    struct printer *printer =
        allocated(calloc(1, sizeof *printer + (count + 1) * sizeof *printer->steps));
    struct node tree = tree_of(fields, count);
    plan(printer, &tree, fields);
    tree_free(&tree);
    return printer;
}

void printer_free(struct printer *printer)
{
    for (size_t i = 0; printer && i <= printer->count; i++)
        free(printer->steps[i].before.data);
    free(printer);
}

/* Prints `length` entries of an axis, and returns the element after them. */
static const char *print_array(const struct step *step, uint32_t axis, size_t length,
                               const char *element, struct bytes *out)
{
    const rr_field *field = step->field;
    bytes_add_text(out, "[");
    for (size_t i = 0; i < length; i++) {
        char *to = bytes_reserve(out, 1 + NUMBER_ROOM);
        *to = ',';
        to += i > 0;
        if (axis + 1 < field->ndim) {
            out->size = (size_t)(to - out->data);
            element = print_array(step, axis + 1, (size_t)field->shape[axis + 1], element, out);
        } else {
            out->size = (size_t)(write_number(to, field->dtype, element) - out->data);
            element += step->element_bytes;
        }
    }
    bytes_add_text(out, "]");
    return element;
}

static void print_value(const struct step *step, const char *value, struct bytes *out)
{
    const rr_field *field = step->field;
    if (field->ndim == 0) {
        char *end = write_number(bytes_reserve(out, NUMBER_ROOM), field->dtype, value);
        out->size = (size_t)(end - out->data);
    } else if (field->shape[0] != RR_VARIABLE) {
        print_array(step, 0, (size_t)field->shape[0], value, out);
    } else if (field->text) {
        const rr_buf *text = (const rr_buf *)value;
        print_string(text->data, text->size, out);
    } else {
        const rr_buf *items = (const rr_buf *)value;
        size_t length = items->size / step->element_bytes;
        for (uint32_t axis = 1; axis < field->ndim; axis++)
            length /= (size_t)field->shape[axis];
        print_array(step, 0, length, items->data, out);
    }
}

void print_row(const struct printer *printer, const rr_buf *columns, size_t row, struct bytes *out)
{
    for (const struct step *step = printer->steps;; step++) {
        bytes_add(out, step->before.data, step->before.size);
        if (!step->field)
            return;
        print_value(step, (const char *)columns[step->column].data + row * step->value_bytes, out);
    }
}
