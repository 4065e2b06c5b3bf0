/* coordinator/analysis/usual.h: what "usual" means in a rule such as "ttft p50 < 1.5x usual".
 * No I/O.
 *
 * It is the median, over the past two weeks, of each day's median run in this hour of the clock.
 * Today has no part in it, and every other day has one vote. So neither a slowdown that is going on
 * nor a few bad days can move it. */
#pragma once

#include "coordinator/statistics/window.h"
#include "coordinator/store/usual_values.h"
#include "coordinator/time/zone.h"

enum {
    USUAL_DAYS = 14,
    USUAL_FEWEST_DAYS = 3,
    USUAL_RUNS_A_DAY = 6,
};

/* From 0 to 23. */
int usual_hour_of(const struct zone *zone, int64_t unix_us);

/* The same hour of the clock on an earlier day, in Unix time. */
struct usual_day {
    struct window hour; /* empty if daylight saving skipped it, and double if it repeated it */
    int64_t same_minute_us;
};

struct usual_day usual_day_before(const struct zone *zone, int64_t unix_us, int days_ago);

/* Puts an array of struct past_run in the order in which they count: nearest in time first. */
void usual_sort_runs(GArray *runs, const struct usual_day *day);

/* The values that earlier runs had. A zeroed struct is empty. */
struct usual_past {
    double values[USUAL_DAYS][USUAL_RUNS_A_DAY];
    size_t counts[USUAL_DAYS];
    int64_t left_out;
};

/* `days_ago` is from 1 to USUAL_DAYS. */
bool usual_past_has_room(const struct usual_past *past, int days_ago);

/* Ignored if the day has no room. A value that is NAN, or not above zero, is counted as left out.
 */
void usual_past_add(struct usual_past *past, int days_ago, double value);

struct usual usual_of_past(const struct usual_past *past);
