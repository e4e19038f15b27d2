/* Fills the library's option structs from dicts. A new option takes one line in a table. */
#ifndef RR_PYTHON_OPTIONS_H
#define RR_PYTHON_OPTIONS_H

#include "support/arguments.h"

typedef enum OptionKind {
    OPTION_BOOL,
    OPTION_INDEX,     /* int32_t, not negative */
    OPTION_ALIGNMENT, /* uint8_t */
    OPTION_I32,
    OPTION_U32,
    OPTION_U64,
    OPTION_REAL,
    OPTION_SECONDS, /* int64_t nanoseconds; None is for ever */
    OPTION_CHOICE,  /* an enum */
    OPTION_TEXT,
    OPTION_SHAPE, /* rr_field's extents, in place */
    /* A pointer to an array. */
    OPTION_I32S,
    OPTION_U32S,
    OPTION_U64S,
    OPTION_TEXTS,
    OPTION_STRUCTS, /* each from a dict */
} OptionKind;

typedef struct Option {
    const char *name; /* NULL ends a table */
    OptionKind kind;
    size_t offset;
    uint64_t minimum;
    const char *const *choices;   /* by the enum's value, ending in NULL; "" cannot be chosen */
    size_t count_offset;          /* where an array's length goes */
    size_t count_size;            /* 0: nowhere */
    const struct Option *members; /* of each struct in an array */
    size_t struct_size;
} Option;

#define OPTION(type, member, option_kind) .kind = (option_kind), .offset = offsetof(type, member)
#define CHOICES(...)                                                                               \
    .choices = (const char *const[])                                                               \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }
#define COUNTED_BY(type, member)                                                                   \
    .count_offset = offsetof(type, member), .count_size = sizeof(((type *)0)->member)

/* Sets a member of `target` for each entry of `dict`; None leaves the default.
 * What the members point to is appended to the list `keepalive`, and lasts as long as that. */
bool read_options(PyObject *dict, const Option *options, void *target, PyObject *keepalive);

/* The entry of an array option whose length is in the member `count`. */
#define ARRAY_OPTION(type, member, option_kind, count)                                             \
    OPTION(type, member, option_kind), COUNTED_BY(type, count)

/* Zeroed memory that lasts as long as the list `keepalive`. */
void *kept_memory(PyObject *keepalive, size_t size);

#endif
