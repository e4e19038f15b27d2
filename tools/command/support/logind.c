#include "support/logind.h"

#include "base/text.h"

#include <glob.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LAST_SYSTEM_UID 999

/* The first that has a file of some name overrides the others. */
static const char *const roots[] = {"/etc", "/run", "/usr/local/lib", "/usr/lib"};

/* Returns whether the file exists. */
static bool read_setting(const char *path, bool *removes)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[1024], value[16];
    while (fgets(line, sizeof line, file))
        if (sscanf(line, " RemoveIPC = %15s", value) == 1)
            *removes = !strchr("0nNfF", value[0]) && strcasecmp(value, "off") != 0;
    fclose(file);
    return true;
}

static int by_file_name(const void *a, const void *b)
{
    return strcmp(strrchr(*(char *const *)a, '/'), strrchr(*(char *const *)b, '/'));
}

static bool is_configured_to_remove(void)
{
    bool removes = true;
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (read_setting(phrase("%s/systemd/logind.conf", roots[i]).text, &removes))
            break;

    /* Drop-ins apply in the order of their names, whichever root they are under. */
    glob_t found = {0};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        glob(phrase("%s/systemd/logind.conf.d/*.conf", roots[i]).text, i ? GLOB_APPEND : 0, NULL,
             &found);
    if (found.gl_pathc)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, by_file_name);
    for (size_t file = 0; file < found.gl_pathc; file++) {
        const char *name = strrchr(found.gl_pathv[file], '/');
        for (size_t i = 0; i < COUNT_OF(roots); i++)
            if (read_setting(phrase("%s/systemd/logind.conf.d%s", roots[i], name).text, &removes))
                break;
    }
    globfree(&found);
    return removes;
}

bool logout_removes_shared_memory(void)
{
    if (getuid() <= LAST_SYSTEM_UID || access("/run/systemd/seats", F_OK) != 0)
        return false;
    const struct passwd *user = getpwuid(getuid());
    if (user && access(phrase("/var/lib/systemd/linger/%s", user->pw_name).text, F_OK) == 0)
        return false;
    return is_configured_to_remove();
}
