#include "coordinator/analysis/ttft_breakdown.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/statistics/samples.h"

enum {
    FEWEST_TO_FIT = 20,
    MOST_TO_FIT = 4000,
    SEARCH_STEPS = 50,
    LEAST_SPREAD_TOKENS = 50
};

/* The envelope leaves this share of the requests below it, so that no one request decides it. */
static const double ENVELOPE_SHARE = 0.03;

/* The server's own timings are used if it gave them for this share of the requests. */
static const double MOST_REQUESTS = 0.9;

struct point {
    double tokens;
    double time;
};

struct scatter {
    struct point *points;
    size_t count;
};

static double value_of(struct mean mean)
{
    return mean.count > 0 ? mean.sum / mean.count : NAN;
}

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

/* What is left of each TTFT after all that is measured, for an even sample of the requests. */
static struct scatter sample_points(const struct observations *observations)
{
    size_t stride = observations->count / MOST_TO_FIT + 1;
    struct scatter scatter = {memory_new(MOST_TO_FIT + 1, sizeof *scatter.points), 0};
    for (size_t i = 0; i < observations->count; i += stride) {
        const struct observation *request = &observations->items[i];
        double known = request->network_ms + or_zero(request->server_queue_ms);
        if (request->ok && !isnan(request->uncached_tokens))
            scatter.points[scatter.count++] =
                (struct point){request->uncached_tokens, request->ttft_ms - known};
    }
    return scatter;
}

static bool has_spread(const struct scatter *scatter)
{
    struct samples tokens = {0};
    for (size_t i = 0; i < scatter->count; i++)
        samples_add(&tokens, scatter->points[i].tokens, 0);
    double spread = samples_percentile(&tokens, 96) - samples_percentile(&tokens, 4);
    bool enough = scatter->count >= FEWEST_TO_FIT &&
                  spread >= fmax(LEAST_SPREAD_TOKENS, samples_mean(&tokens) / 3);
    samples_fini(&tokens);
    return enough;
}

/* The quantile-regression loss of the best line with this slope. `height` gets that line's
 * intercept, which is not below zero. */
static double envelope_loss(const struct scatter *scatter, double slope, double *height)
{
    struct samples residuals = {0};
    for (size_t i = 0; i < scatter->count; i++)
        samples_add(&residuals, scatter->points[i].time - slope * scatter->points[i].tokens, 0);
    *height = fmax(0, samples_percentile(&residuals, 100 * ENVELOPE_SHARE));
    double loss = 0;
    for (size_t i = 0; i < residuals.count; i++) {
        double above = residuals.timed[i].value - *height;
        loss += above * (above > 0 ? ENVELOPE_SHARE : ENVELOPE_SHARE - 1);
    }
    samples_fini(&residuals);
    return loss;
}

/* The loss is convex in the slope, so a ternary search finds its minimum. */
static double fit_slope(const struct scatter *scatter, double steepest, double *height)
{
    double low = 0;
    double high = steepest;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double third = (high - low) / 3;
        if (envelope_loss(scatter, low + third, height) <=
            envelope_loss(scatter, high - third, height))
            high -= third;
        else
            low += third;
    }
    envelope_loss(scatter, low, height);
    return low;
}

double breakdown_wait_of(const struct breakdown *breakdown, const struct observation *observation)
{
    double prefill = isnan(observation->server_prefill_ms)
                         ? breakdown->prefill_per_token * observation->uncached_tokens
                         : observation->server_prefill_ms;
    return observation->ttft_ms - observation->network_ms - or_zero(prefill);
}

/* With prefill known for each request, the envelope is simply the floor of what is left. */
static double floor_of_waits(const struct breakdown *breakdown,
                             const struct observations *observations)
{
    struct samples waits = {0};
    for (size_t i = 0; i < observations->count; i++) {
        if (observations->items[i].ok)
            samples_add(&waits, breakdown_wait_of(breakdown, &observations->items[i]), 0);
    }
    double height = waits.count < FEWEST_TO_FIT
                        ? NAN
                        : fmax(0, samples_percentile(&waits, 100 * ENVELOPE_SHARE));
    samples_fini(&waits);
    return height;
}

/* Sets the prefill, and gives the envelope's constant part, or NAN. */
static double find_prefill(struct breakdown *breakdown, const struct observed_sums *sums,
                           const struct observations *observations)
{
    double tokens = value_of(sums->tokens);
    if (sums->prefill.count >= MOST_REQUESTS * sums->ttft.count) {
        breakdown->prefill = value_of(sums->prefill);
        breakdown->prefill_per_token = breakdown->prefill / tokens;
        return floor_of_waits(breakdown, observations);
    }
    struct scatter scatter = sample_points(observations);
    double height = NAN;
    if (has_spread(&scatter)) {
        breakdown->prefill_per_token = fit_slope(&scatter, value_of(sums->ttft) / tokens, &height);
        breakdown->prefill = breakdown->prefill_per_token * tokens;
        breakdown->prefill_is_estimated = true;
    }
    free(scatter.points);
    return height;
}

struct breakdown breakdown_of(const struct observations *observations)
{
    struct observed_sums sums = observations->sums;
    struct breakdown breakdown = {
        .requests = sums.ttft.count,
        .network = (sums.network_when_new.sum + sums.network_when_reused.sum) / sums.ttft.count,
        .network_when_new = value_of(sums.network_when_new),
        .network_when_reused = value_of(sums.network_when_reused),
        .prefill = NAN,
        .prefill_per_token = NAN,
        .queue = NAN,
        .share_before_first_token = value_of(sums.ttft) / value_of(sums.e2e),
    };
    double height = find_prefill(&breakdown, &sums, observations);
    double rest = value_of(sums.ttft) - breakdown.network - or_zero(breakdown.prefill);
    if (sums.queue.count >= MOST_REQUESTS * sums.ttft.count) {
        breakdown.queue = value_of(sums.queue);
    } else if (!isnan(height)) {
        breakdown.queue = fmax(0, rest - height);
        breakdown.queue_is_estimated = true;
    }
    breakdown.unattributed = rest - or_zero(breakdown.queue);
    return breakdown;
}

void breakdown_merge(struct breakdown *whole, const struct breakdown *regions, size_t count)
{
    if (whole->requests == 0)
        return;
    double at_the_server = or_zero(whole->prefill) + or_zero(whole->queue) + whole->unattributed;
    whole->prefill = 0;
    whole->prefill_per_token = 0;
    whole->queue = 0;
    whole->prefill_is_estimated = false;
    whole->queue_is_estimated = false;
    for (const struct breakdown *region = regions; region < regions + count; region++) {
        if (region->requests == 0)
            continue;
        double share = region->requests / whole->requests;
        whole->prefill += share * region->prefill;
        whole->prefill_per_token += share * region->prefill_per_token;
        whole->queue += share * region->queue;
        whole->prefill_is_estimated |= region->prefill_is_estimated;
        whole->queue_is_estimated |= region->queue_is_estimated;
    }
    whole->unattributed = at_the_server - or_zero(whole->prefill) - or_zero(whole->queue);
}

static enum figure_source source_of(double value, bool is_estimated)
{
    if (isnan(value))
        return SOURCE_NONE;
    return is_estimated ? SOURCE_ESTIMATED : SOURCE_SERVER;
}

struct breakdown_summary breakdown_summarize(const struct breakdown *breakdown)
{
    return (struct breakdown_summary){
        .network_ms = reported_figure(breakdown->network),
        .queue_ms = reported_figure(breakdown->queue),
        .prefill_ms = reported_figure(breakdown->prefill),
        .unattributed_ms = reported_figure(breakdown->unattributed),
        .prefill_ms_per_1k_tokens = reported_figure(breakdown->prefill_per_token * 1000),
        .network_new_ms = reported_figure(breakdown->network_when_new),
        .network_reused_ms = reported_figure(breakdown->network_when_reused),
        .queue_source = source_of(breakdown->queue, breakdown->queue_is_estimated),
        .prefill_source = source_of(breakdown->prefill, breakdown->prefill_is_estimated),
        .share_before_first_token = reported_figure(breakdown->share_before_first_token),
    };
}
