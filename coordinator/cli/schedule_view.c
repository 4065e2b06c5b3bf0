#include "coordinator/cli/schedule_view.h"

#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/report/terminal.h"

enum {
    NAME_COLUMNS = 20,
    STATE_COLUMNS = 12,
    TIME_COLUMNS = 26
};

static const char *next_start_of(const json_t *schedule)
{
    const char *time = json_string_value(json_array_get(json_object_get(schedule, "next"), 0));
    return time ? time : "-";
}

static const char *state_label(const json_t *schedule)
{
    return field_flag(schedule, "misses_slo") ? "misses SLO" : field_text(schedule, "state");
}

void schedule_view_print_list(FILE *out, const json_t *listing)
{
    size_t i = 0;
    const json_t *schedule = NULL;
    fprintf(out, "%-*s%-*s%-*s%6s %6s  when\n", NAME_COLUMNS, "schedule", STATE_COLUMNS, "state",
            TIME_COLUMNS, "next", "runs", "skips");
    json_array_foreach (json_object_get(listing, "schedules"), i, schedule) {
        terminal_column(out, field_text(schedule, "name"), NAME_COLUMNS);
        terminal_column(out, state_label(schedule), STATE_COLUMNS);
        terminal_column(out, next_start_of(schedule), TIME_COLUMNS);
        fprintf(out, "%6s %6s  ", label_count(field_number(schedule, "runs")).text,
                label_count(field_number(schedule, "skips")).text);
        terminal_label(out, field_text(schedule, "when"), 0);
        fputc('\n', out);
        if (field_is_set(schedule, "problem"))
            terminal_wrapped(out, "", NAME_COLUMNS, field_text(schedule, "problem"));
    }
}

static void print_budget(FILE *out, const json_t *schedule)
{
    const json_t *budget = json_object_get(schedule, "budget");
    const json_t *spent = json_object_get(schedule, "spent");
    const char *currency = field_text(schedule, "currency");
    struct buffer text = {0};
    if (field_is_set(budget, "tokens"))
        buffer_format(&text, "%s tokens, of which %s are spent",
                      label_count(field_number(budget, "tokens")).text,
                      label_count(field_number(spent, "tokens")).text);
    if (field_is_set(budget, "cost"))
        buffer_format(&text, "%sa cost of %s, of which %s is spent", text.length ? "; " : "",
                      label_money(field_number(budget, "cost"), currency).text,
                      label_money(field_number(spent, "cost"), currency).text);
    if (text.length > 0)
        terminal_entry(out, "Budget", &text);
}

void schedule_view_print_times(FILE *out, const json_t *schedule)
{
    size_t i = 0;
    const json_t *time = NULL;
    terminal_wrapped(out, "When", ENTRY_COLUMN, field_text(schedule, "when"));
    json_array_foreach (json_object_get(schedule, "next"), i, time)
        terminal_wrapped(out, i ? "" : "Next", ENTRY_COLUMN,
                         json_is_string(time) ? json_string_value(time) : "");
    print_budget(out, schedule);
}

static void describe_use(struct buffer *text, const json_t *estimate, double runs)
{
    double cost = runs * field_number(estimate, "cost");
    buffer_format(text, "%s requests, up to about %s tokens, ",
                  label_count(runs * field_number(estimate, "requests")).text,
                  label_count(runs * field_number(estimate, "tokens")).text);
    if (!field_is_set(estimate, "cost"))
        buffer_append_text(text, "and no known cost without a `price` for tokens, in one currency");
    else
        buffer_format(text, "and a cost of up to %s",
                      label_money(cost, field_text(estimate, "currency")).text);
}

static void print_use_per_run(FILE *out, const json_t *estimate)
{
    struct buffer text = {0};
    long long regions = field_integer(estimate, "regions");
    buffer_format(&text, "from %lld region%s, %s", regions, regions == 1 ? "" : "s",
                  field_flag(estimate, "is_open_ended")
                      ? "as many requests as the server answers in the time; for every "
                      : "");
    describe_use(&text, estimate, 1);
    terminal_entry(out, "Per run", &text);
}

void schedule_view_print_daily_use(FILE *out, const json_t *estimate)
{
    double runs = field_number(estimate, "runs_per_day");
    struct buffer text = {0};
    if (runs == 0)
        return;
    if (runs < 100)
        buffer_format(&text, "%.3g run%s, ", runs, runs == 1 ? "" : "s");
    else
        buffer_format(&text, "%s runs, ", label_count(runs).text);
    if (field_flag(estimate, "is_open_ended"))
        buffer_append_text(&text,
                           "whose tokens depend on the server; `limits` or a `budget` bounds them");
    else
        describe_use(&text, estimate, runs);
    terminal_entry(out, "Per day", &text);
}

static void print_slot(FILE *out, const json_t *slot)
{
    struct buffer text = {0};
    if (field_integer(slot, "count") > 1)
        buffer_format(&text, "with the %s before it, ",
                      label_count(field_number(slot, "count") - 1).text);
    if (field_is_set(slot, "skipped"))
        buffer_format(&text, "skipped: %s", field_text(slot, "skipped"));
    else if (field_is_set(slot, "run"))
        buffer_format(&text, "run %lld", (long long)field_integer(slot, "run"));
    else if (field_is(slot, "state", "waiting"))
        buffer_append_text(&text, "waiting to start");
    else
        buffer_append_text(&text, "its run is not in the store");
    if (field_is(slot, "state", "running"))
        buffer_append_text(&text, ", in progress");
    if (field_flag(slot, "by_hand"))
        buffer_append_text(&text, ", asked for by hand");
    if (field_is(slot, "status", "down"))
        buffer_append_text(&text, ", down");
    if (field_is(slot, "status", "no_data"))
        buffer_append_text(&text, ", no data");
    if (field_is_set(slot, "met"))
        buffer_append_text(&text, field_flag(slot, "met") ? ", SLO met" : ", SLO missed");
    terminal_wrapped(out, label_time(field_number(slot, "due_at")).text, TIME_COLUMNS, text.data);
    buffer_fini(&text);
}

void schedule_view_print_latest_slot(FILE *out, const json_t *schedule)
{
    const json_t *slots = json_object_get(schedule, "slots");
    if (json_array_size(slots) > 0)
        print_slot(out, json_array_get(slots, json_array_size(slots) - 1));
}

static void print_pause(FILE *out, const json_t *schedule)
{
    struct buffer text = {0};
    if (!field_is_set(schedule, "paused_at"))
        return;
    buffer_format(&text, "from %s until %s", label_time(field_number(schedule, "paused_at")).text,
                  field_is_set(schedule, "paused_until")
                      ? label_time(field_number(schedule, "paused_until")).text
                      : "it is resumed");
    terminal_entry(out, "Paused", &text);
}

void schedule_view_print_state(FILE *out, const json_t *schedule)
{
    struct buffer text = {0};
    buffer_format(&text, "%s (%s)", field_text(schedule, "name"), state_label(schedule));
    if (field_is_set(schedule, "problem"))
        buffer_format(&text, ": %s", field_text(schedule, "problem"));
    terminal_entry(out, "Schedule", &text);
    print_pause(out, schedule);
    schedule_view_print_times(out, schedule);
}

void schedule_view_print(FILE *out, const json_t *schedule)
{
    const json_t *estimate = json_object_get(schedule, "estimate");
    const json_t *slots = json_object_get(schedule, "slots");
    schedule_view_print_state(out, schedule);
    if (estimate) {
        print_use_per_run(out, estimate);
        schedule_view_print_daily_use(out, estimate);
        return;
    }
    fputs(json_array_size(slots) ? "\n" : "", out);
    for (size_t i = 0; i < json_array_size(slots); i++)
        print_slot(out, json_array_get(slots, i));
}
