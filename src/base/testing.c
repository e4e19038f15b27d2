#include "base/testing.h"

#include <stddef.h>

#ifdef RR_TESTING

void (*rri_crash_hook)(const char *point);
bool rri_small_stripes;

const char *const rri_crash_points[] = {
    "create.opened",    "create.reserved",
    "create.written",   "create.linked",
    "replace.linked",   "seat.locked",
    "seat.cut",         "seat.closing",
    "mark.set",         "mark.synced",
    "clear.cut",        "slot.locked",
    "pin.stored",       "pin.held",
    "pin.revoking",     "epoch.advanced",
    "chunk.retired",    "chunk.taken",
    "chunk.listed",     "block.left",
    "row.written",      "row.published",
    "bell.cleared",     "wait.armed",
    "poll.seen",        "poll.woken",
    "sample.counting",  "priority.logged",
    "priority.swapped", "lease.published",
    "consumer.acking",  "boxes.taken",
    "box.sought",       "box.chosen",
    "box.filled",       "box.swapped",
    "box.found",        "box.read",
    "save.fixed",       "save.copying",
    "save.copied",      "save.created",
    "save.written",     "save.synced",
    "save.drafting",    "save.drafted",
    "save.renamed",     "save.deleting",
    "load.read",        "load.filled",
    "parcel.copying",   "parcel.unpacked",
    "link.read",        "link.written",
    "link.made",        "source.written",
    "source.changed",   NULL,
};

#endif
