#include "coordinator/time/date.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

/* What stands before the time of day. */
struct calendar_part {
    int numbers[3];
    size_t count;
    bool opens_with_year;
    bool has_dots;
    int named_month; /* from 1, or 0 */
};

static int take_digits(const char **at, int most_digits)
{
    int value = 0;
    for (; most_digits > 0 && isdigit((unsigned char)**at); most_digits--) {
        value = value * 10 + (**at - '0');
        (*at)++;
    }
    return value;
}

/* Any other word, such as a weekday or the T before the time, is skipped. */
static void take_month_name(const char **at, struct calendar_part *part)
{
    static const char months[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (size_t month = 0; month < 12; month++) {
        if (strncasecmp(*at, months + 3 * month, 3) == 0)
            part->named_month = (int)month + 1;
    }
    while (isalpha((unsigned char)**at))
        (*at)++;
}

static bool read_calendar(const char *at, const char *end, struct calendar_part *part)
{
    bool has_dashes = memchr(at, '-', (size_t)(end - at)) != NULL;
    while (at < end) {
        if (isalpha((unsigned char)*at)) {
            take_month_name(&at, part);
        } else if (!isdigit((unsigned char)*at)) {
            part->has_dots |= *at == '.';
            at++;
        } else if (part->count < 3) {
            bool is_year = strspn(at, "0123456789") >= 4;
            part->opens_with_year |= is_year && part->count == 0;
            /* At most two digits after an opening year, so that 20231116 reads as well. */
            part->numbers[part->count] =
                take_digits(&at, part->opens_with_year && part->count ? 2 : 4);
            part->count++;
        } else {
            return false;
        }
    }
    /* 24-01-15 could open or close with its year. */
    bool year_is_unclear =
        has_dashes && !part->named_month && part->numbers[0] < 100 && part->numbers[2] < 100;
    return part->count + (part->named_month > 0) == 3 && !year_is_unclear;
}

static bool to_unix_seconds(const struct calendar_part *part, enum date_order order,
                            int64_t *seconds)
{
    const int *numbers = part->numbers;
    int year = numbers[part->opens_with_year ? 0 : part->count - 1];
    numbers += part->opens_with_year;
    bool day_is_first =
        part->named_month || (!part->opens_with_year && (part->has_dots || order == DAY_FIRST));
    int day = numbers[day_is_first ? 0 : 1];
    int month = part->named_month ? part->named_month : numbers[day_is_first ? 1 : 0];
    struct tm parts = {
        .tm_year = year < 100 ? year + 100 : year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *seconds = timegm(&parts);
    return parts.tm_mon == month - 1 && parts.tm_mday == day;
}

/* Skips spaces, and then the word if it comes next. */
static bool skip_if(const char **at, const char *word)
{
    *at += strspn(*at, " \xc2\xa0\xe2\x80\xaf"); /* no-break spaces too */
    if (strncasecmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

/* The offset from UTC; 0 if there is none. */
static int take_zone_seconds(const char **at)
{
    if (!skip_if(at, "Z") && !skip_if(at, "UTC"))
        skip_if(at, "GMT");
    bool is_east = skip_if(at, "+");
    if (!is_east && !skip_if(at, "-"))
        return 0;
    int hours = take_digits(at, 2);
    skip_if(at, ":");
    return (hours * 3600 + take_digits(at, 2) * 60) * (is_east ? 1 : -1);
}

static bool read_time_of_day(const char *at, double *seconds, struct date *date)
{
    int hour = take_digits(&at, 2);
    int minute = skip_if(&at, ":") ? take_digits(&at, 2) : 0;
    double second = skip_if(&at, ":") ? take_digits(&at, 2) : 0;
    if (skip_if(&at, ".") || skip_if(&at, ",")) {
        for (int place = 1; isdigit((unsigned char)*at); place++)
            second += (*at++ - '0') * pow(10, -place);
    }
    if (skip_if(&at, "PM"))
        hour = hour % 12 + 12;
    else if (skip_if(&at, "AM"))
        hour %= 12;
    date->has_zone = *at != '\0';
    date->zone_seconds = take_zone_seconds(&at);
    *seconds = hour * 3600 + minute * 60 + second - date->zone_seconds;
    return !*at && hour < 24 && minute < 60 && second < 61;
}

/* NULL if there is none. A web server's log has a colon between the year and the hour. */
static const char *find_time_of_day(const char *text)
{
    const char *colon = strchr(text, ':');
    const char *start = colon;
    while (start && start > text && isdigit((unsigned char)start[-1]))
        start--;
    bool follows_year = start && start > text && start[-1] == '/' && colon - start == 4;
    return follows_year ? colon + 1 : start;
}

bool date_parse(const char *text, struct date *date)
{
    const char *time_of_day = find_time_of_day(text);
    struct calendar_part part = {0};
    double seconds = 0;
    if (!time_of_day || !read_calendar(text, time_of_day, &part) ||
        !read_time_of_day(time_of_day, &seconds, date))
        return false;
    for (enum date_order order = MONTH_FIRST; order < DATE_ORDERS; order++) {
        int64_t midnight_s = 0;
        date->is_valid[order] = to_unix_seconds(&part, order, &midnight_s);
        date->unix_us[order] = midnight_s * 1000000 + llround(seconds * 1e6);
    }
    return date->is_valid[MONTH_FIRST] || date->is_valid[DAY_FIRST];
}
