/* Asks logind over D-Bus. It runs busctl, which comes with systemd, so that building replayring
 * needs no D-Bus library. */
#include "support/logind.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LAST_SYSTEM_UID 999

/* Reads a boolean property. `object` is the rest of its path after logind's own. */
static enum answer ask(const char *object, const char *interface, const char *property)
{
    /* `busctl get-property` would ignore these options: it would start a logind that is not
     * running, and wait 25 s for one that hangs. */
    struct phrase command = phrase("busctl --auto-start=no --timeout=2 call org.freedesktop.login1 "
                                   "/org/freedesktop/login1%s org.freedesktop.DBus.Properties Get "
                                   "ss org.freedesktop.login1.%s %s 2>/dev/null",
                                   object, interface, property);
    FILE *output = popen(command.text, "re"); /* NOLINT(cert-env33-c): it has no user's text */
    if (!output)
        return NO_ANSWER;
    char value[8];
    bool answered = fscanf(output, "v b %7s", value) == 1;
    pclose(output);
    if (!answered)
        return NO_ANSWER;
    return strcmp(value, "true") == 0 ? ANSWER_YES : ANSWER_NO;
}

enum answer logout_removes_shared_memory(void)
{
    enum answer removes = ask("", "Manager", "RemoveIPC");
    if (removes != ANSWER_YES)
        return removes;
    /* logind spares system users, and users who linger. If it has no object for this user, the
     * user does not linger. */
    bool spared = getuid() <= LAST_SYSTEM_UID ||
                  ask(phrase("/user/_%u", getuid()).text, "User", "Linger") == ANSWER_YES;
    return spared ? ANSWER_NO : ANSWER_YES;
}
