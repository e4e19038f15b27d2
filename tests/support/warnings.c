#include "warnings.h"

#include <stdio.h>

static bool note(void *context, rr_warning kind, const char *message)
{
    struct warnings *warnings = context;
    warnings->count++;
    warnings->kind = kind;
    snprintf(warnings->message, sizeof warnings->message, "%s", message);
    return warnings->refuses;
}

struct warnings *catch_warnings(void)
{
    static struct warnings warnings;
    warnings = (struct warnings){0};
    rr_set_warning_hook(note, &warnings);
    return &warnings;
}
