#include "coordinator/report/headline.h"
#include "common/plan/documents.h"

#include <math.h>

#include "common/label.h"
#include "coordinator/analysis/capacity.h"
#include "coordinator/report/heading.h"
#include "coordinator/statistics/confidence_interval.h"

struct slowest_region {
    const struct target_summary *target;
    const struct group_summary *region; /* NULL if none was answered */
    double wait_p95_ms;
};

/* As an SLO times it. */
static enum metric_id judged_wait(const struct summary *summary)
{
    return metric_of_wait(plan_sends_documents(&summary->plan), summary->plan.open_loop);
}

static struct slowest_region find_slowest_region(const struct summary *summary)
{
    struct slowest_region slowest = {0};
    for (size_t target = 0; target < summary->target_count; target++) {
        const struct group_list *regions = &summary->targets[target].groups[BY_REGION];
        for (size_t i = 0; i < regions->count; i++) {
            double wait_ms =
                group_percentile(&regions->items[i], judged_wait(summary), PERCENTILE_95);
            if (wait_ms > slowest.wait_p95_ms)
                slowest =
                    (struct slowest_region){&summary->targets[target], &regions->items[i], wait_ms};
        }
    }
    return slowest;
}

static bool has_unanswered_cell(const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->cell_count; i++) {
        enum verdict_status status = verdict->cells[i].status;
        if (status == VERDICT_DOWN || status == VERDICT_NO_DATA)
            return true;
    }
    return false;
}

static void describe_slowest_region(struct buffer *text, const struct summary *summary)
{
    struct slowest_region slowest = find_slowest_region(summary);
    if (!slowest.region)
        return;
    bool some_never_came =
        requests_missed(&slowest.region->requests) > 0 || slowest.region->outages.count > 0;
    buffer_format(text, "95%% of %s %s within %s ms%s in %s",
                  some_never_came ? "the answers that came" : "answers",
                  slowest.region->sends_documents ? "were complete" : "began",
                  label_value(slowest.wait_p95_ms).text,
                  summary->plan.open_loop ? " of being due" : "", slowest.region->name);
    if (summary->target_count > 1)
        buffer_format(text, " on %s", slowest.target->name);
    bool some_gave_nothing = has_unanswered_cell(&summary->verdict);
    bool is_alone = summary->target_count == 1 && slowest.target->groups[BY_REGION].count == 1;
    buffer_append_text(text, is_alone ? "" : ", the slowest");
    buffer_append_text(text, !is_alone && some_gave_nothing ? " that answered" : "");
    int64_t samples = group_wait(slowest.region, false)->count;
    if (samples < interval_samples_needed(95))
        buffer_format(text, ", going by a sample of only %lld", (long long)samples);
    buffer_append_text(text, ".");
}

static void describe_figures(struct buffer *text, const struct summary *summary)
{
    if (!summary_is_sweep(summary)) {
        describe_slowest_region(text, summary);
    } else if (!summary->sweep.is_capacity_search) {
        buffer_append_text(text, "Sweep ");
        heading_describe_sweep(text, &summary->sweep);
        buffer_append_text(text, ".");
    } else if (summary->verdict.status != VERDICT_OK) {
        buffer_append_text(text, "Capacity: ");
        capacity_describe(text, summary);
        buffer_append_text(text, ".");
    }
}

static bool is_bad(const struct summary *summary)
{
    return summary->verdict.status != VERDICT_OK || summary->run.reason;
}

/* With no SLO, no failure and nothing to rank, the figures are the news. */
struct headline headline_of(const struct summary *summary)
{
    struct request_counts requests = summary_count_requests(summary);
    bool compares = summary_is_sweep(summary) || summary->target_count > 1;
    bool verdict_leads =
        compares || is_bad(summary) || summary->has_slo_rules || requests_missed(&requests) > 0;
    struct headline headline = {0};
    buffer_append_text(verdict_leads ? &headline.lead : &headline.detail, summary->verdict.text);
    describe_figures(verdict_leads ? &headline.detail : &headline.lead, summary);
    return headline;
}

void headline_fini(struct headline *headline)
{
    buffer_fini(&headline->lead);
    buffer_fini(&headline->detail);
}

enum tone headline_tone_of(const struct summary *summary)
{
    if (is_bad(summary))
        return TONE_BAD;
    bool meets_every_rule =
        summary->has_slo_rules && !summary_first_lacking_past(summary, NULL, NULL);
    return meets_every_rule && summary->run.state == RUN_COMPLETE ? TONE_GOOD : TONE_PLAIN;
}

const char *headline_tone(const struct summary *summary)
{
    static const char *const names[] = {
        [TONE_PLAIN] = "plain",
        [TONE_GOOD] = "good",
        [TONE_BAD] = "bad",
    };
    return names[headline_tone_of(summary)];
}
