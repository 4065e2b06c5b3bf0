#include "coordinator/analysis/sample_summary.h"

#include <math.h>

struct metric_summary sample_summary_of(struct samples *samples)
{
    struct metric_summary summary = {
        .count = (int64_t)samples->count,
        .mean = reported_figure(samples_mean(samples)),
        .stddev = reported_figure(samples_deviation(samples)),
        .p50_bounds = {NAN, NAN},
        .p95_bounds = {NAN, NAN},
        .sum = llround(samples->sum),
    };
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        summary.percentiles[i] =
            reported_figure(samples_percentile(samples, PERCENTILES[i].percent));
    return summary;
}
