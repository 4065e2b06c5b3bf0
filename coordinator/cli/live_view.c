#include "coordinator/cli/live_view.h"

#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/fields.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/timer.h"
#include "coordinator/report/layout.h"
#include "coordinator/statistics/samples.h"

enum {
    ROLLING_REQUESTS = 200,
    BAR_COLUMNS = 24,
    MOST_PLAIN_ROWS = 6
};

static const int64_t REDRAW_NS = 250 * MILLISECOND_NS;
static const int64_t PLAIN_LINE_NS = 5 * SECOND_NS;

/* One target, seen from one region. */
struct row {
    const char *region;
    const char *target;
    int64_t ended;
    int64_t failed;
    int64_t timed;
    double recent_ttft_ms[ROLLING_REQUESTS];
};

struct live_view {
    const struct roster *roster;
    const struct run_state *state;
    struct timer *timer;
    bool is_terminal;
    int drawn_lines;
    struct row *rows;
    size_t row_count;
    int64_t measured;
};

struct progress {
    double fraction;
    struct buffer text;
};

static struct row *row_of(struct live_view *view, const char *region, const char *target)
{
    for (size_t i = 0; i < view->row_count; i++) {
        if (text_equals(view->rows[i].region, region) && text_equals(view->rows[i].target, target))
            return &view->rows[i];
    }
    return NULL;
}

void live_view_add(struct live_view *view, const struct record_list *records)
{
    for (size_t i = 0; i < records->count; i++) {
        const struct record *record = &records->items[i];
        struct row *row = row_of(view, record->region, record->target);
        if (!row)
            continue;
        view->measured += record->warmup != 1;
        row->ended++;
        row->failed += record_failed(record);
        if (record_has_status(record, STATUS_OK))
            row->recent_ttft_ms[row->timed++ % ROLLING_REQUESTS] = (double)record->ttft_us / 1000;
    }
}

static struct label rolling_ttft(const struct row *row, double percent)
{
    struct samples samples = {0};
    for (int64_t i = 0; i < least(row->timed, ROLLING_REQUESTS); i++)
        samples_add(&samples, row->recent_ttft_ms[i], 0);
    struct label label = label_value(samples_percentile(&samples, percent));
    samples_fini(&samples);
    return label;
}

static struct label whole_seconds(double nanoseconds)
{
    return label_duration(llround(fmin(nanoseconds, (double)MAX_DURATION_NS) / SECOND_NS) *
                          SECOND_NS);
}

static void describe_running(const struct live_view *view, double elapsed_ns,
                             struct progress *progress)
{
    const struct plan *plan = &view->roster->plan;
    double length_ns = (double)view->state->timing.length_ns;
    double requests = (double)plan->stages[0].requests * (double)plan->target_count;
    if (plan->replays_trace && requests == 0)
        requests = field_number(json_object_get(plan->document, "load"), "trace_rows") *
                   (double)plan->copies * (double)plan->target_count;
    progress->fraction =
        fmin(1, length_ns > 0 ? elapsed_ns / length_ns : (double)view->measured / requests);
    buffer_format(&progress->text, "%s gone, ", whole_seconds(elapsed_ns).text);
    if (plan_has_warmup(plan) && view->measured == 0)
        buffer_append_text(&progress->text, "warming up, ");
    if (progress->fraction >= 1)
        buffer_append_text(&progress->text, "finishing, ");
    else if (progress->fraction > 0)
        buffer_format(&progress->text, "%s%s left, ", length_ns > 0 ? "" : "about ",
                      whole_seconds(elapsed_ns / progress->fraction - elapsed_ns).text);
}

static struct progress describe_progress(const struct live_view *view)
{
    const struct run_state *state = view->state;
    struct progress progress = {0};
    int64_t in_flight = 0;
    int64_t failed = 0;
    size_t ready = 0;
    for (size_t i = 0; i < state->member_count; i++) {
        const struct member *member = &state->members[i];
        in_flight +=
            member->state == MEMBER_READY && member->has_job ? member->started - member->ended : 0;
        ready += member->state != MEMBER_PREPARING;
    }
    for (size_t i = 0; i < view->row_count; i++)
        failed += view->rows[i].failed;
    if (!state->has_started) {
        buffer_format(&progress.text,
                      "preflight: %zu of %zu agents ready; a request may take %s (--timeout)",
                      ready, state->member_count, label_duration(state->timing.timeout_ns).text);
        return progress;
    }
    if (state->order == ORDER_GO)
        describe_running(view, (double)greatest(0, clock_monotonic_ns() - state->start_ns),
                         &progress);
    else
        buffer_append_text(&progress.text, "stopping, ");
    buffer_format(&progress.text, "%s in flight, %s errors", label_count((double)in_flight).text,
                  label_count((double)failed).text);
    return progress;
}

static void append_row_name(struct buffer *out, const struct live_view *view, const struct row *row)
{
    bool several = view->roster->plan.target_count > 1;
    buffer_format(out, "%s%s%s", row->region, several ? " / " : "", several ? row->target : "");
}

static void print_plain_line(const struct live_view *view, struct progress *progress)
{
    for (size_t i = 0; view->state->has_started && i < view->row_count && i < MOST_PLAIN_ROWS;
         i++) {
        buffer_append_text(&progress->text, i ? ", " : "; TTFT p50/p95 ms: ");
        append_row_name(&progress->text, view, &view->rows[i]);
        buffer_format(&progress->text, " %s/%s", rolling_ttft(&view->rows[i], 50).text,
                      rolling_ttft(&view->rows[i], 95).text);
    }
    log_line("%.0f%%, %s", floor(100 * progress->fraction), progress->text.data);
}

static void erase(struct live_view *view, struct buffer *screen)
{
    if (view->drawn_lines > 0)
        buffer_format(screen, "\r\033[%dA\033[J", view->drawn_lines);
    view->drawn_lines = 0;
}

static void append_row(struct buffer *screen, const struct live_view *view, const struct row *row)
{
    struct buffer name = {0};
    append_row_name(&name, view, row);
    char shown[27];
    text_clean(shown, sizeof shown, name.data);
    buffer_format(screen, "  %s%*s TTFT p50 %7s  p95 %7s ms %9s done %7s errors\n", shown,
                  (int)(sizeof shown - 1 - text_width(shown)), "", rolling_ttft(row, 50).text,
                  rolling_ttft(row, 95).text, label_count((double)row->ended).text,
                  label_count((double)row->failed).text);
    buffer_fini(&name);
}

/* Wrapping is turned off while drawing, so that the count of lines holds in a narrow window. */
static void draw(struct live_view *view, const struct progress *progress)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    size_t room = window.ws_row > 3 ? window.ws_row - 3U : 20;
    struct buffer screen = {0};
    erase(view, &screen);
    buffer_append_text(&screen, "\033[?7l[");
    for (int column = 0; column < BAR_COLUMNS; column++)
        buffer_append_byte(&screen, column < progress->fraction * BAR_COLUMNS ? '#' : '.');
    buffer_format(&screen, "] %3.0f%%  %s\n", floor(100 * progress->fraction), progress->text.data);
    view->drawn_lines = 1;
    for (size_t i = 0; view->state->has_started && i < view->row_count && i < room; i++) {
        append_row(&screen, view, &view->rows[i]);
        view->drawn_lines++;
    }
    fprintf(stderr, "%s\033[?7h", screen.data);
    buffer_fini(&screen);
}

static void refresh(void *argument)
{
    struct live_view *view = argument;
    struct progress progress = describe_progress(view);
    if (view->is_terminal)
        draw(view, &progress);
    else
        print_plain_line(view, &progress);
    buffer_fini(&progress.text);
}

static void clear(struct live_view *view)
{
    struct buffer screen = {0};
    erase(view, &screen);
    fputs(buffer_text(&screen), stderr);
    buffer_fini(&screen);
}

void live_view_note(struct live_view *view, const char *note)
{
    if (view)
        clear(view);
    log_line("%s", note);
}

struct live_view *live_view_new(uv_loop_t *loop, const struct roster *roster,
                                const struct run_state *state)
{
    const char *terminal = getenv("TERM");
    struct live_view *view = memory_new(1, sizeof *view);
    view->roster = roster;
    view->state = state;
    view->is_terminal = isatty(STDERR_FILENO) && !(terminal && text_equals(terminal, "dumb"));
    view->rows = memory_new(roster->seats[0].share.region_count * roster->plan.target_count,
                            sizeof *view->rows);
    for (size_t seat = 0; seat < roster->count; seat++) {
        for (size_t target = 0;
             roster->seats[seat].share.rank == 0 && target < roster->plan.target_count; target++)
            view->rows[view->row_count++] =
                (struct row){.region = roster->seats[seat].identity.region,
                             .target = roster->plan.targets[target].name};
    }
    view->timer = timer_new(loop, refresh, view);
    timer_repeat(view->timer, view->is_terminal ? REDRAW_NS : PLAIN_LINE_NS);
    return view;
}

void live_view_free(struct live_view *view)
{
    if (!view)
        return;
    clear(view);
    timer_free(view->timer);
    free(view->rows);
    free(view);
}
