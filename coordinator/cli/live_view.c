#include "coordinator/cli/live_view.h"

#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/log.h"
#include "common/reason.h"
#include "common/text.h"
#include "coordinator/report/terminal.h"

enum {
    BAR_COLUMNS = 24,
    NAME_COLUMNS = 26,
    MAX_PLAIN_ROWS = 6,
    DEFAULT_MAX_ROWS = 20, /* if the terminal does not give its height */
};

static const int64_t PLAIN_LINE_NS = 5 * SECOND_NS;

/* After this long without an answer, a row says how old its percentiles are. */
static const double LONGEST_QUIET_S = 5;

static const char WRAP_OFF[] = "\033[?7l";
static const char WRAP_ON[] = "\033[?7h";

void live_view_init(struct live_view *view)
{
    const char *terminal = getenv("TERM");
    *view = (struct live_view){
        .is_terminal = isatty(STDERR_FILENO) && !(terminal && text_equals(terminal, "dumb")),
        .next_line_ns = clock_monotonic_ns() + PLAIN_LINE_NS,
    };
}

static struct label figure(const json_t *row, const char *key)
{
    return label_value(field_or_nan(row, key));
}

/* The region, and the target too if the run has several. A region's rows are next to each other. */
static void append_row_name(struct buffer *out, const json_t *rows, size_t index)
{
    const json_t *row = json_array_get(rows, index);
    const char *first_target = field_text(json_array_get(rows, 0), "target");
    buffer_append_text(out, field_text(row, "region"));
    if (json_array_size(rows) > 1 && !field_is(json_array_get(rows, 1), "target", first_target))
        buffer_format(out, " / %s", field_text(row, "target"));
}

static void append_age(struct buffer *out, const json_t *row)
{
    double quiet_s = field_or_nan(row, "last_answer_s");
    if (quiet_s >= LONGEST_QUIET_S)
        buffer_format(out, " (last answer %s ago)", label_age(quiet_s).text);
}

/* What a row has the percentiles of. */
struct wait_keys {
    const char *title;
    const char *p50;
    const char *p95;
};

static struct wait_keys wait_keys_of(const json_t *row)
{
    static const struct wait_keys ttft = {"TTFT", "ttft_p50_ms", "ttft_p95_ms"};
    static const struct wait_keys e2e = {"E2E", "e2e_p50_ms", "e2e_p95_ms"};
    return json_object_get(row, e2e.p50) ? e2e : ttft;
}

static void print_plain_line(const json_t *progress)
{
    const json_t *rows = json_object_get(progress, "rows");
    struct buffer text = {0};
    buffer_append_text(&text, field_text(progress, "text"));
    for (size_t i = 0; i < json_array_size(rows) && i < MAX_PLAIN_ROWS; i++) {
        const json_t *row = json_array_get(rows, i);
        struct wait_keys wait = wait_keys_of(row);
        if (i == 0)
            buffer_format(&text, "; %s p50/p95 ms: ", wait.title);
        else
            buffer_append_text(&text, ", ");
        append_row_name(&text, rows, i);
        buffer_format(&text, " %s/%s", figure(row, wait.p50).text, figure(row, wait.p95).text);
        append_age(&text, row);
    }
    log_line("%.0f%%, %s", floor(100 * field_number(progress, "fraction")), buffer_text(&text));
    buffer_fini(&text);
}

/* Moves the cursor up to the first line of the view, and clears from there down. */
static void erase(struct live_view *view, struct buffer *screen)
{
    if (view->drawn_lines > 0)
        buffer_format(screen, "\r\033[%dA\033[J", view->drawn_lines);
    view->drawn_lines = 0;
}

static void append_bar(struct buffer *screen, const json_t *progress)
{
    double fraction = field_number(progress, "fraction");
    struct reason text;
    reason_set(&text, "%s", field_text(progress, "text"));
    buffer_append_byte(screen, '[');
    for (int column = 0; column < BAR_COLUMNS; column++)
        buffer_append_byte(screen, column < fraction * BAR_COLUMNS ? '#' : '.');
    buffer_format(screen, "] %3.0f%%  %s\n", floor(100 * fraction), text.text);
}

static void append_row(struct buffer *screen, const json_t *rows, size_t index)
{
    const json_t *row = json_array_get(rows, index);
    struct wait_keys wait = wait_keys_of(row);
    struct buffer name = {0};
    append_row_name(&name, rows, index);
    char shown[NAME_COLUMNS + 1];
    text_clean(shown, sizeof shown, buffer_text(&name));
    buffer_format(screen, "  %s%*s %s p50 %7s  p95 %7s ms %9s done %7s errors", shown,
                  (int)(NAME_COLUMNS - terminal_width(shown)), "", wait.title,
                  figure(row, wait.p50).text, figure(row, wait.p95).text,
                  label_count(field_number(row, "ended")).text,
                  label_count(field_number(row, "failed")).text);
    append_age(screen, row);
    buffer_append_byte(screen, '\n');
    buffer_fini(&name);
}

/* Wrapping is turned off while drawing, so that the count of lines holds in a narrow window. */
static void draw(struct live_view *view, const json_t *progress)
{
    const json_t *rows = json_object_get(progress, "rows");
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    size_t max_rows = window.ws_row > 3 ? window.ws_row - 3U : DEFAULT_MAX_ROWS;
    struct buffer screen = {0};
    erase(view, &screen);
    buffer_append_text(&screen, WRAP_OFF);
    append_bar(&screen, progress);
    view->drawn_lines = 1;
    for (size_t i = 0; i < json_array_size(rows) && i < max_rows; i++) {
        append_row(&screen, rows, i);
        view->drawn_lines++;
    }
    fprintf(stderr, "%s%s", screen.data, WRAP_ON);
    buffer_fini(&screen);
}

void live_view_show(struct live_view *view, const json_t *progress)
{
    if (view->is_terminal) {
        draw(view, progress);
    } else if (clock_monotonic_ns() >= view->next_line_ns) {
        view->next_line_ns = clock_monotonic_ns() + PLAIN_LINE_NS;
        print_plain_line(progress);
    }
}

void live_view_clear(struct live_view *view)
{
    struct buffer screen = {0};
    erase(view, &screen);
    fputs(buffer_text(&screen), stderr);
    buffer_fini(&screen);
}

void live_view_note(struct live_view *view, const char *note)
{
    live_view_clear(view);
    log_line("%s", note);
}
