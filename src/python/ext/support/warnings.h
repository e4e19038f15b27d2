/* The library's warnings and the extension's own, as Python's RuntimeWarning. */
#ifndef RR_PYTHON_WARNINGS_H
#define RR_PYTHON_WARNINGS_H

#include "support/binding.h"

/* Installs the library's warning hook. */
void warnings_init(void);

/* Warns at the caller's line, in the format of PyUnicode_FromFormat(). It fails if the program's
 * filter makes the warning an error, so warn before the call has changed anything. */
COLD bool give_warning(const char *format, ...);

#endif
