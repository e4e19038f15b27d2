/* Reaches a table by the word that the user gave: a name, or with a slash the path of a file. */
#ifndef COMMAND_TABLES_H
#define COMMAND_TABLES_H

#include "replayring.h"

/* The word if it is a table's name, or a file's path; otherwise NULL. */
const char *as_name(const char *word);
const char *as_file(const char *word);

/* rr_open(). `opts` may be NULL. */
int open_by_word(const char *word, const rr_open_opts *opts, rr_table **table);

/* Opens a table read-only, and takes no slot. */
int open_monitor(const char *word, rr_table **table);

#endif
