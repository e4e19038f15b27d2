/* Shows the progress of a checkpoint's save, load or check, and sums it up. */
#include "support/transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"
#define REDRAW_SECONDS 0.1
#define LONG_WAIT (10 * RR_SECOND)

static bool shows_progress(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0 &&
           takes_output(STDERR_FILENO);
}

/* The text is cut to the terminal's width. If it wrapped, the next draw could not erase it. */
static void draw(struct transfer *transfer, const char *line)
{
    struct winsize size = {0};
    (void)ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int fitting = (int)text_fitting(line, (size.ws_col ? size.ws_col : 80) - 1);
    fprintf(stderr, CLEAR_LINE "%.*s", fitting, line);
    transfer->drawn_at = monotonic_seconds();
}

static bool on_progress(void *context, uint64_t done, uint64_t total)
{
    struct transfer *transfer = context;
    double now = monotonic_seconds();
    if (total > 0 && now - transfer->drawn_at >= REDRAW_SECONDS && shows_progress()) {
        double share = (double)done / (double)total;
        draw(transfer,
             phrase("%s %s %3d%%  %s of %s, %s/s", transfer->verb, bar(share, 20).text,
                    (int)(100 * share), in_bytes((double)done).text, in_bytes((double)total).text,
                    in_bytes((double)done / (now - transfer->began_at)).text)
                 .text);
    }
    return *transfer->ends;
}

static bool on_wait(void *context, const char *reason, int64_t waited_ns)
{
    struct transfer *transfer = context;
    if (shows_progress()) {
        draw(transfer, phrase("waiting for %s", reason).text);
    } else if (waited_ns >= LONG_WAIT && !transfer->told_of_wait && takes_output(STDERR_FILENO)) {
        transfer->told_of_wait = true;
        (void)fail("waiting for %s", reason);
    }
    return *transfer->ends;
}

static rr_io chosen_io(const struct arguments *arguments)
{
    static const char *const methods[] = {"auto", "io_uring", "plain"};
    const char *value = flag_value(arguments, "io");
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (!value || is_word(value, methods[i]))
            return (rr_io)i;
    }
    exit(fail_usage(arguments->command, "--io takes auto, io_uring or plain, not \"%s\"", value));
}

void transfer_begin(struct transfer *transfer, const struct arguments *arguments, const char *verb)
{
    *transfer = (struct transfer){.opts = RR_CHECKPOINT_OPTS_INIT,
                                  .result = {.size = sizeof transfer->result},
                                  .verb = verb,
                                  .ends = &interrupted,
                                  .began_at = monotonic_seconds()};
    transfer->opts.io = chosen_io(arguments);
    transfer->opts.result = &transfer->result;
    transfer->opts.progress = on_progress;
    transfer->opts.progress_context = transfer;
    rr_set_wait_hook(on_wait, transfer);
    catch_interrupts();
}

void transfer_end(struct transfer *transfer)
{
    rr_set_wait_hook(NULL, NULL);
    if (transfer->drawn_at > 0 && shows_progress())
        fputs(CLEAR_LINE, stderr);
}

struct phrase transfer_summary(const struct transfer *transfer)
{
    const rr_checkpoint_result *result = &transfer->result;
    struct phrase text = phrase("%s in %.2f s, by %s%s", in_bytes((double)result->transferred).text,
                                monotonic_seconds() - transfer->began_at,
                                result->io == RR_IO_URING ? "io_uring" : "pread and pwrite",
                                result->direct ? " with O_DIRECT" : "");
    if (result->uring_errno)
        extend_phrase(&text, " (io_uring: %s)", strerror(result->uring_errno));
    return text;
}
