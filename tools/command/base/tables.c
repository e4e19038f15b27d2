/* Tells a table's name from the path of its file, and opens either. */
#include "base/tables.h"

#include <string.h>

const char *as_file(const char *word)
{
    return strchr(word, '/') ? word : NULL;
}

const char *as_name(const char *word)
{
    return as_file(word) ? NULL : word;
}

int open_by_word(const char *word, const rr_open_opts *opts, rr_table **table)
{
    rr_open_opts with_file = opts ? *opts : (rr_open_opts)RR_OPEN_OPTS_INIT;
    with_file.file = as_file(word);
    return rr_open(as_name(word), &with_file, table);
}

int open_monitor(const char *word, rr_table **table)
{
    rr_open_opts opts = RR_OPEN_OPTS_INIT;
    opts.monitor = true;
    return open_by_word(word, &opts, table);
}
