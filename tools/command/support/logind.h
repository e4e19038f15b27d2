/* What systemd-logind does to a user's files in /dev/shm. */
#ifndef COMMAND_LOGIND_H
#define COMMAND_LOGIND_H

#include <stdbool.h>

/* Whether it deletes this user's when their last session ends. */
bool logout_removes_shared_memory(void);

#endif
