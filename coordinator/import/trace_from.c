#include "coordinator/import/trace_from.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/label.h"

enum {
    MOST_DIGITS = 6
};

static const int64_t SECOND_US = INT64_C(1000) * 1000;
static const int64_t DAY_US = INT64_C(86400) * 1000 * 1000;

static bool take_number(const char **at, int64_t *number)
{
    size_t digits = strspn(*at, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS)
        return false;
    *number = strtoll(*at, NULL, 10);
    *at += digits;
    return true;
}

/* Takes ":MM" or ":SS". */
static bool take_sixtieths(const char **at, int64_t *number)
{
    const char *start = (*at)++;
    return *start == ':' && take_number(at, number) && *at - start == 3 && *number < 60;
}

static bool parse_clock(const char *at, int64_t *total_seconds)
{
    int64_t hours = 0;
    int64_t minutes = 0;
    int64_t seconds = 0;
    if (!take_number(&at, &hours) || !take_sixtieths(&at, &minutes) ||
        (*at && !take_sixtieths(&at, &seconds)))
        return false;
    *total_seconds = hours * 3600 + minutes * 60 + seconds;
    return !*at;
}

static bool parse_units(const char *at, int64_t *total_seconds)
{
    static const char units[] = "dhms";
    static const int64_t unit_seconds[] = {86400, 3600, 60, 1};
    const char *unit = units;
    do {
        int64_t number = 0;
        if (!take_number(&at, &number) || !*at)
            return false;
        unit = strchr(unit, *at++);
        if (!unit)
            return false;
        *total_seconds += number * unit_seconds[unit++ - units];
    } while (*at);
    return true;
}

bool trace_from_parse(const char *text, struct trace_from *from, struct error *error)
{
    int64_t seconds = 0;
    if (!(strchr(text, ':') ? parse_clock(text, &seconds) : parse_units(text, &seconds)))
        return FAIL(error, "expected an hour of the day, such as 9h, 09:30 or 9:30:15");
    *from = (struct trace_from){true, seconds * SECOND_US};
    return true;
}

/* "9:30:00" */
static struct label label_offset(int64_t us)
{
    struct label label;
    int seconds = (int)(us / SECOND_US % 60);
    int minutes = (int)(us / SECOND_US / 60 % 60);
    snprintf(label.text, sizeof label.text, "%d:%02d:%02d", (int)(us / SECOND_US / 3600), minutes,
             seconds);
    return label;
}

/* "2024-01-31 09:30:00", in the trace's zone. */
static struct label label_date(const struct trace_span *span, int64_t unix_us)
{
    struct label label = {""};
    struct tm parts = {0};
    time_t seconds = unix_us / SECOND_US + span->zone_seconds;
    gmtime_r(&seconds, &parts);
    strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M:%S", &parts);
    return label;
}

static struct label label_zone(const struct trace_span *span)
{
    struct label label = {"UTC"};
    int minutes = abs(span->zone_seconds) / 60;
    if (minutes > 0)
        snprintf(label.text, sizeof label.text, "UTC%c%02d:%02d",
                 span->zone_seconds > 0 ? '+' : '-', minutes / 60, minutes % 60);
    return label;
}

static bool find_offset(int64_t offset_us, const struct trace_span *span, struct reading *reading,
                        int64_t *start_us, struct error *error)
{
    *start_us = span->first_us + offset_us;
    if (*start_us > span->last_us)
        return FAIL(error,
                    "`from` is %s after its start, since its times are not dates, but it lasts "
                    "only %s",
                    label_offset(offset_us).text,
                    label_offset(span->last_us - span->first_us).text);
    reading_remark(reading, "from %s after its start (its times are not dates)",
                   label_offset(offset_us).text);
    return true;
}

/* A log that was cut at 09:00 has its first row a little later, and `from: 9h` means that row. */
static bool find_hour(int64_t hour_us, const struct trace_span *span, struct reading *reading,
                      int64_t *start_us, struct error *error)
{
    int64_t first_hour_us =
        ((span->first_us + span->zone_seconds * SECOND_US) % DAY_US + DAY_US) % DAY_US;
    if (hour_us >= DAY_US)
        return FAIL(error, "its times are dates, so `from` is an hour of the day, before 24:00");
    *start_us = span->first_us - first_hour_us + hour_us;
    if (*start_us <= span->first_us - 60 * SECOND_US)
        *start_us += DAY_US;
    if (*start_us > span->last_us)
        return FAIL(error, "`from` is %s, but it runs only from %s to %s %s",
                    label_offset(hour_us).text, label_date(span, span->first_us).text,
                    label_date(span, span->last_us).text, label_zone(span).text);
    reading_remark(reading, "from %s %s (%s)", label_date(span, *start_us).text,
                   label_zone(span).text,
                   span->has_zone ? "the zone of its times" : "its times name no zone");
    return true;
}

bool trace_from_find(const struct trace_from *from, const struct trace_span *span,
                     struct reading *reading, int64_t *start_us, struct error *error)
{
    *start_us = span->first_us;
    if (!from->is_set)
        return true;
    return span->is_unix_time ? find_hour(from->us, span, reading, start_us, error)
                              : find_offset(from->us, span, reading, start_us, error);
}
