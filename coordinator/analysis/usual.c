#include "coordinator/analysis/usual.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"

static int64_t local_seconds(const struct zone *zone, int64_t unix_us)
{
    int64_t unix_s = unix_us / SECOND_US;
    return unix_s + zone_offset_s(zone, unix_s);
}

int usual_hour_of(const struct zone *zone, int64_t unix_us)
{
    return (int)(local_seconds(zone, unix_us) % DAY_S / HOUR_S);
}

struct usual_day usual_day_before(const struct zone *zone, int64_t unix_us, int days_ago)
{
    int64_t local_s = local_seconds(zone, unix_us) - (int64_t)days_ago * DAY_S;
    int64_t hour_start_s = local_s - local_s % HOUR_S;
    return (struct usual_day){
        .hour.from_us = zone_first_moment_s(zone, hour_start_s) * SECOND_US,
        .hour.to_us = zone_first_moment_s(zone, hour_start_s + HOUR_S) * SECOND_US,
        .same_minute_us = zone_first_moment_s(zone, local_s) * SECOND_US,
    };
}

static gint compare_distances(gconstpointer left, gconstpointer right, gpointer moment_us)
{
    const struct past_run *one = left;
    const struct past_run *other = right;
    int64_t one_us = llabs(one->started_at_us - *(const int64_t *)moment_us);
    int64_t other_us = llabs(other->started_at_us - *(const int64_t *)moment_us);
    return (one_us > other_us) - (one_us < other_us);
}

void usual_sort_runs(GArray *runs, const struct usual_day *day)
{
    int64_t moment_us = day->same_minute_us;
    g_array_sort_with_data(runs, compare_distances, &moment_us);
}

bool usual_past_has_room(const struct usual_past *past, int days_ago)
{
    return past->counts[days_ago - 1] < USUAL_RUNS_A_DAY;
}

void usual_past_add(struct usual_past *past, int days_ago, double value)
{
    if (!usual_past_has_room(past, days_ago))
        return;
    int day = days_ago - 1;
    if (value > 0)
        past->values[day][past->counts[day]++] = value;
    else
        past->left_out++;
}

static int compare_values(const void *left, const void *right)
{
    double one = *(const double *)left;
    double other = *(const double *)right;
    return (one > other) - (one < other);
}

/* It sorts the values. Of an even count it takes the mean of the middle two, since either one alone
 * would bias a median of medians. */
static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

struct usual usual_of_past(const struct usual_past *past)
{
    struct usual usual = {.value = NAN, .left_out = past->left_out};
    struct usual_past sorted = *past;
    double daily_medians[USUAL_DAYS];
    for (size_t day = 0; day < USUAL_DAYS; day++) {
        if (past->counts[day] == 0)
            continue;
        daily_medians[usual.days++] = median_of(sorted.values[day], past->counts[day]);
        usual.runs += (int64_t)past->counts[day];
    }
    if (usual.days >= USUAL_FEWEST_DAYS)
        usual.value = median_of(daily_medians, (size_t)usual.days);
    return usual;
}
