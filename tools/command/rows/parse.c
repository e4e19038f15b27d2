#include "rows/parse.h"

#include "rows/names.h"
#include "rows/numbers.h"
#include "rows/syntax.h"
#include "rows/tree.h"

struct column {
    struct bytes elements;
    size_t element_bytes;
    rr_buf items; /* the value of a variable-length field */
};

struct parser {
    const rr_field *fields;
    size_t count;
    struct node tree;
    struct column *columns;
    rr_buf *values;
    struct bytes scratch;
    size_t place[RR_MAX_DIMS]; /* the position on each axis of the array that is being read */
    struct phrase *problem;
};

struct parser *parser_new(const rr_field *fields, size_t count)
{
    struct parser *parser = allocated(malloc(sizeof *parser));
    *parser = (struct parser){
        .fields = fields,
        .count = count,
        .tree = tree_of(fields, count),
        .columns = allocated(calloc(count, sizeof *parser->columns)),
        .values = allocated(calloc(count, sizeof *parser->values)),
    };
    for (size_t i = 0; i < count; i++)
        parser->columns[i].element_bytes = rr_dtype_size(fields[i].dtype);
    return parser;
}

void parser_free(struct parser *parser)
{
    for (size_t i = 0; i < parser->count; i++)
        free(parser->columns[i].elements.data);
    tree_free(&parser->tree);
    free(parser->columns);
    free(parser->values);
    free(parser->scratch.data);
    free(parser);
}

static struct phrase value_phrase(const json_t *value)
{
    if (kept_number(value))
        return phrase("%.60s", kept_number(value));
    if (json_is_array(value))
        return phrase("an array of %zu", json_array_size(value));
    if (json_is_object(value))
        return phrase("an object");
    if (json_is_real(value)) {
        struct phrase real = {""};
        *write_number(real.text, RR_FLOAT64, &(double){json_real_value(value)}) = '\0';
        return real;
    }
    char *text = allocated(json_dumps(value, JSON_ENCODE_ANY));
    struct phrase shown = phrase("%.60s%s", text, strlen(text) > 60 ? "..." : "");
    free(text);
    return shown;
}

/* Says what is wrong with a value that lies `axes` arrays deep in a field. Returns false. */
__attribute__((cold, noinline)) static bool refuse(const struct parser *parser,
                                                   const struct node *node, uint32_t axes,
                                                   const json_t *value, enum fit fit)
{
    const rr_field *field = node->field;
    struct phrase *problem = parser->problem;
    *problem = phrase("field \"%s\"", name_phrase(node->name, SIZE_MAX).text);
    for (uint32_t axis = 0; axis < axes; axis++)
        extend_phrase(problem, "[%zu]", parser->place[axis]);
    extend_phrase(problem, ": %s ", value_phrase(value).text);
    if (!field && node->is_tuple)
        extend_phrase(problem, "is not an array of the tuple's %zu items", node->count);
    else if (!field)
        extend_phrase(problem, "is not an object of the fields nested there");
    else if (field->text)
        extend_phrase(problem, "is not a string");
    else if (axes < field->ndim)
        extend_phrase(problem, "is not an array%s, as %s needs",
                      field->shape[axes] == RR_VARIABLE
                          ? ""
                          : phrase(" of %zu", (size_t)field->shape[axes]).text,
                      type_phrase(field).text);
    else
        extend_phrase(problem, "%s", misfit_phrase(fit, field->dtype).text);
    return false;
}

static enum fit store_json(const json_t *value, rr_dtype dtype, void *element)
{
    if (json_is_real(value))
        return store_real(json_real_value(value), dtype, element);
    if (json_is_integer(value))
        return store_integer(json_integer_value(value), dtype, element);
    if (json_is_boolean(value))
        return store_integer(json_is_true(value), dtype, element);
    const char *text = json_is_string(value) ? json_string_value(value) : kept_number(value);
    if (!text || strlen(text) < json_string_length(value))
        return NO_NUMBER;
    return store_text(text, dtype, element);
}

static bool take_elements(struct parser *parser, const struct node *node, struct column *column,
                          uint32_t axis, const json_t *value)
{
    const rr_field *field = node->field;
    if (axis == field->ndim) {
        enum fit fit =
            store_json(value, field->dtype, bytes_reserve(&column->elements, sizeof(uint64_t)));
        column->elements.size += column->element_bytes;
        return fit == FITS || refuse(parser, node, axis, value, fit);
    }
    size_t length = json_array_size(value);
    if (!json_is_array(value) ||
        (field->shape[axis] != RR_VARIABLE && length != (size_t)field->shape[axis]))
        return refuse(parser, node, axis, value, NO_NUMBER);
    for (size_t i = 0; i < length; i++) {
        parser->place[axis] = i;
        if (!take_elements(parser, node, column, axis + 1, json_array_get(value, i)))
            return false;
    }
    return true;
}

static bool take_field(struct parser *parser, const struct node *node, const json_t *value)
{
    const rr_field *field = node->field;
    struct column *column = &parser->columns[field - parser->fields];
    column->elements.size = 0;
    if (field->text && !json_is_string(value))
        return refuse(parser, node, 0, value, NO_NUMBER);
    if (field->text)
        bytes_add(&column->elements, json_string_value(value), json_string_length(value));
    else if (!take_elements(parser, node, column, 0, value))
        return false;
    column->items = (rr_buf){column->elements.data, column->elements.size};
    parser->values[field - parser->fields] = field->ndim && field->shape[0] == RR_VARIABLE
                                                 ? (rr_buf){&column->items, sizeof column->items}
                                                 : column->items;
    return true;
}

/* For an object whose keys are not those of the node's children. Returns false. */
__attribute__((cold, noinline)) static bool refuse_keys(const struct parser *parser,
                                                        const struct node *node, json_t *object)
{
    struct phrase *problem = parser->problem;
    *problem = (struct phrase){""};
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (child_named(node, key, strlen(key)))
            continue;
        if (node->name)
            extend_phrase(problem, "in \"%s\", ", name_phrase(node->name, SIZE_MAX).text);
        extend_phrase(problem, "the table has no field \"%.200s\"; it has ", key);
        for (size_t i = 0; i < node->count; i++)
            extend_phrase(problem, "%s\"%s\"", i ? ", " : "", node->children[i].key);
        return false;
    }
    for (size_t i = 0; i < node->count && !*problem->text; i++)
        if (!json_object_get(object, node->children[i].key))
            *problem = phrase("field \"%s\" is missing",
                              name_phrase(node->children[i].name, SIZE_MAX).text);
    return false;
}

static bool take_node(struct parser *parser, const struct node *node, json_t *value)
{
    if (node->field)
        return take_field(parser, node, value);
    bool by_position = node->is_tuple && json_array_size(value) == node->count;
    if (!by_position && node->name && (!json_is_object(value) || kept_number(value)))
        return refuse(parser, node, 0, value, NO_NUMBER);
    if (!by_position && json_object_size(value) != node->count)
        return refuse_keys(parser, node, value);
    for (size_t i = 0; i < node->count; i++) {
        const struct node *child = &node->children[i];
        json_t *member =
            by_position ? json_array_get(value, i) : json_object_get(value, child->key);
        if (!member)
            return refuse_keys(parser, node, value);
        if (!take_node(parser, child, member))
            return false;
    }
    return true;
}

const rr_buf *parse_row(struct parser *parser, const char *line, size_t size,
                        struct phrase *problem)
{
    parser->problem = problem;
    json_t *object = read_object(line, size, &parser->scratch, problem);
    bool taken = object && take_node(parser, &parser->tree, object);
    json_decref(object);
    return taken ? parser->values : NULL;
}
