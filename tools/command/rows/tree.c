#include "rows/tree.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct node *child_named(const struct node *parent, const char *key, size_t length)
{
    for (struct node *child = parent->children; child && child < parent->children + parent->count;
         child++)
        if (strlen(child->key) == length && memcmp(child->key, key, length) == 0)
            return child;
    return NULL;
}

/* The child's key is the `length` bytes at `key`, which points into `name`. */
static struct node *add_child(struct node *parent, const char *name, const char *key, size_t length)
{
    parent->children = allocated(realloc(parent->children, (parent->count + 1) * sizeof *parent));
    struct node *child = &parent->children[parent->count];
    *child = (struct node){.name = allocated(strndup(name, (size_t)(key - name) + length))};
    child->key = child->name + (key - name);
    parent->is_tuple = (parent->is_tuple || parent->count == 0) && key > name &&
                       key[-1] == RR_ITEM[0] &&
                       strcmp(child->key, phrase("%zu", parent->count).text) == 0;
    parent->count++;
    return child;
}

struct node tree_of(const rr_field *fields, size_t count)
{
    struct node tree = {0};
    for (const rr_field *field = fields; field < fields + count; field++) {
        struct node *node = &tree;
        for (const char *key = field->name;; key++) {
            size_t length = strcspn(key, RR_KEY RR_ITEM);
            struct node *child = child_named(node, key, length);
            node = child ? child : add_child(node, field->name, key, length);
            key += length;
            if (!*key)
                break;
        }
        node->field = field;
    }
    return tree;
}

void tree_free(struct node *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        tree_free(&tree->children[i]);
    free(tree->children);
    free(tree->name);
}
