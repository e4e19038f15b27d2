/* `replayring top`: a live line for each table, and under those the details of the chosen one. */
#include "base/command.h"
#include "display/screen.h"
#include "monitor/findings.h"
#include "monitor/report.h"

#include <stdlib.h>
#include <string.h>

#define LIST_FORMAT "%c %s %4s %7s %s %8s %s  %s"
#define SPARK_COLUMNS 8

struct display {
    const char *only; /* the table that the user named, or NULL */
    struct history *tables;
    size_t count;
    size_t chosen;
    long scroll;
    struct phrase problem; /* why there is no table to show */
    struct page list, detail;
};

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

static json_t *take_shown_snapshots(struct display *display)
{
    display->problem = phrase("There are no tables. `replayring demo` makes one.");
    if (display->only) {
        json_t *stats = take_snapshot(display->only);
        if (!true_at(stats, "absent"))
            return allocated(json_pack("[o]", stats));
        json_decref(stats);
        display->problem =
            phrase("There is no table \"%s\". Waiting for it to appear.", display->only);
        return NULL;
    }
    json_t *snapshots = take_snapshots();
    if (!snapshots)
        display->problem = phrase("%s", rr_last_error());
    return snapshots;
}

static void free_tables(struct display *display)
{
    for (size_t i = 0; i < display->count; i++)
        history_clear(&display->tables[i]);
    free(display->tables);
}

/* Takes new snapshots. Each table keeps its history, and the chosen table stays chosen. */
static void update(struct display *display)
{
    json_t *snapshots = take_shown_snapshots(display);
    double now = monotonic_seconds();
    size_t count = json_array_size(snapshots);
    struct history *tables = allocated(calloc(count + 1, sizeof *tables));
    size_t chosen = display->chosen < count ? display->chosen : 0;
    FOR_EACH (stats, snapshots) {
        for (size_t old = 0; old < display->count; old++) {
            if (!text_is(display->tables[old].stats, "name", text_at(stats, "name")))
                continue;
            tables[stats_at] = display->tables[old];
            display->tables[old] = (struct history){0};
            chosen = old == display->chosen ? stats_at : chosen;
            break;
        }
        history_record(&tables[stats_at], stats, now);
    }
    json_decref(snapshots);
    free_tables(display);
    display->tables = tables;
    display->count = count;
    display->chosen = chosen;
}

static struct phrase spark(const struct series *series)
{
    return sparkline(series->rates, series->count, SPARK_COLUMNS);
}

static void compose_list(struct display *display)
{
    int name_columns = smaller(screen_columns() > 72 ? screen_columns() - 60 : 12, 40);
    struct phrase blank = padded("", SPARK_COLUMNS);
    add_line(&display->list, HEADING, LIST_FORMAT, ' ', padded("TABLE", name_columns).text, "FILL",
             "ADD/s", blank.text, "SAMPLE/s", blank.text, "STATE");
    for (size_t i = 0; i < display->count; i++) {
        const struct history *table = &display->tables[i];
        enum tone tone;
        struct phrase state = state_of(table->stats, &tone);
        add_line(&display->list, tone, LIST_FORMAT, i == display->chosen ? '>' : ' ',
                 padded(text_at(table->stats, "name"), name_columns).text,
                 phrase("%d%%", (int)(fill_of(table->stats) * 100)).text,
                 rate_phrase(latest_rate(&table->inserted)).text, spark(&table->inserted).text,
                 rate_phrase(latest_rate(&table->sampled)).text, spark(&table->sampled).text,
                 state.text);
    }
}

static void compose(struct display *display)
{
    clear_page(&display->list);
    clear_page(&display->detail);
    display->detail.columns = screen_columns();
    if (display->count == 0) {
        add_paragraph(&display->detail, WARNING, "", "%s", display->problem.text);
        return;
    }
    if (!display->only)
        compose_list(display);
    const struct history *table = &display->tables[display->chosen];
    report_table(&display->detail, table->stats, table);
    if (member(table->stats, "error"))
        return;
    add_line(&display->detail, PLAIN, " ");
    report_clients(&display->detail, table->stats, table);
}

/* The list takes at most a quarter of the screen, and scrolls to keep the choice in sight. */
static int draw_list(const struct display *display)
{
    int shown = smaller((int)display->count, screen_rows() / 4);
    if (display->list.count == 0 || shown == 0)
        return 0;
    size_t first = display->chosen < (size_t)shown ? 0 : display->chosen + 1 - (size_t)shown;
    draw_lines(0, &display->list, 0, 1);
    draw_lines(1, &display->list, 1 + first, shown);
    return shown + 2;
}

/* Returns how many lines of the detail fit. */
static int draw_display(struct display *display)
{
    clear_screen_rows();
    int top = draw_list(display);
    int rows = screen_rows() - 1 - top;
    long hidden = (long)display->detail.count - rows;
    display->scroll = display->scroll > hidden ? hidden : display->scroll;
    display->scroll = display->scroll < 0 ? 0 : display->scroll;
    draw_lines(top, &display->detail, (size_t)display->scroll, rows);

    struct phrase status = phrase(" q: quit");
    if (display->count > 1)
        extend_phrase(&status, "   left, right: table %zu of %zu", display->chosen + 1,
                      display->count);
    if (hidden > 0)
        extend_phrase(&status, "   up, down: lines %ld-%ld of %zu", display->scroll + 1,
                      display->scroll + rows, display->detail.count);
    draw_status(status.text);
    show_screen();
    return rows;
}

/* Returns whether the pages must be composed again. */
static bool apply_action(struct display *display, enum action action, int rows)
{
    if ((action == NEXT_TABLE || action == PREVIOUS_TABLE) && display->count > 0) {
        display->chosen =
            (display->chosen + (action == NEXT_TABLE ? 1 : display->count - 1)) % display->count;
        display->scroll = 0;
        return true;
    }
    long all = (long)display->detail.count;
    const long moves[] = {[LINE_DOWN] = 1,   [LINE_UP] = -1,    [PAGE_DOWN] = rows,
                          [PAGE_UP] = -rows, [TO_START] = -all, [TO_END] = all};
    display->scroll += moves[action];
    return display->detail.columns != screen_columns();
}

static int run(const struct arguments *arguments)
{
    double interval = 1;
    flag_duration(arguments, "interval", &interval);
    struct display display = {.only = arguments->count ? arguments->operands[0] : NULL};
    catch_interrupts();
    int status = open_screen();
    if (status != EXIT_SUCCESS)
        return status;

    double due = 0;
    int rows = 0;
    for (enum action action = NO_ACTION; action != QUIT && !interrupted;) {
        bool stale = apply_action(&display, action, rows);
        if (monotonic_seconds() >= due) {
            update(&display);
            /* The second snapshot comes soon, since rates need two. */
            due = monotonic_seconds() + (due == 0 && interval > 0.2 ? 0.2 : interval);
            stale = true;
        }
        if (stale)
            compose(&display);
        rows = draw_display(&display);
        action = await_action(due - monotonic_seconds());
    }
    close_screen();
    free_tables(&display);
    clear_page(&display.list);
    clear_page(&display.detail);
    return EXIT_SUCCESS;
}

const struct command top_command = {
    .name = "top",
    .operands = "[NAME]",
    .summary = "Watch tables live, and see why one is stuck",
    .flags = {{"interval", "TIME", "between updates (1s)"}},
    .run = run,
};
