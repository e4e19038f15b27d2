/* Jansson, as a judge of JSON and of UTF-8 that shares no code with the library. */
#ifndef TESTS_FUZZ_JSON_H
#define TESTS_FUZZ_JSON_H

#include <replayring.h>

void check_is_json(const char *text);
bool is_utf8(rr_buf value);

#endif
