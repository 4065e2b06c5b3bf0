#include "coordinator/report/headline.h"

#include <math.h>

#include "common/label.h"
#include "coordinator/analysis/verdict.h"

struct slowest_region {
    const struct target_summary *target;
    const struct group_summary *region; /* NULL if none has a TTFT */
    double ttft_p95_ms;
};

static struct buffer *next_sentence(struct headline *headline)
{
    return headline->lead.length == 0 ? &headline->lead : &headline->detail;
}

static struct slowest_region find_slowest_region(const struct summary *summary)
{
    struct slowest_region slowest = {0};
    for (size_t target = 0; target < summary->target_count; target++) {
        const struct group_list *regions = &summary->targets[target].groups[BY_REGION];
        for (size_t i = 0; i < regions->count; i++) {
            double ttft_ms = group_percentile(&regions->items[i], METRIC_TTFT, PERCENTILE_95);
            if (ttft_ms > slowest.ttft_p95_ms)
                slowest =
                    (struct slowest_region){&summary->targets[target], &regions->items[i], ttft_ms};
        }
    }
    return slowest;
}

static void describe_slowest_region(struct buffer *text, const struct summary *summary)
{
    struct slowest_region slowest = find_slowest_region(summary);
    if (!slowest.region)
        return;
    buffer_format(text, "95%% of answers began within %s ms in %s",
                  label_value(slowest.ttft_p95_ms).text, slowest.region->name);
    if (summary->target_count > 1)
        buffer_format(text, " on %s", slowest.target->name);
    bool is_alone = summary->target_count == 1 && slowest.target->groups[BY_REGION].count == 1;
    buffer_append_text(text, is_alone ? "." : ", the slowest.");
}

static void describe_steps(struct headline *headline, const struct sweep_summary *sweep)
{
    size_t met_count = 0;
    double highest_met = NAN;
    for (size_t i = 0; i < sweep->step_count; i++) {
        if (sweep->steps[i].met) {
            met_count++;
            highest_met = sweep->steps[i].value;
        }
    }
    buffer_format(next_sentence(headline), "A sweep of %s in %zu steps.", sweep->parameter,
                  sweep->step_count);
    if (sweep->step_count == 0 || sweep->steps[0].summary->slo_result_count == 0)
        return;
    if (met_count > 0)
        buffer_format(&headline->detail, " The SLOs are met in %zu, of which the highest is %g.",
                      met_count, highest_met);
    else
        buffer_append_text(&headline->detail, " None meets the SLOs.");
}

void headline_describe_capacity(struct buffer *text, const struct sweep_summary *search)
{
    bool has_failure = !isnan(search->capacity_fails_at);
    if (isnan(search->capacity))
        buffer_append_text(text, "no rate that was tried meets the SLOs");
    else
        buffer_format(text, "%s%g requests/s meets the SLOs in every region",
                      has_failure ? "" : "at least ", search->capacity);
    if (has_failure)
        buffer_format(text, "; %g does not", search->capacity_fails_at);
}

static void describe_slo_results(struct buffer *text, const struct summary *summary)
{
    size_t unmet = 0;
    for (size_t i = 0; i < summary->slo_result_count; i++)
        unmet += !summary->slo_results[i].met;
    if (unmet > 0)
        buffer_format(text, "%zu of %zu SLO checks missed. ", unmet, summary->slo_result_count);
    else if (summary->slo_result_count > 0)
        buffer_append_text(text, "Every SLO is met. ");
}

struct headline headline_of(const struct summary *summary)
{
    struct headline headline = {0};
    if (summary->run.reason)
        buffer_format(&headline.lead, "The run %s: %s. ",
                      summary->run.state == RUN_FAILED ? "failed" : "is incomplete",
                      summary->run.reason);
    describe_slo_results(next_sentence(&headline), summary);
    if (summary->sweep.is_capacity_search) {
        struct buffer *text = next_sentence(&headline);
        buffer_append_text(text, "Capacity: ");
        headline_describe_capacity(text, &summary->sweep);
        buffer_append_text(text, ".");
    } else if (summary_is_sweep(summary)) {
        describe_steps(&headline, &summary->sweep);
    } else {
        describe_slowest_region(next_sentence(&headline), summary);
    }
    return headline;
}

void headline_fini(struct headline *headline)
{
    buffer_fini(&headline->lead);
    buffer_fini(&headline->detail);
}

const char *headline_tone(const struct summary *summary)
{
    if (summary->run.reason || !verdict_is_passing(verdict_of(summary)))
        return "bad";
    return summary->slo_result_count > 0 ? "good" : "plain";
}
