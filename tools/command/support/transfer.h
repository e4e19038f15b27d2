/* What save, load and check share: options, a progress bar, and the line that sums a call up. */
#ifndef COMMAND_TRANSFER_H
#define COMMAND_TRANSFER_H

#include "base/command.h"
#include "replayring.h"

#define IO_FLAG                                                                                    \
    {                                                                                              \
        "io", "METHOD", "auto (the default), io_uring or plain"                                    \
    }

struct transfer {
    rr_checkpoint_opts opts;
    rr_checkpoint_result result;
    const char *verb;
    const volatile sig_atomic_t *ends; /* the call, once it is set; at first `interrupted` */
    double began_at;
    double drawn_at;   /* when the bar was last drawn; 0 while there is none */
    bool told_of_wait; /* in a line of its own, since there is no terminal */
};

/* Readies `opts` for one call, which an interrupt ends. The transfer must not move afterwards. */
void transfer_begin(struct transfer *transfer, const struct arguments *arguments, const char *verb);

/* Clears the bar. */
void transfer_end(struct transfer *transfer);

/* "1.2 GiB in 0.8 s, by io_uring with O_DIRECT" */
struct phrase transfer_summary(const struct transfer *transfer);

#endif
