#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[RRI_MESSAGE];

const char *rr_last_error(void)
{
    return message;
}

/* Names come from users and from damaged files; the message must stay one line of plain text. */
static void store_as_text(const char *raw)
{
    size_t used = 0;
    while (*raw && used + sizeof "\\xff" <= sizeof message) {
        size_t width = rri_utf8_width(raw);
        if (*raw == RR_KEY[0] || *raw == RR_ITEM[0]) {
            message[used++] = '/';
            raw++;
        } else if (width == 0 || rri_is_control(raw)) {
            used += (size_t)snprintf(message + used, sizeof "\\xff", "\\x%02x", *raw++ & 0xff);
        } else {
            memcpy(message + used, raw, width);
            used += width;
            raw += width;
        }
    }
    message[used] = '\0';
}

void rri_set_error(bool with_errno, const char *format, ...)
{
    int error = errno;
    char raw[RRI_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    if (with_errno)
        rri_append(raw, sizeof raw, ": %s", strerror(error));
    store_as_text(raw);
    errno = error;
}
