#include "os/error.h"

#include "os/text.h"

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

__attribute__((format(printf, 2, 0))) static void set(bool with_errno, const char *format,
                                                      va_list arguments)
{
    int error = errno;
    char raw[RRI_MESSAGE];
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    if (with_errno) {
        rri_append(raw, sizeof raw, ": %s", strerror(error));
    }
    store_as_text(raw);
    errno = error;
}

void rri_set_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set(false, format, arguments);
    va_end(arguments);
}

void rri_set_system_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set(true, format, arguments);
    va_end(arguments);
}
