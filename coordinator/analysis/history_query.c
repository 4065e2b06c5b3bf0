#include "coordinator/analysis/history_query.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/time/time_input.h"

const char *const HISTORY_AXIS_NAMES[] = {
    "hour", "weekday", "day", "week", "date_hour", "auto", NULL,
};

enum {
    /* Beyond either of these, reading the records would take over a second. */
    MOST_EXACT_REQUESTS = 200 * 1000,
    MOST_EXACT_RUNS = 5000,
    FAST_DIVISOR = 10,

    MOST_DAYS_BY_DATE_HOUR = 8, /* with BY_AUTO */
};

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
           FAIL(error, "%s: %s", key, error->text);
}

/* With each region in its own zone, dates are read in UTC. */
static bool read_times(struct history_query *query, const json_t *parameters, int64_t now_us,
                       struct error *error)
{
    const char *name = text_or(parameters, "timezone", "UTC");
    bool is_local = text_equals(name, HISTORY_LOCAL_TIME);
    query->zone = zone_new(is_local ? "UTC" : name, error);
    if (!query->zone)
        return FAIL(error, "timezone: %s, or `local` for each region's own", error->text);
    /* A whole second, so that an answer can say exactly where it begins. */
    struct time_input_context start = {query->zone, now_us - now_us % SECOND_US,
                                       .looks_back = true};
    struct time_input_context end = {query->zone, now_us, .looks_back = true, .is_an_end = true};
    bool valid = read_bound(parameters, "from", start, &query->span.from_us, error) &&
                 read_bound(parameters, "to", end, &query->span.to_us, error);
    if (is_local) {
        zone_free(query->zone);
        query->zone = NULL;
    }
    return valid &&
           (query->span.from_us < query->span.to_us || FAIL(error, "`to` must be after `from`"));
}

static bool read_hour(struct history_query *query, const json_t *parameters, struct error *error)
{
    const char *text = text_or(parameters, "hour", NULL);
    char *rest = NULL;
    if (!text)
        return true;
    query->hour = strtol(text, &rest, 10);
    bool is_whole = isdigit((unsigned char)text[0]) && (!rest[0] || text_equals(rest, ":00"));
    return (is_whole && query->hour < 24) || FAIL(error, "hour: expected an hour from 0 to 23");
}

static bool read_flag(const json_t *parameters, const char *key, bool *flag, struct error *error)
{
    const char *text = text_or(parameters, key, "false");
    *flag = text_equals(text, "true");
    return *flag || text_equals(text, "false") || FAIL(error, "%s: expected true or false", key);
}

static bool read_precision(struct history_query *query, const json_t *parameters,
                           struct error *error)
{
    bool is_exact = false;
    bool is_fast = false;
    if (!read_flag(parameters, "exact", &is_exact, error) ||
        !read_flag(parameters, "fast", &is_fast, error))
        return false;
    if (is_exact && is_fast)
        return FAIL(error, "give exact or fast, not both");
    int64_t divisor = is_fast ? FAST_DIVISOR : 1;
    query->most_exact_requests = is_exact ? INT64_MAX : MOST_EXACT_REQUESTS / divisor;
    query->most_exact_runs = is_exact ? INT64_MAX : MOST_EXACT_RUNS / divisor;
    return true;
}

static int64_t end_or_now_us(const struct history_query *query)
{
    return least(query->span.to_us, query->now_us);
}

static bool read_axis(struct history_query *query, const json_t *parameters, struct error *error)
{
    int axis = text_index(HISTORY_AXIS_NAMES, text_or(parameters, "by", "hour"));
    if (axis < 0)
        return FAIL(error, "by: expected hour, weekday, day, week, date_hour or auto");
    query->axis = (enum history_axis)axis;
    int64_t length_s = (end_or_now_us(query) - query->span.from_us) / SECOND_US;
    if (query->axis == BY_AUTO)
        query->axis = length_s <= (int64_t)MOST_DAYS_BY_DATE_HOUR * DAY_S ? BY_DATE_HOUR : BY_DAY;
    return true;
}

/* Only the part that has passed moves, so that it compares with the span as it stands. */
static bool move_earlier(struct history_query *query, const json_t *parameters, struct error *error)
{
    int64_t distance_ns = 0;
    if (!field_is_set(parameters, "earlier"))
        return true;
    if (!quantity_duration(field_text(parameters, "earlier"), &distance_ns, error))
        return FAIL(error, "earlier: %s", error->text);
    int64_t distance_us = distance_ns / MICROSECOND_NS;
    query->span = (struct window){greatest(0, query->span.from_us - distance_us),
                                  end_or_now_us(query) - distance_us};
    return true;
}

bool history_query_init(struct history_query *query, const json_t *parameters, int64_t now_us,
                        struct error *error)
{
    *query = (struct history_query){
        .name = field_text(parameters, "name"),
        .has_default_metric = !field_is_set(parameters, "metric"),
        .span = {0, HISTORY_NO_END_US},
        .hour = -1,
        .now_us = now_us,
    };
    return read_subject(&query->subject, parameters, error) &&
           read_times(query, parameters, now_us, error) && read_axis(query, parameters, error) &&
           move_earlier(query, parameters, error) && read_hour(query, parameters, error) &&
           read_precision(query, parameters, error);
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
    if (query->axis == BY_DATE_HOUR)
        return local_s / HOUR_S;
    return query->axis == BY_DAY ? day : day - weekday;
}

bool history_wants_hour(const struct history_query *query, int64_t local_s)
{
    return query->hour < 0 || local_s % DAY_S / HOUR_S == query->hour;
}

bool history_has_dates(const struct history_query *query)
{
    return query->axis != BY_HOUR && query->axis != BY_WEEKDAY;
}

struct window history_column_times(const struct history_query *query, int64_t column)
{
    int64_t unit_us = SECOND_US * (query->axis == BY_DATE_HOUR ? HOUR_S : DAY_S);
    int64_t units = query->axis == BY_WEEK ? 7 : 1;
    return (struct window){column * unit_us, (column + units) * unit_us};
}

struct label history_column_label(const struct history_query *query, int64_t column)
{
    static const char *const weekdays[] = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
    struct label label;
    if (query->axis == BY_HOUR)
        snprintf(label.text, sizeof label.text, "%02d:00", (int)column);
    else if (query->axis == BY_WEEKDAY)
        snprintf(label.text, sizeof label.text, "%s", weekdays[column]);
    else if (query->axis == BY_DATE_HOUR)
        snprintf(label.text, sizeof label.text, "%.16s", label_time((double)column * HOUR_S).text);
    else
        snprintf(label.text, sizeof label.text, "%.10s", label_time((double)column * DAY_S).text);
    return label;
}
