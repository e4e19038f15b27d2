/* One table described for a person: the text of `stats`, and the details in `top`. */
#ifndef COMMAND_REPORT_H
#define COMMAND_REPORT_H

#include "display/page.h"
#include "monitor/history.h"

/* Given a history, these show rates too. It may be NULL. */

/* The table's fill, what is wrong with it, and its counters. */
void report_table(struct page *page, const json_t *stats, const struct history *history);

/* Its writers, readers, consumers and updater, those in trouble first. */
void report_clients(struct page *page, const json_t *stats, const struct history *history);

/* The seats that have a source, and those that have had gaps. It adds nothing if there are none. */
void report_sources(struct page *page, const json_t *stats);

void report_fields(struct page *page, const json_t *stats);

/* "12.3M", or "-" for a rate that is not known yet. */
struct phrase rate_phrase(double rate);

#endif
