#include "coordinator/analysis/trends.h"

#include <math.h>

#include "common/json_fields.h"
#include "coordinator/statistics/figure.h"
#include "coordinator/statistics/samples.h"

enum {
    MOST_POINTS = 80,
    REQUESTS_A_POINT = 10,
    QUARTERS = 4,
    FEWEST_A_PART = 15,
    FEWEST_LATER = 8
};

/* Takes over the samples. */
static json_t *median_if_enough(struct samples *samples)
{
    json_t *median =
        figure_to_json(samples->count < FEWEST_A_PART ? NAN : samples_percentile(samples, 50));
    samples_fini(samples);
    return median;
}

static json_t *timeline_point(const struct observation *requests, size_t count, double middle_ms,
                              double per_s)
{
    struct samples ttft = {0};
    double failed = 0;
    double in_flight = 0;
    for (size_t i = 0; i < count; i++) {
        if (requests[i].ok)
            samples_add(&ttft, requests[i].ttft_ms, 0);
        failed += requests[i].failed;
        in_flight += requests[i].in_flight;
    }
    json_t *point = json_object();
    figure_set(point, "at_s", middle_ms / 1000);
    figure_set(point, "requests_per_s", (double)count * per_s);
    figure_set(point, "errors_per_s", failed * per_s);
    figure_set(point, "in_flight", count ? in_flight / (double)count : NAN);
    figure_set(point, "ttft_p50_ms", samples_percentile(&ttft, 50));
    figure_set(point, "ttft_p95_ms", samples_percentile(&ttft, 95));
    samples_fini(&ttft);
    return point;
}

static json_t *timeline(const struct observations *observations)
{
    json_t *points = json_array();
    const struct observation *items = observations->items;
    if (observations->count < 2)
        return points;
    size_t point_count =
        (size_t)fmax(2, fmin(MOST_POINTS, (double)observations->count / REQUESTS_A_POINT));
    double step_ms =
        (items[observations->count - 1].start_ms - items[0].start_ms + 1) / (double)point_count;
    double per_s = (double)observations_weight(observations) * 1000 / step_ms; /* for each item */
    size_t next = 0;
    for (size_t point = 1; point <= point_count; point++) {
        double end_ms = items[0].start_ms + step_ms * (double)point;
        size_t first = next;
        while (next < observations->count && items[next].start_ms < end_ms)
            next++;
        json_array_append_new(
            points, timeline_point(items + first, next - first, end_ms - step_ms / 2, per_s));
    }
    return points;
}

static void write_quarters(json_t *trends, const struct observations *observations,
                           const struct breakdown *breakdown)
{
    struct samples waits[QUARTERS] = {0};
    struct samples tpots[QUARTERS] = {0};
    for (size_t i = 0; i < observations->count; i++) {
        const struct observation *request = &observations->items[i];
        size_t quarter = i * QUARTERS / observations->count;
        if (request->ok)
            samples_add(&waits[quarter], breakdown_wait_of(breakdown, request), 0);
        if (request->ok && !isnan(request->tpot_ms))
            samples_add(&tpots[quarter], request->tpot_ms, 0);
    }
    json_object_update_new(trends,
                           json_pack("{s[] s[]}", "wait_ms_by_quarter", "tpot_ms_by_quarter"));
    for (size_t quarter = 0; quarter < QUARTERS; quarter++) {
        json_array_append_new(json_object_get(trends, "wait_ms_by_quarter"),
                              median_if_enough(&waits[quarter]));
        json_array_append_new(json_object_get(trends, "tpot_ms_by_quarter"),
                              median_if_enough(&tpots[quarter]));
    }
}

static void write_load(json_t *trends, const struct observations *observations,
                       const struct breakdown *breakdown)
{
    struct samples loads = {0};
    for (size_t i = 0; i < observations->count; i++)
        samples_add(&loads, observations->items[i].in_flight, 0);
    double light = samples_percentile(&loads, 33);
    double heavy = samples_percentile(&loads, 67);
    samples_fini(&loads);

    struct samples light_waits = {0};
    struct samples heavy_waits = {0};
    for (size_t i = 0; light < heavy && i < observations->count; i++) {
        const struct observation *request = &observations->items[i];
        if (request->ok && request->in_flight <= light)
            samples_add(&light_waits, breakdown_wait_of(breakdown, request), 0);
        if (request->ok && request->in_flight >= heavy)
            samples_add(&heavy_waits, breakdown_wait_of(breakdown, request), 0);
    }
    json_object_set_new(trends, "in_flight_by_load",
                        json_pack("[oo]", figure_to_json(light), figure_to_json(heavy)));
    json_object_set_new(
        trends, "wait_ms_by_load",
        json_pack("[oo]", median_if_enough(&light_waits), median_if_enough(&heavy_waits)));
}

/* The first wait is that of whichever request was answered first. */
static void write_start(json_t *trends, const struct observations *observations,
                        const struct breakdown *breakdown)
{
    const struct observation *first = &observations->first_answered;
    struct samples later = {0};
    for (size_t i = 0; i < observations->count; i++) {
        const struct observation *request = &observations->items[i];
        if (request->ok && request->start_ms > observation_answered_ms(first))
            samples_add(&later, breakdown_wait_of(breakdown, request), 0);
    }
    figure_set(trends, "first_wait_ms", first->ok ? breakdown_wait_of(breakdown, first) : NAN);
    figure_set(trends, "later_wait_p90_ms",
               later.count < FEWEST_LATER ? NAN : samples_percentile(&later, 90));
    samples_fini(&later);
}

void trends_write(json_t *group, const struct observations *observations,
                  const struct breakdown *breakdown)
{
    json_t *trends = field_object(group, "trends");
    write_quarters(trends, observations, breakdown);
    write_load(trends, observations, breakdown);
    write_start(trends, observations, breakdown);
    json_object_set_new(group, "timeline", timeline(observations));
}
