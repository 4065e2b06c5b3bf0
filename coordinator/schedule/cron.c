#include "coordinator/schedule/cron.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/buffer.h"
#include "common/memory.h"

enum {
    CALENDAR_CYCLE_DAYS = 28 * 365 + 7, /* after which dates fall on the same weekdays again */
    SHORT_NAME_LETTERS = 3,
    SUNDAY_AS_SEVEN = 7,
};

static const char *const MONTHS[] = {"january",  "february", "march",  "april",     "may",
                                     "june",     "july",     "august", "september", "october",
                                     "november", "december", NULL};
static const char *const WEEKDAYS[] = {"sunday",   "monday", "tuesday",  "wednesday",
                                       "thursday", "friday", "saturday", NULL};
static const char *const NO_NAMES[] = {NULL};

struct field_rule {
    const char *title;
    int lowest;
    int highest;
    const char *const *names; /* of its values, starting with the lowest */
};

static const struct field_rule FIELD_RULES[CRON_FIELD_COUNT] = {
    {"minute", 0, 59, NO_NAMES},
    {"hour", 0, 23, NO_NAMES},
    {"day of the month", 1, 31, NO_NAMES},
    {"month", 1, 12, MONTHS},
    {"day of the week", 0, SUNDAY_AS_SEVEN, WEEKDAYS},
};

static const struct {
    const char *name;
    const char *line;
} SHORTHANDS[] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

static bool take_byte(const char **cursor, char byte)
{
    bool is_there = **cursor == byte;
    *cursor += is_there;
    return is_there;
}

/* -1 if there is no number, or it is too long. */
static int take_number(const char **cursor)
{
    size_t digits = strspn(*cursor, "0123456789");
    int number = digits > 0 && digits <= 4 ? (int)strtol(*cursor, NULL, 10) : -1;
    *cursor += digits;
    return number;
}

/* A name or a number; -1 if there is neither. */
static int take_value(const char **cursor, const struct field_rule *rule)
{
    size_t letters = 0;
    while (isalpha((unsigned char)(*cursor)[letters]))
        letters++;
    for (int i = 0; letters >= SHORT_NAME_LETTERS && rule->names[i]; i++) {
        if (strncasecmp(*cursor, rule->names[i], letters) == 0) {
            *cursor += letters;
            return rule->lowest + i;
        }
    }
    return take_number(cursor);
}

/* A star, a value or a range, with or without a step. */
static bool take_item(const char **cursor, const struct field_rule *rule, uint64_t *values,
                      struct error *error)
{
    int first = rule->lowest;
    int last = rule->highest;
    if (!take_byte(cursor, '*')) {
        first = take_value(cursor, rule);
        if (take_byte(cursor, '-'))
            last = take_value(cursor, rule);
        else if (**cursor != '/')
            last = first;
    }
    if (rule->names == WEEKDAYS && last == 0 && first > 0)
        last = SUNDAY_AS_SEVEN;
    int step = take_byte(cursor, '/') ? take_number(cursor) : 1;
    if (first < 0 || first < rule->lowest || first > rule->highest || last < rule->lowest ||
        last > rule->highest)
        return FAIL(error, "expected values from %d to %d", rule->lowest, rule->highest);
    if (last < first)
        return FAIL(error, "a range goes upwards; write one that wraps as two, with a comma");
    if (step < 1 || step > rule->highest - rule->lowest + 1)
        return FAIL(error, "a step is from 1 to %d; `every` takes any period",
                    rule->highest - rule->lowest + 1);
    for (int value = first; value <= last; value += step)
        *values |= UINT64_C(1) << value;
    return true;
}

static bool read_field(const char *text, const struct field_rule *rule, uint64_t *values,
                       struct error *error)
{
    const char *cursor = text;
    bool valid = take_item(&cursor, rule, values, error);
    while (valid && take_byte(&cursor, ','))
        valid = take_item(&cursor, rule, values, error);
    if (valid && *cursor)
        valid = FAIL(error, "expected values, ranges such as 9-17, or steps such as */5");
    return valid || FAIL(error, "the %s, '%.40s': %s", rule->title, text, error->text);
}

static bool read_fields(struct cron *cron, char *line, struct error *error)
{
    const char *fields[CRON_FIELD_COUNT + 1];
    char *position = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
        fields[i] = strtok_r(i ? NULL : line, " \t\n", &position);
    if (!fields[CRON_FIELD_COUNT - 1] || fields[CRON_FIELD_COUNT])
        return FAIL(error, "expected five fields (minute, hour, day of the month, month, day of "
                           "the week), or @hourly, @daily, @weekly, @monthly or @yearly");
    for (size_t i = 0; i < CRON_FIELD_COUNT; i++) {
        if (!read_field(fields[i], &FIELD_RULES[i], &cron->values[i], error))
            return false;
    }
    cron->values[CRON_WEEKDAY] |= cron->values[CRON_WEEKDAY] >> SUNDAY_AS_SEVEN;
    cron->needs_both_days = fields[CRON_DAY][0] == '*' || fields[CRON_WEEKDAY][0] == '*';
    return true;
}

bool cron_parse(struct cron *cron, const char *text, struct error *error)
{
    *cron = (struct cron){0};
    for (size_t i = 0; i < ARRAY_LENGTH(SHORTHANDS); i++) {
        if (span_equals(span_trimmed(span_of(text)), SHORTHANDS[i].name))
            text = SHORTHANDS[i].line;
    }
    char *line = memory_copy_text(text);
    bool valid = read_fields(cron, line, error);
    free(line);
    return valid && (cron_mean_per_day(cron) > 0 || FAIL(error, "no such date ever comes"));
}

static bool field_matches(const struct cron *cron, enum cron_field field, int64_t value)
{
    return cron->values[field] >> value & 1;
}

static bool matches_date(const struct cron *cron, time_t local_s)
{
    struct tm date;
    gmtime_r(&local_s, &date);
    bool has_day = field_matches(cron, CRON_DAY, date.tm_mday);
    bool has_weekday = field_matches(cron, CRON_WEEKDAY, date.tm_wday);
    return field_matches(cron, CRON_MONTH, date.tm_mon + 1) &&
           (cron->needs_both_days ? has_day && has_weekday : has_day || has_weekday);
}

/* Unlike %, never negative: at Unix time 0, local time west of Greenwich is below zero. */
static int64_t remainder_of(int64_t value, int64_t unit)
{
    return (value % unit + unit) % unit;
}

static int64_t next_multiple(int64_t value, int64_t unit)
{
    return value - remainder_of(value, unit) + unit;
}

/* In local seconds, as if the zone never changed its offset. */
static int64_t next_match_s(const struct cron *cron, int64_t after_s)
{
    int64_t local_s = next_multiple(after_s, MINUTE_S);
    for (;;) {
        if (!matches_date(cron, local_s))
            local_s = next_multiple(local_s, DAY_S);
        else if (!field_matches(cron, CRON_HOUR, remainder_of(local_s, DAY_S) / HOUR_S))
            local_s = next_multiple(local_s, HOUR_S);
        else if (!field_matches(cron, CRON_MINUTE, remainder_of(local_s, HOUR_S) / MINUTE_S))
            local_s += MINUTE_S;
        else
            return local_s;
    }
}

int64_t cron_next_s(const struct cron *cron, const struct zone *zone, int64_t after_s)
{
    int64_t local_s = next_match_s(cron, after_s + zone_offset_s(zone, after_s));
    while (zone_first_moment_s(zone, local_s) <= after_s)
        local_s = next_match_s(cron, local_s);
    return zone_first_moment_s(zone, local_s);
}

double cron_mean_per_day(const struct cron *cron)
{
    double days = 0;
    for (int64_t day = 0; day < CALENDAR_CYCLE_DAYS; day++)
        days += matches_date(cron, day * DAY_S);
    return days / CALENDAR_CYCLE_DAYS * __builtin_popcountll(cron->values[CRON_HOUR]) *
           __builtin_popcountll(cron->values[CRON_MINUTE]);
}
