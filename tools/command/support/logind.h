/* What systemd-logind does to a user's files in /dev/shm when their last session ends. */
#ifndef COMMAND_LOGIND_H
#define COMMAND_LOGIND_H

enum answer {
    NO_ANSWER, /* logind is not running, or cannot be reached */
    ANSWER_NO,
    ANSWER_YES,
};

/* Whether it deletes this user's files. */
enum answer logout_removes_shared_memory(void);

#endif
