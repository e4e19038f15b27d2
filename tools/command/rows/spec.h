/* A field as one word: "t:int64", "obs/pixels:uint8[84,84],compress", "note:text". */
#ifndef COMMAND_SPEC_H
#define COMMAND_SPEC_H

#include "base/text.h"
#include "replayring.h"

/* If it returns false, `problem` says why. Either way, the caller frees the field's name. What the
 * library checks is left to it. */
bool read_field_spec(const char *word, rr_field *field, struct phrase *problem);

#endif
