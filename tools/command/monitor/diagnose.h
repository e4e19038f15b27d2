/* Why a table is stuck, worked out from its stats. */
#ifndef COMMAND_DIAGNOSE_H
#define COMMAND_DIAGNOSE_H

#include "display/page.h"
#include "monitor/snapshot.h"

#define MAX_FINDINGS 8

struct finding {
    enum tone tone;
    const char *title; /* at most 16 columns */
    struct phrase detail;
};

/* Causes come before their effects. */
struct diagnosis {
    struct finding findings[MAX_FINDINGS];
    size_t count;
};

void diagnose(const json_t *stats, struct diagnosis *diagnosis);

/* The title and tone of the first of the gravest findings, or "ok". */
const char *state_of(const json_t *stats, enum tone *tone);

#endif
