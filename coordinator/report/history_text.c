#include "coordinator/report/history_text.h"

#include <stdio.h>

#include "common/plan/plan.h"

bool history_is_by_week(const struct history *history)
{
    return text_equals(history->axis, HISTORY_AXIS_NAMES[BY_WEEK]);
}

bool history_is_in_local_time(const struct history *history)
{
    return text_equals(history->timezone, HISTORY_LOCAL_TIME);
}

bool history_is_of_errors(const struct history *history)
{
    return text_equals(history->metric, "errors");
}

bool history_is_of_share(const struct history *history)
{
    return !metric_named(history->metric);
}

bool history_have_same_target(const struct row_key *key, const struct row_key *other)
{
    return text_equals(key->target, other->target) && text_equals(key->url, other->url) &&
           text_equals(key->model, other->model);
}

const struct cell_summary *history_cell_of(const struct history_row *row, size_t column)
{
    return column < row->cell_count ? &row->cells[column] : &row->all;
}

const struct cell_summary *history_week_before(const struct history *history,
                                               const struct history_row *row, size_t column)
{
    if (!history_is_by_week(history) || column == 0)
        return NULL;
    const struct cell_summary *before = history_cell_of(row, column - 1);
    return cell_summary_is_empty(before) ? NULL : before;
}

void history_describe_columns(struct buffer *text, const struct history *history)
{
    buffer_format(text, " by %s", history->axis);
    if (history->has_hour)
        buffer_format(text, ", from %02lld:00 to %02lld:59", (long long)history->hour,
                      (long long)history->hour);
    buffer_format(text, ", in %s",
                  history_is_in_local_time(history) ? "each region's own time" : history->timezone);
}

void history_describe_runs(struct buffer *text, const struct history *history)
{
    if (history->run_count == 0)
        buffer_append_text(text, "none");
    else
        buffer_format(text, "%s, from %s to %s", label_count((double)history->run_count).text,
                      label_time(history->first_at).text, label_time(history->last_at).text);
}

void history_describe_target(struct buffer *text, const struct row_key *key)
{
    if (!text_equals(key->target, DEFAULT_TARGET_NAME))
        buffer_format(text, "%s: ", key->target);
    buffer_format(text, "%s%s%s", key->url, key->model[0] ? ", " : "", key->model);
}

void history_describe_failure(struct buffer *text, const struct history_row *row)
{
    const struct row_failure *failure = &row->last_failure;
    buffer_append_text(text, row->key.region);
    if (!text_equals(row->key.target, DEFAULT_TARGET_NAME))
        buffer_format(text, " for %s", row->key.target);
    buffer_format(text, " was last %s at %s, in run %lld: %s", failure->status,
                  label_time(failure->at).text, (long long)failure->run, failure->cause);
}

void history_describe_skip(struct buffer *text, const struct skip_total *skip)
{
    if (skip->count == 1)
        buffer_format(text, "1 slot, at %s", label_time(skip->first_at).text);
    else
        buffer_format(text, "%s slots, from %s to %s", label_count((double)skip->count).text,
                      label_time(skip->first_at).text, label_time(skip->last_at).text);
    buffer_format(text, ": %s", skip->reason);
}

void history_describe_note(struct buffer *text, const struct history_note *note)
{
    buffer_format(text, "%s: %s", label_time(note->at).text, note->text);
}

struct label history_label_percent(double percent)
{
    if (percent > 0 && percent < 0.01)
        return (struct label){"<0.01"};
    if (percent > 99.99 && percent < 100)
        return (struct label){">99.99"};
    struct label label = label_value(percent);
    if (percent > 99 && percent < 100)
        snprintf(label.text, sizeof label.text, "%.2f", percent);
    return label;
}
