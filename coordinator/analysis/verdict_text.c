#include "coordinator/analysis/verdict_text.h"

#include <math.h>

#include "common/label.h"
#include "coordinator/analysis/capacity.h"
#include "coordinator/analysis/ranking_text.h"
#include "coordinator/analysis/sweep_text.h"
#include "coordinator/analysis/usual_text.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/spec/slo_rule.h"

enum {
    MOST_OTHER_PLACES_NAMED = 3
};

static void describe_place(struct buffer *text, const struct summary *summary, const char *target,
                           const char *region)
{
    buffer_append_text(text, region);
    if (summary->plan.target_count > 1 || summary->target_count > 1)
        buffer_format(text, " for %s", target);
}

static void describe_value(struct buffer *text, const struct slo_result *result)
{
    buffer_format(text, "%s%s%s", label_value_beside(result->value, result->bound).text,
                  text_equals(result->unit, "ms") ? " " : "", result->unit);
}

static void describe_usual(struct buffer *text, const struct slo_result *result)
{
    buffer_append_text(text, " (");
    usual_describe(text, result);
    buffer_append_text(text, ")");
}

static bool stopped_answering(const struct group_summary *region)
{
    return region->outages.count > 0 && (region->requests.ok > 0 || region->requests.sent == 0);
}

static bool has_samples_for(const struct group_summary *region, const struct slo_result *result)
{
    const struct metric *metric = result->metric ? metric_named(result->metric) : NULL;
    return metric && region->metrics[metric - METRICS].count > 0;
}

static bool is_on_bad_answers(const struct slo_result *result)
{
    struct slo_rule rule;
    struct error problem;
    return slo_parse(&rule, result->rule, &problem) && rule.subject == SLO_BAD_ANSWERS;
}

const char *verdict_why_no_value(const struct summary *summary, const struct slo_result *result)
{
    const struct group_summary *region =
        summary_find_region(summary, result->target, result->region);
    if (!region)
        return "nothing was measured";
    if (region->requests.ok > 0 && is_on_bad_answers(result))
        return "no answer could be checked";
    if (stopped_answering(region))
        return "the server stopped answering";
    if (result->prevented > 0)
        return "the server told users to stay away";
    if (requests_wanted(&region->requests) == 0)
        return "nothing was measured";
    if (requests_missed(&region->requests) > 0)
        return "requests failed or were never sent";
    if (has_samples_for(region, result))
        return "too many answers had no value for it";
    return "no answer had a value for it";
}

/* The value, if there is one, with its period and what it rests on. */
static void describe_result(struct buffer *text, const struct summary *summary,
                            const struct slo_result *result)
{
    if (!isnan(result->value))
        describe_value(text, result);
    if (!isnan(result->worst_from_s))
        buffer_format(text, " in the period from %s", label_seconds(result->worst_from_s).text);
    if (isnan(result->value))
        buffer_format(text, ", since %s", verdict_why_no_value(summary, result));
    else if (slo_result_is_against_usual(result))
        describe_usual(text, result);
}

void verdict_describe_shortfall(struct buffer *text, const struct summary *summary,
                                const struct slo_result *result)
{
    buffer_append_text(text, isnan(result->value) ? " was not met" : " was ");
    describe_result(text, summary, result);
}

void verdict_describe_evidence(struct buffer *text, const struct summary *summary,
                               const struct slo_result *result)
{
    buffer_append_text(text, isnan(result->value) ? "" : ": ");
    describe_result(text, summary, result);
}

void verdict_describe_miss(struct buffer *text, const struct summary *summary,
                           const struct slo_result *result)
{
    buffer_format(text, "%s in ", result->rule);
    describe_place(text, summary, result->target, result->region);
    verdict_describe_shortfall(text, summary, result);
}

static void describe_down(struct buffer *text, const struct summary *summary,
                          const struct verdict_cell *cell)
{
    const struct group_summary *region = summary_find_region(summary, cell->target, cell->region);
    const struct agent_summary *agent =
        verdict_failed_preflight(summary, cell->target, cell->region);
    if (agent) {
        buffer_append_text(text, agent->detail ? agent->detail : "the preflight failed");
        return;
    }
    if (requests_wanted(&region->requests) == 0) {
        buffer_append_text(text, "its users were waiting out an outage");
        return;
    }
    buffer_format(text, "0 of %s requests succeeded",
                  label_count((double)requests_wanted(&region->requests)).text);
    if (region->failures.cause_count > 0)
        buffer_format(text, " (%s: %s)", region->failures.causes[0].name,
                      region->failures.causes[0].message);
}

/* The last, since an agent that takes over a share comes after the one that lost it. NULL if all of
 * the region's agents are working or done. */
static const struct agent_summary *last_agent_cut_short(const struct summary *summary,
                                                        const char *region)
{
    for (size_t i = summary->agent_count; i-- > 0;) {
        const struct agent_summary *agent = &summary->agents[i];
        if (text_equals(agent->region, region) && agent->state != AGENT_DONE &&
            agent->state != AGENT_WORKING)
            return agent;
    }
    return NULL;
}

static void describe_no_data(struct buffer *text, const struct summary *summary, const char *region)
{
    const struct agent_summary *agent = last_agent_cut_short(summary, region);
    if (!agent) {
        buffer_append_text(text, "no request was answered or failed there");
        return;
    }
    if (agent->state == AGENT_ABSENT)
        buffer_append_text(text, "it had no agent");
    else if (agent->state == AGENT_REFUSED)
        buffer_format(text, "agent %s refused the run", agent->name);
    else if (agent->state == AGENT_LOST)
        buffer_format(text, "agent %s was lost", agent->name);
    else
        buffer_format(text, "agent %s ended early", agent->name);
    if (agent->detail && agent->detail[0])
        buffer_format(text, ": %s", agent->detail);
}

void verdict_describe_cause(struct buffer *text, const struct summary *summary,
                            const struct verdict_cell *cell)
{
    if (cell->status == VERDICT_MISSED)
        verdict_describe_miss(text, summary,
                              summary_first_unmet(summary, cell->target, cell->region));
    else if (cell->status == VERDICT_DOWN)
        describe_down(text, summary, cell);
    else
        describe_no_data(text, summary, cell->region);
}

/* The longest outage, if that is why the cell's first missed rule has no value; else NULL. */
static const struct outage_summary *outage_behind_miss(const struct summary *summary,
                                                       const struct verdict_cell *cell)
{
    const struct slo_result *result = summary_first_unmet(summary, cell->target, cell->region);
    const struct group_summary *region = summary_find_region(summary, cell->target, cell->region);
    bool is_cause = cell->status == VERDICT_MISSED && result && isnan(result->value) && region &&
                    stopped_answering(region) && region->outages.longest_count > 0;
    return is_cause ? &region->outages.longest[0] : NULL;
}

static void describe_missed_cell(struct buffer *text, const struct summary *summary,
                                 const struct verdict_cell *cell)
{
    const struct slo_result *result = summary_first_unmet(summary, cell->target, cell->region);
    const struct outage_summary *outage = outage_behind_miss(summary, cell);
    buffer_format(text, "SLO missed: %s in ", result->rule);
    describe_place(text, summary, cell->target, cell->region);
    buffer_append_text(text, isnan(result->value) ? "" : " was ");
    describe_result(text, summary, result);
    if (outage)
        buffer_format(text, " for %s", label_seconds(outage->duration_s).text);
}

void verdict_describe_cell(struct buffer *text, const struct summary *summary,
                           const struct verdict_cell *cell)
{
    if (cell->status == VERDICT_MISSED) {
        describe_missed_cell(text, summary, cell);
        return;
    }
    buffer_append_text(text, cell->status == VERDICT_DOWN ? "Down in " : "No data from ");
    describe_place(text, summary, cell->target, cell->region);
    buffer_append_text(text, ": ");
    verdict_describe_cause(text, summary, cell);
}

static void describe_worst_cell(struct buffer *text, const struct summary *summary,
                                const struct verdict_cell *worst)
{
    const struct sweep_step *step = verdict_step_of(summary, worst);
    verdict_describe_cell(text, step ? step->summary : summary, worst);
    if (step)
        buffer_format(text, ", at %s %g", summary->sweep.parameter, step->value);
    buffer_append_text(text, text_ends_with(text->data, ".") ? "" : ".");
}

/* Names those of one status, after the `count` places before them. Returns the new count. */
static size_t describe_others_with(struct buffer *text, const struct summary *summary,
                                   enum verdict_status status, size_t count)
{
    static const char *const phrases[] = {
        [VERDICT_NO_DATA] = "no data from",
        [VERDICT_MISSED] = "missed in",
        [VERDICT_DOWN] = "down in",
    };
    const struct verdict_cell *worst = verdict_worst_cell(&summary->verdict);
    size_t first = count + 1;
    for (size_t i = 0; i < summary->verdict.cell_count; i++) {
        const struct verdict_cell *cell = &summary->verdict.cells[i];
        if (cell == worst || cell->status != status)
            continue;
        count++;
        if (count > MOST_OTHER_PLACES_NAMED)
            continue;
        if (count == first)
            buffer_format(text, "%s %s ", count == 1 ? " Also" : ";", phrases[status]);
        else
            buffer_append_text(text, ", ");
        describe_place(text, summary, cell->target, cell->region);
    }
    return count;
}

static void describe_other_cells(struct buffer *text, const struct summary *summary)
{
    size_t count = describe_others_with(text, summary, VERDICT_DOWN, 0);
    count = describe_others_with(text, summary, VERDICT_MISSED, count);
    count = describe_others_with(text, summary, VERDICT_NO_DATA, count);
    if (count > MOST_OTHER_PLACES_NAMED)
        buffer_format(text, "; and trouble in %zu more", count - MOST_OTHER_PLACES_NAMED);
    buffer_append_text(text, count > 0 ? "." : "");
}

/* So that a verdict of ok or missed does not pass over it. */
static void describe_longest_outage(struct buffer *text, const struct summary *summary)
{
    const struct verdict_cell *worst = NULL;
    double longest_s = 0;
    for (size_t i = 0; i < summary->verdict.cell_count; i++) {
        const struct verdict_cell *cell = &summary->verdict.cells[i];
        const struct group_summary *region =
            summary_find_region(summary, cell->target, cell->region);
        if (region && cell->status != VERDICT_DOWN && region->outages.longest_count > 0 &&
            region->outages.longest[0].duration_s > longest_s) {
            worst = cell;
            longest_s = region->outages.longest[0].duration_s;
        }
    }
    if (!worst)
        return;
    bool is_said =
        worst == verdict_worst_cell(&summary->verdict) && outage_behind_miss(summary, worst);
    if (is_said)
        return;
    buffer_format(text, " There was an outage of %s in ", label_seconds(longest_s).text);
    describe_place(text, summary, worst->target, worst->region);
    buffer_append_text(text, ".");
}

static void describe_requests(struct buffer *text, const struct summary *summary)
{
    struct request_counts requests = summary_count_requests(summary);
    buffer_format(text, "%s of %s requests succeeded", label_count((double)requests.ok).text,
                  label_count((double)requests_wanted(&requests)).text);
    if (requests.bad > 0)
        buffer_format(text, ", but %s had a bad answer", label_count((double)requests.bad).text);
    buffer_append_text(text, ".");
}

static void describe_success(struct buffer *text, const struct summary *summary)
{
    if (summary->has_slo_rules && !summary_first_lacking_past(summary, NULL, NULL))
        buffer_append_text(text, "Every SLO is met. ");
    describe_requests(text, summary);
}

static void describe_sweep(struct buffer *text, const struct summary *summary)
{
    sweep_describe(text, summary);
    if (summary->verdict.status == VERDICT_OK) {
        buffer_append_text(text, " ");
        describe_requests(text, summary);
    }
}

static void describe_status(struct buffer *text, const struct summary *summary)
{
    const struct verdict_cell *worst = verdict_worst_cell(&summary->verdict);
    if (!worst) {
        buffer_append_text(text, summary->sweep.step_count > 0 ? "No step went to its end."
                                                               : "Nothing was measured.");
    } else if (summary_is_sweep(summary) && !summary->sweep.is_capacity_search) {
        describe_sweep(text, summary);
    } else if (worst->status != VERDICT_OK) {
        describe_worst_cell(text, summary, worst);
        describe_other_cells(text, summary);
    } else if (summary->sweep.is_capacity_search) {
        buffer_append_text(text, "Capacity: ");
        capacity_describe(text, summary);
        buffer_append_text(text, ".");
    } else {
        describe_success(text, summary);
    }
}

static void describe_missing_past(struct buffer *text, const struct summary *summary)
{
    const struct slo_result *first = summary_first_lacking_past(summary, NULL, NULL);
    if (!first)
        return;
    size_t count = 0;
    size_t met = 0;
    for (size_t i = 0; i < summary->slo_result_count; i++) {
        count += summary->slo_results[i].lacks_past;
        met += summary->slo_results[i].met;
    }
    buffer_format(text, " There is too little past to judge %s in ", first->rule);
    describe_place(text, summary, first->target, first->region);
    if (count > 1)
        buffer_format(text, ", and %zu more", count - 1);
    bool others_are_met = met > 0 && met + count == summary->slo_result_count;
    buffer_append_text(text, others_are_met ? "; the rest are met." : ".");
}

static void describe_state(struct buffer *text, const struct summary *summary)
{
    const struct run_summary *run = &summary->run;
    bool is_explained = run->state == RUN_FAILED && summary->verdict.status == VERDICT_DOWN;
    if (stored_run_state_is_live(run->state))
        buffer_append_text(text, " The run is still going.");
    else if (run->reason && !is_explained)
        buffer_format(text, " The run %s: %s.",
                      run->state == RUN_FAILED ? "failed" : "is incomplete, so this is partial",
                      run->reason);
}

static void describe_window(struct buffer *text, const struct run_summary *run)
{
    struct label to = {"the end"};
    if (!isnan(run->to_s))
        to = label_seconds(run->to_s);
    if (!isnan(run->from_s) || !isnan(run->to_s))
        buffer_format(text, " Only the window from %s to %s is judged.",
                      label_seconds(fmax(0, run->from_s)).text, to.text);
}

void verdict_describe(struct summary *summary)
{
    struct buffer text = {0};
    describe_status(&text, summary);
    describe_longest_outage(&text, summary);
    describe_missing_past(&text, summary);
    rankings_describe(&text, &summary->verdict.rankings, summary->sweep.parameter);
    describe_state(&text, summary);
    describe_window(&text, &summary->run);
    summary->verdict.text = arena_copy_text(&summary->arena, text.data);
    buffer_fini(&text);
}
