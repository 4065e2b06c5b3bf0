#include "common/clock_filter.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"

/* Two ordinary crystals, each within 100 parts per million, differ by no more than this. */
static const double MAX_DRIFT = 200e-6;
static const int64_t PERIOD_NS = 8 * SECOND_NS;
enum {
    PERIODS_FOR_DRIFT = 4
};

static size_t kept_count(size_t count)
{
    return count < CLOCK_FILTER_SAMPLES ? count : CLOCK_FILTER_SAMPLES;
}

/* A least-squares line through the most precise sample of each period, weighted by its
 * precision. */
static double fit_drift(const struct clock_filter *filter)
{
    const struct clock_estimate *estimates = filter->best_of_period;
    double weights = 0;
    double times = 0;
    double offsets = 0;
    double squares = 0;
    double products = 0;
    for (size_t i = 0; i < kept_count(filter->period_count); i++) {
        double weight = 1 / pow((double)estimates[i].error_ns, 2);
        double time = (double)(estimates[i].at_ns - estimates[0].at_ns);
        double offset = (double)(estimates[i].offset_ns - estimates[0].offset_ns);
        weights += weight;
        times += weight * time;
        offsets += weight * offset;
        squares += weight * time * time;
        products += weight * time * offset;
    }
    double slope = (weights * products - times * offsets) / (weights * squares - times * times);
    return isfinite(slope) ? fmax(-MAX_DRIFT, fmin(MAX_DRIFT, slope)) : 0;
}

static void keep_best_of_period(struct clock_filter *filter, struct clock_estimate estimate)
{
    if (filter->period_count == 0 || estimate.at_ns >= filter->period_end_ns) {
        if (filter->period_count >= PERIODS_FOR_DRIFT)
            filter->drift = fit_drift(filter);
        filter->best_of_period[filter->period_count++ % CLOCK_FILTER_SAMPLES] = estimate;
        filter->period_end_ns = estimate.at_ns + PERIOD_NS;
        return;
    }
    struct clock_estimate *best =
        &filter->best_of_period[(filter->period_count - 1) % CLOCK_FILTER_SAMPLES];
    if (estimate.error_ns < best->error_ns)
        *best = estimate;
}

void clock_filter_add(struct clock_filter *filter, struct clock_sample sample)
{
    int64_t round_trip_ns = sample.received_ns - sample.sent_ns;
    int64_t remote_delay_ns = sample.remote_replied_ns - sample.remote_received_ns;
    if (remote_delay_ns < 0 || round_trip_ns < remote_delay_ns)
        return;
    int64_t one_way_ns = (round_trip_ns - remote_delay_ns) / 2;
    struct clock_estimate estimate = {
        .at_ns = sample.sent_ns + one_way_ns,
        .offset_ns = sample.remote_received_ns - sample.sent_ns - one_way_ns,
        .error_ns = one_way_ns + llround((double)round_trip_ns * MAX_DRIFT) + MICROSECOND_NS,
    };
    /* A sample that contradicts the earlier ones means that a clock jumped, as after a suspend. */
    struct clock_estimate expected = clock_filter_estimate(filter, estimate.at_ns);
    if (llabs(expected.offset_ns - estimate.offset_ns) > expected.error_ns + estimate.error_ns)
        *filter = (struct clock_filter){0};
    filter->recent[filter->sample_count++ % CLOCK_FILTER_SAMPLES] = estimate;
    keep_best_of_period(filter, estimate);
}

struct clock_estimate clock_filter_estimate(const struct clock_filter *filter, int64_t now_ns)
{
    struct clock_estimate best = {.at_ns = now_ns, .error_ns = NEVER_NS};
    for (size_t i = 0; i < kept_count(filter->sample_count); i++) {
        const struct clock_estimate *estimate = &filter->recent[i];
        double age_ns = (double)(now_ns - estimate->at_ns);
        int64_t error_ns =
            estimate->error_ns + llround(fabs(age_ns) * (MAX_DRIFT + fabs(filter->drift)));
        if (error_ns < best.error_ns) {
            best.error_ns = error_ns;
            best.offset_ns = estimate->offset_ns + llround(age_ns * filter->drift);
        }
    }
    return best;
}
