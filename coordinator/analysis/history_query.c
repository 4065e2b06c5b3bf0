#include "coordinator/analysis/history_query.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/time/time_input.h"

const char *const HISTORY_AXIS_NAMES[] = {"hour", "weekday", "day", "week", NULL};

static const char *text_or(const json_t *parameters, const char *key, const char *fallback)
{
    return field_is_set(parameters, key) ? field_text(parameters, key) : fallback;
}

static bool read_subject(struct slo_rule *subject, const json_t *parameters, struct error *error)
{
    const char *name = text_or(parameters, "metric", "ttft");
    const struct metric *metric = metric_named(name);
    const char *slow_tail = metric && metric->unit == UNIT_PER_SECOND ? "p5" : "p95";
    const char *statistic = text_or(parameters, "percentile", metric ? slow_tail : "");
    char words[sizeof subject->text];
    snprintf(words, sizeof words, "%s %s%s", name, isdigit((unsigned char)statistic[0]) ? "p" : "",
             statistic);
    if (!slo_parse_subject(subject, words, error))
        return false;
    return subject->subject != SLO_THROUGHPUT ||
           FAIL(error, "%s belongs to a whole run; a history pools single requests", name);
}

static bool read_bound(const json_t *parameters, const char *key, struct time_input_context context,
                       int64_t *unix_us, struct error *error)
{
    return !field_is_set(parameters, key) ||
           time_input_parse(field_text(parameters, key), context, unix_us, error) ||
           FAIL(error, "--%s: %s", key, error->text);
}

/* With each region in its own zone, dates are read in UTC. */
static bool read_times(struct history_query *query, const json_t *parameters, int64_t now_us,
                       struct error *error)
{
    const char *name = text_or(parameters, "timezone", "UTC");
    bool is_local = text_equals(name, HISTORY_LOCAL_TIME);
    query->zone = zone_new(is_local ? "UTC" : name, error);
    if (!query->zone)
        return FAIL(error, "--timezone: %s, or `local` for each region's own", error->text);
    struct time_input_context start = {query->zone, now_us, .looks_back = true};
    struct time_input_context end = {query->zone, now_us, .looks_back = true, .is_an_end = true};
    bool valid = read_bound(parameters, "from", start, &query->span.from_us, error) &&
                 read_bound(parameters, "to", end, &query->span.to_us, error);
    if (is_local) {
        zone_free(query->zone);
        query->zone = NULL;
    }
    return valid &&
           (query->span.from_us < query->span.to_us || FAIL(error, "--to must be after --from"));
}

static bool read_hour(struct history_query *query, const json_t *parameters, struct error *error)
{
    const char *text = text_or(parameters, "hour", NULL);
    char *rest = NULL;
    if (!text)
        return true;
    query->hour = strtol(text, &rest, 10);
    bool is_whole = isdigit((unsigned char)text[0]) && (!rest[0] || text_equals(rest, ":00"));
    return (is_whole && query->hour < 24) || FAIL(error, "--hour: expected an hour from 0 to 23");
}

static bool read_exact(struct history_query *query, const json_t *parameters, struct error *error)
{
    const char *text = text_or(parameters, "exact", "false");
    query->wants_exact = text_equals(text, "true");
    return query->wants_exact || text_equals(text, "false") ||
           FAIL(error, "exact: expected true or false");
}

bool history_query_init(struct history_query *query, const json_t *parameters, int64_t now_us,
                        struct error *error)
{
    *query = (struct history_query){
        .name = field_text(parameters, "name"),
        .has_default_metric = !field_is_set(parameters, "metric"),
        .span = {0, INT64_C(1) << 60},
        .hour = -1,
        .now_us = now_us,
    };
    int axis = text_index(HISTORY_AXIS_NAMES, text_or(parameters, "by", "hour"));
    if (axis < 0)
        return FAIL(error, "--by: expected hour, weekday, day or week");
    query->axis = (enum history_axis)axis;
    return read_subject(&query->subject, parameters, error) &&
           read_times(query, parameters, now_us, error) && read_hour(query, parameters, error) &&
           read_exact(query, parameters, error);
}

void history_query_fini(struct history_query *query)
{
    zone_free(query->zone);
}

int64_t history_column_of(const struct history_query *query, int64_t local_s)
{
    const int64_t first_weekday = 3; /* 1970 began on a Thursday */
    int64_t day = local_s / DAY_S;
    int64_t weekday = (day + first_weekday) % 7;
    if (query->axis == BY_HOUR)
        return local_s % DAY_S / HOUR_S;
    if (query->axis == BY_WEEKDAY)
        return weekday;
    return query->axis == BY_DAY ? day : day - weekday;
}

bool history_wants_hour(const struct history_query *query, int64_t local_s)
{
    return query->hour < 0 || local_s % DAY_S / HOUR_S == query->hour;
}

int64_t history_column_days(const struct history_query *query)
{
    if (query->axis == BY_WEEK)
        return 7;
    return query->axis == BY_DAY ? 1 : 0;
}

struct label history_column_label(const struct history_query *query, int64_t column)
{
    static const char *const weekdays[] = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
    struct label label;
    if (query->axis == BY_HOUR)
        snprintf(label.text, sizeof label.text, "%02d:00", (int)column);
    else if (query->axis == BY_WEEKDAY)
        snprintf(label.text, sizeof label.text, "%s", weekdays[column]);
    else
        snprintf(label.text, sizeof label.text, "%.10s", label_time((double)column * DAY_S).text);
    return label;
}
