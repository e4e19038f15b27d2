/* The findings in a snapshot, which say why its table is stuck. The library works them out. */
#ifndef COMMAND_FINDINGS_H
#define COMMAND_FINDINGS_H

#include "display/page.h"
#include "monitor/snapshot.h"

/* Its kind in words: "dead consumer". */
struct phrase title_of(const json_t *finding);

/* PLAIN for a note, WARNING for a warning, and BAD for an error. */
enum tone tone_of(const json_t *finding);

/* The title and tone of the first of the gravest findings, or "ok" if there are only notes. */
struct phrase state_of(const json_t *stats, enum tone *tone);

#endif
