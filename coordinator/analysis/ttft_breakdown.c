#include "coordinator/analysis/ttft_breakdown.h"

#include <math.h>

#include "coordinator/analysis/unloaded_ttft.h"
#include "coordinator/statistics/samples.h"

/* The server's own timings are used if it gave them for this share of the requests. */
static const double MOST_REQUESTS = 0.9;

static double value_of(struct mean mean)
{
    return mean.count > 0 ? mean.sum / mean.count : NAN;
}

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

double breakdown_wait_of(const struct breakdown *breakdown, const struct observation *observation)
{
    double prefill = isnan(observation->server_prefill_ms)
                         ? breakdown->prefill_per_token * observation->uncached_tokens
                         : observation->server_prefill_ms;
    return observation->ttft_ms - observation->network_ms - or_zero(prefill);
}

/* Fills in what the server did not report, or else the reason. */
static void estimate_parts(struct breakdown *breakdown, const struct observations *observations,
                           struct breakdown_context context)
{
    const struct breakdown *whole = context.whole_target;
    struct known_facts known = {
        .has_queue = !isnan(breakdown->queue),
        .has_prefill = !isnan(breakdown->prefill),
        .has_no_standing_queue = whole && whole->envelope_is_confirmed,
    };
    if (known.has_queue && known.has_prefill)
        return;
    struct unloaded_ttft unloaded = unloaded_ttft_estimate(observations, context.ends, known);
    breakdown->reason = unloaded.reason;
    breakdown->envelope_is_confirmed = unloaded.envelope_is_confirmed;
    if (unloaded.reason == BREAKDOWN_UNCHECKED && whole &&
        whole->reason == BREAKDOWN_STANDING_QUEUE)
        breakdown->reason = BREAKDOWN_STANDING_QUEUE;
    if (breakdown->reason != BREAKDOWN_COMPLETE)
        return;
    if (!known.has_prefill) {
        breakdown->prefill_per_token = unloaded.line.ms_per_token;
        breakdown->prefill = unloaded.line.ms_per_token * value_of(observations->sums.tokens);
        breakdown->prefill_is_estimated = true;
    }
    if (!known.has_queue) {
        double at_the_server = value_of(observations->sums.ttft) - breakdown->network;
        breakdown->queue = fmax(0, at_the_server - breakdown->prefill - unloaded.line.height_ms);
        breakdown->queue_is_estimated = true;
    }
}

static double reported_by_server(struct mean part, const struct observed_sums *sums)
{
    return part.count >= MOST_REQUESTS * sums->ttft.count ? value_of(part) : NAN;
}

/* Unknown unless every request on a new connection gave it. */
static double own_setup_per(const struct observed_sums *sums, double requests)
{
    bool is_known = sums->own_setup.count == sums->ttft.count && requests > 0;
    return is_known ? sums->own_setup.sum / requests : NAN;
}

struct breakdown breakdown_of(const struct observations *observations,
                              struct breakdown_context context)
{
    struct observed_sums sums = observations->sums;
    struct breakdown breakdown = {
        .requests = sums.ttft.count,
        .network = (sums.network_when_new.sum + sums.network_when_reused.sum) / sums.ttft.count,
        .network_when_new = value_of(sums.network_when_new),
        .network_when_reused = value_of(sums.network_when_reused),
        .longest_network = sums.longest_network,
        .own_setup = own_setup_per(&sums, sums.ttft.count),
        .own_setup_when_new = own_setup_per(&sums, sums.network_when_new.count),
        .prefill = reported_by_server(sums.prefill, &sums),
        .queue = reported_by_server(sums.queue, &sums),
        .share_before_first_token = value_of(sums.ttft) / value_of(sums.e2e),
    };
    breakdown.prefill_per_token = breakdown.prefill / value_of(sums.tokens);
    estimate_parts(&breakdown, observations, context);
    breakdown.unattributed = value_of(sums.ttft) - breakdown.network - or_zero(breakdown.prefill) -
                             or_zero(breakdown.queue);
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
    whole->reason = BREAKDOWN_COMPLETE;
    for (const struct breakdown *region = regions; region < regions + count; region++) {
        if (region->requests == 0)
            continue;
        double share = region->requests / whole->requests;
        whole->prefill += share * region->prefill;
        whole->prefill_per_token += share * region->prefill_per_token;
        whole->queue += share * region->queue;
        whole->prefill_is_estimated |= region->prefill_is_estimated;
        whole->queue_is_estimated |= region->queue_is_estimated;
        if (region->reason != BREAKDOWN_COMPLETE && whole->reason != BREAKDOWN_STANDING_QUEUE)
            whole->reason = region->reason;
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
        .own_setup_ms = reported_figure(breakdown->own_setup),
        .own_setup_new_ms = reported_figure(breakdown->own_setup_when_new),
        .longest_network_ms = breakdown->longest_network,
        .queue_source = source_of(breakdown->queue, breakdown->queue_is_estimated),
        .prefill_source = source_of(breakdown->prefill, breakdown->prefill_is_estimated),
        .reason = breakdown->reason,
        .share_before_first_token = reported_figure(breakdown->share_before_first_token),
    };
}

static void withdraw_part(struct breakdown_summary *summary, double *part_ms,
                          enum figure_source *source)
{
    if (*source != SOURCE_ESTIMATED)
        return;
    summary->unattributed_ms = reported_figure(summary->unattributed_ms + *part_ms);
    summary->reason = BREAKDOWN_STANDING_QUEUE;
    *part_ms = NAN;
    *source = SOURCE_NONE;
}

void breakdown_withdraw_estimates(struct breakdown_summary *summary)
{
    if (summary->prefill_source == SOURCE_ESTIMATED)
        summary->prefill_ms_per_1k_tokens = NAN;
    withdraw_part(summary, &summary->queue_ms, &summary->queue_source);
    withdraw_part(summary, &summary->prefill_ms, &summary->prefill_source);
}
