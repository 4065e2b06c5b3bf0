#include "coordinator/time/time_input.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/input/quantity.h"
#include "common/text.h"
#include "coordinator/time/date.h"

static const int64_t DAY_US = DAY_S * SECOND_US;

bool time_input_read_date(const char *text, int64_t *clock_us, bool *has_zone)
{
    struct date date;
    if (!date_parse(text, &date))
        return false;
    *clock_us = date.unix_us[date.is_valid[MONTH_FIRST] ? MONTH_FIRST : DAY_FIRST];
    *has_zone = date.has_zone;
    return !date.is_valid[DAY_FIRST] || date.unix_us[DAY_FIRST] == *clock_us;
}

/* `before` and `after` supply the part of a date with a time that the text lacks. */
static bool read_completed_date(const char *before, const char *text, const char *after,
                                int64_t *clock_us, bool *has_zone)
{
    char whole[2 * NAME_BYTES];
    snprintf(whole, sizeof whole, "%s%s%s", before, text, after);
    return time_input_read_date(whole, clock_us, has_zone);
}

/* `clock_us` is what the zone's clocks show, unless the text had a zone of its own. */
static int64_t to_unix_us(const struct zone *zone, int64_t clock_us, bool has_zone)
{
    if (has_zone)
        return clock_us;
    return zone_first_moment_s(zone, clock_us / SECOND_US) * SECOND_US + clock_us % SECOND_US;
}

/* The next time that the clocks show `time_us` after midnight; with `looks_back`, the last. */
static int64_t nearest_time_of_day(struct time_input_context context, int64_t time_us,
                                   bool has_zone)
{
    int64_t direction = context.looks_back ? -1 : 1;
    int64_t clock_us = (context.now_us / DAY_US - 2 * direction) * DAY_US + time_us;
    while (direction * (to_unix_us(context.zone, clock_us, has_zone) - context.now_us) <= 0)
        clock_us += direction * DAY_US;
    return to_unix_us(context.zone, clock_us, has_zone);
}

bool time_input_parse(const char *text, struct time_input_context context, int64_t *unix_us,
                      struct error *error)
{
    int64_t distance_ns = 0;
    int64_t clock_us = 0;
    bool has_zone = false;
    bool has_unit = text[0] && isalpha((unsigned char)text[strlen(text) - 1]);
    if (has_unit && quantity_duration(text + (text[0] == '+'), &distance_ns, error))
        *unix_us = context.now_us + (context.looks_back ? -1 : 1) * distance_ns / MICROSECOND_NS;
    else if (time_input_read_date(text, &clock_us, &has_zone))
        *unix_us = to_unix_us(context.zone, clock_us, has_zone);
    else if (read_completed_date("", text, " 00:00", &clock_us, &has_zone))
        *unix_us = to_unix_us(context.zone, clock_us + context.is_an_end * DAY_US, false);
    else if (read_completed_date("1970-01-01 ", text, "", &clock_us, &has_zone))
        *unix_us = nearest_time_of_day(context, clock_us, has_zone);
    else
        return FAIL(error,
                    "'%.64s' is not a date such as '2026-03-01 21:00', a time such as 21:00, or a "
                    "distance such as 7d",
                    text);
    return true;
}
