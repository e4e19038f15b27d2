/* The live screen: a line for each table, and under those all about the chosen one. */
#include "base/command.h"
#include "display/screen.h"
#include "monitor/diagnose.h"
#include "monitor/report.h"

#include <stdlib.h>
#include <string.h>

#define LIST_FORMAT "%c %s %4s %7s %s %8s %s  %s"
#define SPARK_COLUMNS 8

struct view {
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

static json_t *look(struct view *view)
{
    view->problem = phrase("There are no tables. `replayring demo` makes one.");
    if (view->only) {
        json_t *stats = take_snapshot(view->only);
        if (!true_at(stats, "absent"))
            return must(json_pack("[o]", stats));
        json_decref(stats);
        view->problem = phrase("There is no table \"%s\". Waiting for it to appear.", view->only);
        return NULL;
    }
    json_t *snapshots = take_snapshots();
    if (!snapshots)
        view->problem = phrase("%s", rr_last_error());
    return snapshots;
}

static void forget_tables(struct view *view)
{
    for (size_t i = 0; i < view->count; i++)
        forget(&view->tables[i]);
    free(view->tables);
}

/* Takes a new look. Each table keeps its history, and the choice stays with its table. */
static void update(struct view *view)
{
    json_t *snapshots = look(view);
    double now = monotonic_seconds();
    size_t count = json_array_size(snapshots);
    struct history *tables = must(calloc(count + 1, sizeof *tables));
    size_t chosen = view->chosen < count ? view->chosen : 0;
    FOR_EACH (stats, snapshots) {
        for (size_t old = 0; old < view->count; old++) {
            if (!text_is(view->tables[old].stats, "name", text_at(stats, "name")))
                continue;
            tables[stats_at] = view->tables[old];
            view->tables[old] = (struct history){0};
            chosen = old == view->chosen ? stats_at : chosen;
            break;
        }
        record(&tables[stats_at], stats, now);
    }
    json_decref(snapshots);
    forget_tables(view);
    view->tables = tables;
    view->count = count;
    view->chosen = chosen;
}

static struct phrase spark(const struct series *series)
{
    return sparkline(series->rates, series->count, SPARK_COLUMNS);
}

static void compose_list(struct view *view)
{
    int wide = smaller(screen_columns() > 72 ? screen_columns() - 60 : 12, 40);
    struct phrase blank = padded("", SPARK_COLUMNS);
    add_line(&view->list, HEADING, LIST_FORMAT, ' ', padded("TABLE", wide).text, "FILL", "ADD/s",
             blank.text, "SAMPLE/s", blank.text, "STATE");
    for (size_t i = 0; i < view->count; i++) {
        const struct history *table = &view->tables[i];
        enum tone tone;
        const char *state = state_of(table->stats, &tone);
        add_line(&view->list, tone, LIST_FORMAT, i == view->chosen ? '>' : ' ',
                 padded(text_at(table->stats, "name"), wide).text,
                 phrase("%d%%", (int)(fill_of(table->stats) * 100)).text,
                 rate_phrase(latest_rate(&table->inserted)).text, spark(&table->inserted).text,
                 rate_phrase(latest_rate(&table->sampled)).text, spark(&table->sampled).text,
                 state);
    }
}

static void compose(struct view *view)
{
    clear_page(&view->list);
    clear_page(&view->detail);
    view->detail.columns = screen_columns();
    if (view->count == 0) {
        add_paragraph(&view->detail, WARNING, "", "%s", view->problem.text);
        return;
    }
    if (!view->only)
        compose_list(view);
    const struct history *table = &view->tables[view->chosen];
    report_table(&view->detail, table->stats, table);
    if (member(table->stats, "error"))
        return;
    add_line(&view->detail, PLAIN, " ");
    report_holders(&view->detail, table->stats, table);
}

/* The list takes at most a quarter of the screen, and scrolls to keep the choice in sight. */
static int draw_list(const struct view *view)
{
    int shown = smaller((int)view->count, screen_rows() / 4);
    if (view->list.count == 0 || shown == 0)
        return 0;
    size_t first = view->chosen < (size_t)shown ? 0 : view->chosen + 1 - (size_t)shown;
    draw_lines(0, &view->list, 0, 1);
    draw_lines(1, &view->list, 1 + first, shown);
    return shown + 2;
}

/* Returns how many lines of the detail fit. */
static int draw_view(struct view *view)
{
    clear_screen_rows();
    int top = draw_list(view);
    int rows = screen_rows() - 1 - top;
    long hidden = (long)view->detail.count - rows;
    view->scroll = view->scroll > hidden ? hidden : view->scroll;
    view->scroll = view->scroll < 0 ? 0 : view->scroll;
    draw_lines(top, &view->detail, (size_t)view->scroll, rows);

    struct phrase status = phrase(" q: quit");
    if (view->count > 1)
        extend_phrase(&status, "   left, right: table %zu of %zu", view->chosen + 1, view->count);
    if (hidden > 0)
        extend_phrase(&status, "   up, down: lines %ld-%ld of %zu", view->scroll + 1,
                      view->scroll + rows, view->detail.count);
    draw_status(status.text);
    show_screen();
    return rows;
}

/* Returns whether the pages must be composed again. */
static bool obey(struct view *view, enum action action, int rows)
{
    if ((action == NEXT_TABLE || action == PREVIOUS_TABLE) && view->count > 0) {
        view->chosen = (view->chosen + (action == NEXT_TABLE ? 1 : view->count - 1)) % view->count;
        view->scroll = 0;
        return true;
    }
    long all = (long)view->detail.count;
    const long moves[] = {[LINE_DOWN] = 1,   [LINE_UP] = -1,    [PAGE_DOWN] = rows,
                          [PAGE_UP] = -rows, [TO_START] = -all, [TO_END] = all};
    view->scroll += moves[action];
    return view->detail.columns != screen_columns();
}

static int run(const struct arguments *arguments)
{
    double interval = 1;
    flag_duration(arguments, "interval", &interval);
    struct view view = {.only = arguments->count ? arguments->operands[0] : NULL};
    catch_interrupts();
    int status = open_screen();
    if (status != EXIT_SUCCESS)
        return status;

    double due = 0;
    int rows = 0;
    for (enum action action = NO_ACTION; action != QUIT && !interrupted;) {
        bool stale = obey(&view, action, rows);
        if (monotonic_seconds() >= due) {
            update(&view);
            /* The second look comes soon, since rates need two. */
            due = monotonic_seconds() + (due == 0 && interval > 0.2 ? 0.2 : interval);
            stale = true;
        }
        if (stale)
            compose(&view);
        rows = draw_view(&view);
        action = await_action(due - monotonic_seconds());
    }
    close_screen();
    forget_tables(&view);
    clear_page(&view.list);
    clear_page(&view.detail);
    return EXIT_SUCCESS;
}

const struct command top_command = {
    .name = "top",
    .operands = "[NAME]",
    .summary = "Watch tables live, and see why one is stuck",
    .flags = {{"interval", "TIME", "between updates (1s)"}},
    .run = run,
};
