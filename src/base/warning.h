/* Warnings, for input that is allowed but is probably a mistake. */
#ifndef RR_BASE_WARNING_H
#define RR_BASE_WARNING_H

#include "base/error.h"

/* Tells the process's hook, unless this kind's bit is set in `given`, and then sets that bit. With
 * no `given`, it always tells.
 * RR_INTERRUPTED: the hook ends the call. So warn before the call has changed anything. */
RRI_COLD RRI_PRINTF(3) int rri_warn(_Atomic unsigned *given, rr_warning kind, const char *format,
                                    ...);

#endif
