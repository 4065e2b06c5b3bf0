/* coordinator/schedule/cron.h: five-field cron lines, and when they next fire. No I/O.
 *
 * A time that daylight saving skips fires once, right after the skip. One that it repeats fires
 * once, the first time. If both day fields are restricted, either may match, as in Vixie cron. */
#pragma once

#include "coordinator/time/zone.h"

enum cron_field {
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_FIELD_COUNT,
};

struct cron {
    uint64_t values[CRON_FIELD_COUNT]; /* bit N is set if N matches; Sunday is 0 */
    bool needs_both_days; /* the day of the month and that of the week must both match */
};

/* Refuses a line that can never fire, such as one for 30 February. */
bool cron_parse(struct cron *cron, const char *text, struct error *error);

/* The first Unix time at which it fires that is strictly later. */
int64_t cron_next_s(const struct cron *cron, const struct zone *zone, int64_t after_s);

/* How often it fires in a day, on average. */
double cron_mean_per_day(const struct cron *cron);
