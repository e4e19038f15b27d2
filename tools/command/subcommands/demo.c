/* `replayring demo`: runs producers and consumers on an unnamed table, and prints their rates. */
#include "base/command.h"
#include "display/page.h"
#include "support/demo_workers.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_EACH 64
#define LINE_FORMAT "%7s %9s %9s %10s %15s %6s"

struct demo {
    rr_table *table;
    struct scoreboard *board;
    int producers, consumers;
    pid_t pids[2 * MAX_EACH]; /* the producers', then the consumers'; 0 once it has ended */
    bool failed;
};

static const char *role(const struct demo *demo, int worker)
{
    return worker < demo->producers ? "producer" : "consumer";
}

static void start_worker(struct demo *demo, int worker)
{
    pid_t parent = getpid();
    fflush(stdout);
    pid_t pid = fork();
    if (pid != 0) {
        demo->pids[worker] = pid > 0 ? pid : 0;
        if (pid < 0)
            demo->failed = fail("cannot start a process: %s", strerror(errno));
        return;
    }
    /* Ctrl-C reaches the whole group, and only the parent acts on it. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_NAME, role(demo, worker));
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    int status = (worker < demo->producers ? produce : consume)(demo->table, demo->board);
    _exit(status == RR_OK || status == RR_CLOSED ? EXIT_SUCCESS : fail_in_library());
}

/* Returns whether the worker has ended because somebody killed it. */
static bool reap(struct demo *demo, int worker, int options)
{
    pid_t pid = demo->pids[worker];
    int wait_status;
    if (pid == 0 || waitpid(pid, &wait_status, options) != pid)
        return false;
    demo->pids[worker] = 0;
    if (WIFSIGNALED(wait_status) &&
        (WTERMSIG(wait_status) == SIGKILL || WTERMSIG(wait_status) == SIGTERM))
        return true;
    if (wait_status != 0)
        demo->failed = fail("the %s with pid %d failed", role(demo, worker), pid);
    return false;
}

static void replace_the_killed(struct demo *demo)
{
    for (int worker = 0; worker < demo->producers + demo->consumers; worker++) {
        pid_t pid = demo->pids[worker];
        if (reap(demo, worker, WNOHANG) && !interrupted) {
            start_worker(demo, worker);
            printf("%s %d was killed; pid %d takes its place\n", role(demo, worker), pid,
                   demo->pids[worker]);
        }
    }
}

static void stop_workers(struct demo *demo)
{
    demo->board->stop = true;
    rr_shutdown(demo->table);
    for (int worker = 0; worker < demo->producers + demo->consumers; worker++) {
        /* The user may have stopped it, to see what happens. */
        if (demo->pids[worker] > 0)
            kill(demo->pids[worker], SIGCONT);
        reap(demo, worker, 0);
    }
}

static rr_counters read_counters(const struct demo *demo)
{
    rr_counters counters = {.size = sizeof counters};
    rr_count(demo->table, &counters);
    return counters;
}

static void print_introduction(const struct demo *demo)
{
    struct page page = page_for_output();
    add_line(&page, PLAIN, "table %s: %s in %s", rr_table_name(demo->table),
             counted((int64_t)rr_table_capacity(demo->table), "row").text,
             in_bytes((double)read_counters(demo).bytes).text);
    for (int worker = 0; worker < demo->producers + demo->consumers; worker++)
        add_line(&page, PLAIN, "%s %d %s", role(demo, worker), demo->pids[worker],
                 worker < demo->producers ? "adds one row at a time"
                                          : "draws batches of 256, and checks every row");
    add_line(&page, PLAIN, "Try `replayring top` in another terminal, or `kill -9` one of them.");
    add_line(&page, PLAIN, " ");
    add_line(&page, HEADING, LINE_FORMAT, "SECONDS", "SIZE", "ADDED/s", "SAMPLED/s", "VERIFIED",
             "WRONG");
    print_page(&page);
}

static void watch(struct demo *demo, double seconds)
{
    double start = monotonic_seconds();
    rr_counters before = read_counters(demo);
    for (double then = 0; then < seconds && !interrupted && !demo->failed;) {
        fflush(stdout);
        sleep_seconds(fmin(floor(then) + 1, seconds) - then);
        double now = monotonic_seconds() - start;
        rr_counters after = read_counters(demo);
        printf(LINE_FORMAT "\n", phrase("%.1f", now).text, grouped((int64_t)after.held).text,
               rounded((double)(after.inserted - before.inserted) / (now - then)).text,
               rounded((double)(after.sampled - before.sampled) / (now - then)).text,
               grouped(demo->board->verified).text, grouped(demo->board->wrong).text);
        replace_the_killed(demo);
        before = after;
        then = now;
    }
    /* On a busy machine a short demo could end before its first batch. */
    while (demo->board->verified + demo->board->wrong == 0 && !interrupted && !demo->failed) {
        sleep_seconds(0.01);
        replace_the_killed(demo);
    }
}

static int print_totals(const struct demo *demo)
{
    int64_t wrong = demo->board->wrong;
    struct page page = page_for_output();
    add_line(&page, wrong ? BAD : GOOD, "%s added, %s sampled and verified, %s wrong",
             counted((int64_t)read_counters(demo).inserted, "row").text,
             grouped(demo->board->verified).text, grouped(wrong).text);
    print_page(&page);
    return wrong || demo->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(const struct arguments *arguments)
{
    struct demo demo = {.producers = 1, .consumers = 1};
    double seconds = 10;
    flag_duration(arguments, "seconds", &seconds);
    flag_integer(arguments, "producers", MAX_EACH, &demo.producers);
    flag_integer(arguments, "consumers", MAX_EACH, &demo.consumers);

    void *shared =
        mmap(NULL, sizeof *demo.board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    demo.board = allocated(shared == MAP_FAILED ? NULL : shared);
    catch_interrupts();
    signal(SIGCHLD, SIG_DFL);
    if (create_demo_table(demo.producers, &demo.table) != RR_OK)
        return fail_in_library();
    for (int worker = 0; worker < demo.producers + demo.consumers && !demo.failed; worker++)
        start_worker(&demo, worker);
    if (!demo.failed) {
        print_introduction(&demo);
        watch(&demo, seconds);
    }
    stop_workers(&demo);
    int status = print_totals(&demo);
    rr_close(demo.table);
    return status;
}

const struct command demo_command = {
    .name = "demo",
    .operands = "",
    .summary = "Run producers and consumers, and check every row",
    .flags = {{"seconds", "TIME", "how long to run (10s)"},
              {"producers", "N", "processes that add rows (1)"},
              {"consumers", "N", "processes that sample them (1)"}},
    .run = run,
};
