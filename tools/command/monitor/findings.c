/* Puts findings into words and tones. */
#include "monitor/findings.h"

#include <string.h>

struct phrase title_of(const json_t *finding)
{
    struct phrase title = phrase("%s", text_at(finding, "kind"));
    for (char *at = title.text; (at = strchr(at, '_'));)
        *at = ' ';
    return title;
}

enum tone tone_of(const json_t *finding)
{
    if (text_is(finding, "severity", "error"))
        return BAD;
    return text_is(finding, "severity", "warning") ? WARNING : PLAIN;
}

struct phrase state_of(const json_t *stats, enum tone *tone)
{
    struct phrase title = {"ok"};
    *tone = PLAIN;
    FOR_EACH (finding, member(stats, "findings")) {
        if (tone_of(finding) > *tone) {
            *tone = tone_of(finding);
            title = title_of(finding);
        }
    }
    return title;
}
