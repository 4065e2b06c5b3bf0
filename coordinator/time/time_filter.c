#include "coordinator/time/time_filter.h"

#include <glib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/text.h"
#include "coordinator/time/time_input.h"

/* In every zone, an hour begins on a quarter of an hour of UTC. */
static const int64_t QUARTER_US = SECOND_US * 15 * MINUTE_S;

static bool read_zone(struct time_filter *filter, const char *name, struct error *error)
{
    filter->zone = zone_new(name[0] ? name : "UTC", error);
    return filter->zone || FAIL(error, "timezone: %s", error->text);
}

static bool read_bound(const json_t *parameters, const char *key, struct time_input_context context,
                       int64_t *unix_us, struct error *error)
{
    const char *text = field_text(parameters, key);
    return !text[0] || time_input_parse(text, context, unix_us, error) ||
           FAIL(error, "%s: %s", key, error->text);
}

static bool read_bounds(struct time_filter *filter, const json_t *parameters, struct error *error)
{
    struct time_input_context start = {filter->zone, filter->now_us, .looks_back = true};
    struct time_input_context end = start;
    end.is_an_end = true;
    return read_bound(parameters, "from", start, &filter->from_us, error) &&
           read_bound(parameters, "to", end, &filter->to_us, error) &&
           (filter->from_us < filter->to_us || FAIL(error, "`to` must be after `from`"));
}

static bool read_hour(struct time_filter *filter, const char *text, struct error *error)
{
    gint64 hour = TIME_FILTER_ANY;
    if (text[0] && !g_ascii_string_to_signed(text, 10, 0, 23, &hour, NULL))
        return FAIL(error, "hour: expected an hour from 0 to 23, not '%.64s'", text);
    filter->hour = (int)hour;
    return true;
}

static bool read_weekday(struct time_filter *filter, const char *text, struct error *error)
{
    static const char *const names[] = {"mon", "tue", "wed", "thu", "fri", "sat", "sun", NULL};
    char *lower_case = g_ascii_strdown(text, -1);
    int weekday = text_index(names, lower_case);
    g_free(lower_case);
    if (text[0] && weekday < 0)
        return FAIL(error, "weekday: expected mon, tue, wed, thu, fri, sat or sun, not '%.64s'",
                    text);
    filter->weekday = text[0] ? weekday : TIME_FILTER_ANY;
    return true;
}

bool time_filter_init(struct time_filter *filter, const json_t *parameters, int64_t now_us,
                      struct error *error)
{
    *filter = (struct time_filter){.now_us = now_us, .from_us = INT64_MIN, .to_us = INT64_MAX};
    return read_zone(filter, field_text(parameters, "timezone"), error) &&
           read_bounds(filter, parameters, error) &&
           read_hour(filter, field_text(parameters, "hour"), error) &&
           read_weekday(filter, field_text(parameters, "weekday"), error);
}

void time_filter_fini(struct time_filter *filter)
{
    g_clear_pointer(&filter->zone, zone_free);
}

static bool repeats(const struct time_filter *filter)
{
    return filter->hour != TIME_FILTER_ANY || filter->weekday != TIME_FILTER_ANY;
}

bool time_filter_passes_all(const struct time_filter *filter)
{
    return filter->from_us == INT64_MIN && filter->to_us == INT64_MAX && !repeats(filter);
}

static bool has_hour_and_weekday(const struct time_filter *filter, int64_t unix_us)
{
    const int64_t first_weekday = 3; /* 1970 began on a Thursday */
    int64_t unix_s = unix_us / SECOND_US;
    int64_t local_s = unix_s + zone_offset_s(filter->zone, unix_s);
    int64_t hour = local_s % DAY_S / HOUR_S;
    int64_t weekday = (local_s / DAY_S + first_weekday) % 7;
    return (filter->hour == TIME_FILTER_ANY || filter->hour == hour) &&
           (filter->weekday == TIME_FILTER_ANY || filter->weekday == weekday);
}

/* Each hour of each weekday comes within two weeks, so the loop is short however long the time. */
bool time_filter_overlaps(const struct time_filter *filter, int64_t from_us, int64_t to_us)
{
    int64_t end_us = least(to_us, filter->to_us);
    for (int64_t at_us = greatest(from_us, filter->from_us); at_us < end_us;
         at_us = (at_us / QUARTER_US + 1) * QUARTER_US) {
        if (!repeats(filter) || has_hour_and_weekday(filter, at_us))
            return true;
    }
    return false;
}
