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

static size_t held(size_t count)
{
    return count < CLOCK_FILTER_SAMPLES ? count : CLOCK_FILTER_SAMPLES;
}

/* Least squares through each period's lowest-delay probe, weighted by its precision. */
static double fit_drift(const struct clock_filter *filter)
{
    const struct clock_estimate *samples = filter->best_of_period;
    double weights = 0;
    double times = 0;
    double offsets = 0;
    double squares = 0;
    double products = 0;
    for (size_t i = 0; i < held(filter->period_count); i++) {
        double weight = 1 / pow((double)samples[i].error_ns, 2);
        double time = (double)(samples[i].at_ns - samples[0].at_ns);
        double offset = (double)(samples[i].offset_ns - samples[0].offset_ns);
        weights += weight;
        times += weight * time;
        offsets += weight * offset;
        squares += weight * time * time;
        products += weight * time * offset;
    }
    double slope = (weights * products - times * offsets) / (weights * squares - times * times);
    return isfinite(slope) ? fmax(-MAX_DRIFT, fmin(MAX_DRIFT, slope)) : 0;
}

static void keep_best_of_period(struct clock_filter *filter, struct clock_estimate sample)
{
    if (filter->period_count == 0 || sample.at_ns >= filter->period_end_ns) {
        if (filter->period_count >= PERIODS_FOR_DRIFT)
            filter->drift = fit_drift(filter);
        filter->best_of_period[filter->period_count++ % CLOCK_FILTER_SAMPLES] = sample;
        filter->period_end_ns = sample.at_ns + PERIOD_NS;
        return;
    }
    struct clock_estimate *best =
        &filter->best_of_period[(filter->period_count - 1) % CLOCK_FILTER_SAMPLES];
    if (sample.error_ns < best->error_ns)
        *best = sample;
}

void clock_filter_add(struct clock_filter *filter, struct clock_sample probe)
{
    int64_t round_trip_ns = probe.received_ns - probe.sent_ns;
    int64_t held_there_ns = probe.remote_replied_ns - probe.remote_received_ns;
    if (held_there_ns < 0 || round_trip_ns < held_there_ns)
        return;
    int64_t one_way_ns = (round_trip_ns - held_there_ns) / 2;
    struct clock_estimate sample = {
        .at_ns = probe.sent_ns + one_way_ns,
        .offset_ns = probe.remote_received_ns - probe.sent_ns - one_way_ns,
        .error_ns = one_way_ns + llround((double)round_trip_ns * MAX_DRIFT) + MICROSECOND_NS,
    };
    /* A probe that contradicts the past means that a clock jumped, as after a suspend. */
    struct clock_estimate expected = clock_filter_estimate(filter, sample.at_ns);
    if (llabs(expected.offset_ns - sample.offset_ns) > expected.error_ns + sample.error_ns)
        *filter = (struct clock_filter){0};
    filter->recent[filter->probe_count++ % CLOCK_FILTER_SAMPLES] = sample;
    keep_best_of_period(filter, sample);
}

struct clock_estimate clock_filter_estimate(const struct clock_filter *filter, int64_t now_ns)
{
    struct clock_estimate best = {.at_ns = now_ns, .error_ns = NEVER_NS};
    for (size_t i = 0; i < held(filter->probe_count); i++) {
        const struct clock_estimate *sample = &filter->recent[i];
        double age_ns = (double)(now_ns - sample->at_ns);
        int64_t error_ns =
            sample->error_ns + llround(fabs(age_ns) * (MAX_DRIFT + fabs(filter->drift)));
        if (error_ns < best.error_ns) {
            best.error_ns = error_ns;
            best.offset_ns = sample->offset_ns + llround(age_ns * filter->drift);
        }
    }
    return best;
}
