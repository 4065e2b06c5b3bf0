#include "coordinator/analysis/timeline_point.h"

#include <math.h>

#include "common/clock.h"
#include "coordinator/analysis/timeline.h"

enum {
    MOST_POINTS = 80,
    MOST_POINTS_OF_FEW_REQUESTS = 20,
    REQUESTS_PER_POINT = 10,
};

static struct timeline_latency latency_of(struct samples *samples)
{
    return (struct timeline_latency){
        .p50_ms = reported_figure(samples_percentile(samples, 50)),
        .p95_ms = reported_figure(samples_percentile(samples, 95)),
        .p99_ms = reported_figure(samples_percentile(samples, 99)),
        .max_ms = reported_figure(samples_percentile(samples, 100)),
    };
}

/* The span begins where one of the periods does. */
static void merge_periods(struct period *sum, struct periods *periods, struct window span)
{
    for (int64_t at_us = span.from_us; at_us < span.to_us; at_us += periods_length_us(periods))
        period_merge(sum, periods_at(periods, at_us));
}

static struct timeline_point make_point(struct timeline *parts, size_t part_count,
                                        struct window span)
{
    struct period period = {0};
    for (size_t i = 0; i < part_count; i++)
        merge_periods(&period, &parts[i].periods, span);
    double width_us = (double)window_length_us(span);
    double width_s = window_length_s(span);
    struct timeline_point point = {
        .at_s = reported_figure((double)span.from_us / 1e6 + width_s / 2),
        .width_s = width_s,
        .requests_per_s = reported_figure(period.sums[SUM_STARTED] / width_s),
        .errors_per_s = reported_figure(period.sums[SUM_FAILED] / width_s),
        .wait = latency_of(&period.wait),
        .unsent_per_s = reported_figure(period.sums[SUM_UNSENT] / width_s),
        .wait_from_due = latency_of(&period.wait_from_due),
        .inputs_per_s = reported_figure(period.sums[SUM_INPUTS] / width_s),
        .output_tokens_per_s = reported_figure(period.sums[SUM_OUTPUT_TOKENS] / width_s),
        .in_flight = reported_figure(period.sums[SUM_IN_FLIGHT_US] / width_us),
        .waiting = reported_figure(period.sums[SUM_WAITING_US] / width_us),
        .stalled = reported_figure(period.sums[SUM_STALLED_US] / width_us),
    };
    period_fini(&period);
    return point;
}

/* The time that is shown, from the beginning of its first period. */
static struct window shown_span(const struct timeline *timeline)
{
    int64_t origin_us = timeline->periods.origin_us;
    int64_t since_us = greatest(0, timeline->shown.from_us - origin_us);
    int64_t from_us = origin_us + since_us - since_us % periods_length_us(&timeline->periods);
    return (struct window){from_us, greatest(from_us + 1, timeline->shown.to_us)};
}

/* A whole number of periods. */
static int64_t point_width_us(const struct timeline *timeline)
{
    int64_t period_us = periods_length_us(&timeline->periods);
    int64_t most_points = least(MOST_POINTS, greatest(MOST_POINTS_OF_FEW_REQUESTS,
                                                      timeline->requests / REQUESTS_PER_POINT));
    return ((window_length_us(shown_span(timeline)) - 1) / most_points / period_us + 1) * period_us;
}

struct timeline_point *timeline_points(struct timeline *parts, size_t part_count,
                                       const struct timeline *whole, size_t *count,
                                       struct arena *arena)
{
    int64_t requests = 0;
    for (size_t i = 0; i < part_count; i++) {
        periods_match(&parts[i].periods, &whole->periods);
        requests += parts[i].requests;
    }
    *count = 0;
    if (requests == 0)
        return NULL;
    struct window span = shown_span(whole);
    int64_t width_us = point_width_us(whole);

    /* A remainder of under half a point goes to the last one. */
    *count = (size_t)fmax(1, round((double)window_length_us(span) / (double)width_us));
    struct timeline_point *points = arena_allocate(arena, *count, sizeof *points);
    for (size_t i = 0; i < *count; i++) {
        int64_t from_us = span.from_us + (int64_t)i * width_us;
        int64_t to_us = i + 1 == *count ? span.to_us : from_us + width_us;
        points[i] = make_point(parts, part_count, (struct window){from_us, to_us});
        points[i].sends_documents = whole->sends_documents;
    }
    return points;
}
