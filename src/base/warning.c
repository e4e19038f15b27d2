#include "base/warning.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

static struct {
    rr_warning_hook call;
    void *context;
} hook;

void rr_set_warning_hook(rr_warning_hook call, void *context)
{
    hook.call = call;
    hook.context = context;
}

int rri_warn(_Atomic unsigned *given, rr_warning kind, const char *format, ...)
{
    if (!hook.call || (given && *given & 1U << kind))
        return RR_OK;
    char message[RRI_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    rri_make_printable(message);
    if (hook.call(hook.context, kind, message))
        return rri_fail(RR_INTERRUPTED, "%s", message);
    if (given)
        *given |= 1U << kind;
    return RR_OK;
}
