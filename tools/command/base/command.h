/* What a subcommand is: its arguments, and its failures. To add one, see meson.build. */
#ifndef COMMAND_COMMAND_H
#define COMMAND_COMMAND_H

#include "base/text.h"

#define EXIT_USAGE 2
#define MAX_FLAGS 16

struct flag {
    const char *name;  /* without the dashes */
    const char *value; /* what --help calls its value; NULL if it takes none */
    const char *help;
};

struct arguments {
    const struct command *command;
    char **operands;
    int count;
    const char *values[MAX_FLAGS];
};

struct command {
    const char *name;
    const char *operands; /* such as "NAME DIR", "[NAME]" or "NAME...": this sets their number */
    const char *summary;
    struct flag flags[MAX_FLAGS];
    const char *letters; /* the short names of the first flags, one letter for each; or NULL */
    int (*run)(const struct arguments *arguments); /* returns the exit status */
};

/* Runs a subcommand, whose name is argv[0]. */
int run_command(const struct command *command, int argc, char **argv);

/* Returns the exit status. */
int print_help(const struct command *command);

/* The flag's value, "" for one that takes none, or NULL if it was not given. */
const char *flag_value(const struct arguments *arguments, const char *name);

/* These leave the result alone if the flag was not given, and exit on a wrong value.
 * base/quantity.h says how numbers may be written. */
void flag_duration(const struct arguments *arguments, const char *name, double *seconds);
void flag_integer(const struct arguments *arguments, const char *name, int most, int *count);
void flag_rows(const struct arguments *arguments, const char *name, uint64_t *rows);
void flag_bytes(const struct arguments *arguments, const char *name, uint64_t *bytes);
void flag_limit(const struct arguments *arguments, const char *name, uint64_t *count); /* from 0 */
void flag_mode(const struct arguments *arguments, const char *name, uint32_t *mode);
void flag_group(const struct arguments *arguments, const char *name, uint64_t *group);

/* Whether a flag's value is this word, in any case, and with a dash or an underscore. */
bool is_word(const char *value, const char *word);

/* Each prints a line to stderr, and returns the exit status that goes with it. */
PRINTF(1) int fail(const char *format, ...);
int fail_in_library(void);
PRINTF(2) int fail_usage(const struct command *command, const char *format, ...);

#endif
