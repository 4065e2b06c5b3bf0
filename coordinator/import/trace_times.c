#include "coordinator/import/trace_times.h"

#include <math.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/import/cell.h"

enum time_unit {
    UNIT_SECONDS,
    UNIT_MILLISECONDS,
    UNIT_MICROSECONDS,
    UNIT_NANOSECONDS,
    UNIT_DAYS,
    UNIT_UNKNOWN,
};

const char *const TIME_UNIT_NAMES[] = {"s", "ms", "us", "ns", NULL};

static const struct {
    const char *word;
    double microseconds;
} UNITS[] = {
    [UNIT_SECONDS] = {"seconds", 1e6},         [UNIT_MILLISECONDS] = {"milliseconds", 1e3},
    [UNIT_MICROSECONDS] = {"microseconds", 1}, [UNIT_NANOSECONDS] = {"nanoseconds", 1e-3},
    [UNIT_DAYS] = {"days", 86400e6},
};

/* Unix time passed this in 2001. */
static const double EARLIEST_UNIX_US = 1e15;
static const double LATEST_UNIX_US = 1e16;
static const double SPREADSHEET_DAYS_TO_1970 = 25569;
static const double LONGEST_SPAN_US = 1e17;
static const double HIGHEST_LIKELY_RATE = 200; /* requests a second, over a whole trace */

static void add_number(struct trace_times *times, double number)
{
    times->lowest = times->count == 0 ? number : fmin(times->lowest, number);
    times->highest = times->count == 0 ? number : fmax(times->highest, number);
}

/* JSON does not tell an exponent from a decimal point, so neither does CSV. */
static bool has_decimal_point(const json_t *value, const struct number_style *style)
{
    const char marks[] = {'e', 'E', style->decimal_mark, '\0'};
    return json_is_string(value) ? strpbrk(json_string_value(value), marks) != NULL
                                 : json_is_real(value);
}

static bool add_date(struct trace_times *times, const struct date *date, union trace_time *time,
                     struct error *error)
{
    for (enum date_order order = MONTH_FIRST; order < DATE_ORDERS; order++) {
        time->unix_us[order] = date->unix_us[order];
        times->order_is_ruled_out[order] |= !date->is_valid[order];
    }
    /* Only the gaps matter, and within one day both orders give the same. */
    int64_t shift_us = date->unix_us[DAY_FIRST] - date->unix_us[MONTH_FIRST];
    if (times->count == 0) {
        times->first_shift_us = shift_us;
        times->has_zone = date->has_zone;
        times->zone_seconds = date->zone_seconds;
    }
    times->order_matters |= shift_us != times->first_shift_us;
    return !times->order_is_ruled_out[MONTH_FIRST] || !times->order_is_ruled_out[DAY_FIRST] ||
           FAIL(error, "some dates have the day first and some the month");
}

bool trace_times_read(struct trace_times *times, const json_t *value, const char *name,
                      struct number_style *style, union trace_time *time, struct error *error)
{
    struct date date;
    bool is_date = json_is_string(value) && date_parse(json_string_value(value), &date);
    if (!is_date && !cell_read_number(value, style, false, &time->number))
        return FAIL(error,
                    "%s '%s' is not plainly a number, nor a date with a time such as "
                    "2024-01-31 18:15:46.68",
                    name, cell_as_written(value).text);
    if (times->count > 0 && is_date != times->are_dates)
        return FAIL(error, "some times are dates and some are numbers");
    if (!is_date)
        add_number(times, time->number);
    else if (!add_date(times, &date, time, error))
        return false;
    times->has_decimal_points |= has_decimal_point(value, style);
    times->are_dates = is_date;
    times->count++;
    return true;
}

static enum time_unit unit_of_unix_time(double number)
{
    enum time_unit found = UNIT_UNKNOWN;
    for (enum time_unit unit = UNIT_SECONDS; unit <= UNIT_NANOSECONDS; unit++) {
        if (number * UNITS[unit].microseconds >= EARLIEST_UNIX_US)
            found = unit;
    }
    return found;
}

/* Mooncake's own times are whole milliseconds. Those with a decimal point may be seconds. */
static enum time_unit unit_of_mooncake(const struct trace_times *times)
{
    if (!times->has_decimal_points)
        return UNIT_MILLISECONDS;
    double seconds_if_ms = (times->highest - times->lowest) / 1e3;
    if (seconds_if_ms < 1 || (double)(times->count - 1) / seconds_if_ms > HIGHEST_LIKELY_RATE)
        return UNIT_SECONDS;
    return times->has_hash_ids ? UNIT_MILLISECONDS : UNIT_UNKNOWN;
}

static enum time_unit unit_by_convention(const struct trace_times *times)
{
    if (times->convention == TIMES_OF_MOONCAKE)
        return unit_of_mooncake(times);
    if (times->convention == TIMES_OF_AZURE && times->lowest > 40000 && times->highest < 60000)
        return UNIT_DAYS;
    return times->convention == TIMES_UNKNOWN ? UNIT_UNKNOWN : UNIT_SECONDS;
}

static bool resolve_unit(struct trace_times *times, struct reading *reading, struct error *error)
{
    enum time_unit unit = unit_of_unix_time(times->lowest);
    const char *reason = "as Unix time";
    if (times->stated_unit) {
        unit = (enum time_unit)text_index(TIME_UNIT_NAMES, times->stated_unit);
        reason = "as `time_unit` says";
    } else if (unit == UNIT_UNKNOWN) {
        unit = unit_by_convention(times);
        reason = "assumed; `time_unit` sets it";
    }
    if (unit == UNIT_UNKNOWN)
        return FAIL(error,
                    "its times, from %.15g to %.15g, could be seconds or milliseconds; say which "
                    "in the spec, as in `load: {trace: {file: FILE, time_unit: s}}`",
                    times->lowest, times->highest);
    times->unit_us = UNITS[unit].microseconds;
    reading_remark(reading, "times in %s (%s)", UNITS[unit].word, reason);
    return (times->highest - times->lowest) * times->unit_us < LONGEST_SPAN_US ||
           FAIL(error, "it lasts longer than the limit of 366 days");
}

bool trace_times_resolve(struct trace_times *times, struct reading *reading, struct error *error)
{
    if (!times->are_dates)
        return resolve_unit(times, reading, error);
    reading_remark(reading, "times as dates%s",
                   times->stated_unit ? ", so `time_unit` is not used" : "");
    return !times->order_matters || times->order_is_ruled_out[MONTH_FIRST] ||
           times->order_is_ruled_out[DAY_FIRST] ||
           FAIL(error, "its dates could have the day or the month first; write them as 2024-01-31");
}

/* The lowest number as Unix time, or 0 if it is no date. */
static int64_t unix_origin_us(const struct trace_times *times)
{
    double lowest_us = times->lowest * times->unit_us;
    if (times->unit_us == UNITS[UNIT_DAYS].microseconds)
        lowest_us -= SPREADSHEET_DAYS_TO_1970 * times->unit_us;
    return lowest_us >= EARLIEST_UNIX_US && lowest_us < LATEST_UNIX_US ? llround(lowest_us) : 0;
}

int64_t trace_times_us(const struct trace_times *times, union trace_time time)
{
    if (times->are_dates)
        return time.unix_us[times->order_is_ruled_out[MONTH_FIRST] ? DAY_FIRST : MONTH_FIRST];
    return unix_origin_us(times) + llround((time.number - times->lowest) * times->unit_us);
}

struct trace_span trace_times_span(const struct trace_times *times, int64_t first_us,
                                   int64_t last_us)
{
    return (struct trace_span){
        .first_us = first_us,
        .last_us = last_us,
        .is_unix_time = times->are_dates || unix_origin_us(times) > 0,
        .has_zone = times->has_zone,
        .zone_seconds = times->zone_seconds,
    };
}
