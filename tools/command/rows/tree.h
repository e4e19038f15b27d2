/* The nesting of a row's fields, as objects and arrays of JSON have it. */
#ifndef COMMAND_TREE_H
#define COMMAND_TREE_H

#include "replayring.h"

struct node {
    char *name;            /* in full, as the library spells it; NULL for the row itself */
    const char *key;       /* the last part of the name */
    const rr_field *field; /* NULL if it has children */
    struct node *children;
    size_t count;
    bool is_tuple; /* its children are the items from 0 on, in order */
};

/* The tree points into `fields`. */
struct node tree_of(const rr_field *fields, size_t count);
void tree_free(struct node *tree);

/* Returns NULL if there is none. */
struct node *child_named(const struct node *parent, const char *key, size_t length);

#endif
