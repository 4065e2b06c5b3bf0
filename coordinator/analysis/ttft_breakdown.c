#include "coordinator/analysis/ttft_breakdown.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/statistics/figure.h"
#include "coordinator/statistics/samples.h"

enum {
    FEWEST_TO_FIT = 20,
    MOST_TO_FIT = 4000,
    SEARCH_STEPS = 50,
    LEAST_SPREAD_TOKENS = 50
};

/* The envelope leaves this share of the requests below it, so that no one request decides it. */
static const double ENVELOPE_SHARE = 0.03;

/* The server's word counts if it gave it for this share of the requests. */
static const double MOST_REQUESTS = 0.9;

struct point {
    double tokens;
    double time;
};

struct cloud {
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
static struct cloud gather(const struct observations *observations)
{
    size_t stride = observations->count / MOST_TO_FIT + 1;
    struct cloud cloud = {memory_new(MOST_TO_FIT + 1, sizeof *cloud.points), 0};
    for (size_t i = 0; i < observations->count; i += stride) {
        const struct observation *request = &observations->items[i];
        double known = request->network_ms + or_zero(request->server_queue_ms);
        if (request->ok && !isnan(request->uncached_tokens))
            cloud.points[cloud.count++] =
                (struct point){request->uncached_tokens, request->ttft_ms - known};
    }
    return cloud;
}

static bool has_spread(const struct cloud *cloud)
{
    struct samples tokens = {0};
    for (size_t i = 0; i < cloud->count; i++)
        samples_add(&tokens, cloud->points[i].tokens, 0);
    double spread = samples_percentile(&tokens, 96) - samples_percentile(&tokens, 4);
    bool enough = cloud->count >= FEWEST_TO_FIT &&
                  spread >= fmax(LEAST_SPREAD_TOKENS, samples_mean(&tokens) / 3);
    samples_fini(&tokens);
    return enough;
}

/* The best height for a line of this slope, not below zero, and its loss in quantile regression. */
static double envelope_loss(const struct cloud *cloud, double slope, double *height)
{
    struct samples rests = {0};
    for (size_t i = 0; i < cloud->count; i++)
        samples_add(&rests, cloud->points[i].time - slope * cloud->points[i].tokens, 0);
    *height = fmax(0, samples_percentile(&rests, 100 * ENVELOPE_SHARE));
    double loss = 0;
    for (size_t i = 0; i < rests.count; i++) {
        double above = rests.timed[i].value - *height;
        loss += above * (above > 0 ? ENVELOPE_SHARE : ENVELOPE_SHARE - 1);
    }
    samples_fini(&rests);
    return loss;
}

/* The loss is convex in the slope, so a search by thirds finds its least. */
static double fit_slope(const struct cloud *cloud, double steepest, double *height)
{
    double low = 0;
    double high = steepest;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double third = (high - low) / 3;
        if (envelope_loss(cloud, low + third, height) <= envelope_loss(cloud, high - third, height))
            high -= third;
        else
            low += third;
    }
    envelope_loss(cloud, low, height);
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
    struct cloud cloud = gather(observations);
    double height = NAN;
    if (has_spread(&cloud)) {
        breakdown->prefill_per_token = fit_slope(&cloud, value_of(sums->ttft) / tokens, &height);
        breakdown->prefill = breakdown->prefill_per_token * tokens;
        breakdown->prefill_is_estimated = true;
    }
    free(cloud.points);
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

static void set_source(json_t *fields, const char *key, double value, bool is_estimated)
{
    json_object_set_new(fields, key,
                        isnan(value) ? json_null()
                                     : json_string(is_estimated ? "estimated" : "server"));
}

json_t *breakdown_to_json(const struct breakdown *breakdown)
{
    json_t *fields = json_object();
    figure_set(fields, "network_ms", breakdown->network);
    figure_set(fields, "queue_ms", breakdown->queue);
    figure_set(fields, "prefill_ms", breakdown->prefill);
    figure_set(fields, "unattributed_ms", breakdown->unattributed);
    figure_set(fields, "prefill_ms_per_1k_tokens", breakdown->prefill_per_token * 1000);
    figure_set(fields, "network_new_ms", breakdown->network_when_new);
    figure_set(fields, "network_reused_ms", breakdown->network_when_reused);
    set_source(fields, "queue_source", breakdown->queue, breakdown->queue_is_estimated);
    set_source(fields, "prefill_source", breakdown->prefill, breakdown->prefill_is_estimated);
    figure_set(fields, "share_before_first_token", breakdown->share_before_first_token);
    return fields;
}
