#include "coordinator/analysis/cell_assessment.h"

#include <math.h>

#include "common/label.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/analysis/verdict_text.h"

static void begin_clause(struct buffer *text)
{
    buffer_append_text(text, text->length > 0 ? "; " : "");
}

static void describe_miss(struct buffer *text, const struct summary *summary,
                          const struct slo_result *result)
{
    begin_clause(text);
    buffer_append_text(text, result->rule);
    verdict_describe_shortfall(text, summary, result);
}

static void describe_misses(struct buffer *text, const struct summary *summary,
                            const struct verdict_cell *cell)
{
    for (size_t i = 0; i < summary->slo_result_count; i++) {
        const struct slo_result *result = &summary->slo_results[i];
        if (text_equals(result->target, cell->target) &&
            text_equals(result->region, cell->region) && verdict_is_miss(summary, result))
            describe_miss(text, summary, result);
    }
}

/* NULL if no request failed. */
static const struct failure_cause *commonest_failure(const struct failure_summary *failures)
{
    const struct failure_cause *commonest = NULL;
    for (size_t i = 0; i < failures->cause_count; i++) {
        const struct failure_cause *cause = &failures->causes[i];
        if (!commonest || cause->count > commonest->count)
            commonest = cause;
    }
    return commonest;
}

/* A cell that is down gets no count, so that regions with the same failure have the same text. */
static void describe_failures(struct buffer *text, const struct summary *summary,
                              const struct verdict_cell *cell)
{
    const struct group_summary *region = summary_find_region(summary, cell->target, cell->region);
    const struct failure_cause *failure = region ? commonest_failure(&region->failures) : NULL;
    if (!failure) {
        if (cell->status == VERDICT_DOWN)
            verdict_describe_cause(text, summary, cell);
        return;
    }
    begin_clause(text);
    if (cell->status != VERDICT_DOWN)
        buffer_format(text, "%s of %s requests had ", label_count((double)failure->count).text,
                      label_count((double)requests_wanted(&region->requests)).text);
    buffer_format(text, "%s: %s", failure->name, failure->message);
}

static void gather_evidence(struct evidence *evidence, const struct summary *summary,
                            const struct verdict_cell *cell)
{
    struct buffer text = {0};
    if (cell->status == VERDICT_NO_DATA) {
        verdict_describe_cause(&text, summary, cell);
    } else {
        if (cell->status == VERDICT_MISSED)
            describe_misses(&text, summary, cell);
        describe_failures(&text, summary, cell);
    }
    reason_set(&evidence->cause, "%s", buffer_text(&text));
    buffer_fini(&text);

    const struct slo_result *missed = summary_first_unmet(summary, cell->target, cell->region);
    if (!missed || cell->status == VERDICT_NO_DATA)
        return;
    text_clean(evidence->rule, sizeof evidence->rule, missed->rule);
    text_clean(evidence->unit, sizeof evidence->unit, missed->unit);
    evidence->value = missed->value;
    evidence->bound = missed->bound;
    evidence->is_against_usual =
        cell->status == VERDICT_MISSED && slo_result_is_against_usual(missed);
}

static bool lost_an_agent_in(const struct summary *summary, const char *region)
{
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        if (text_equals(agent->region, region) && summary_agent_was_lost(agent))
            return true;
    }
    return false;
}

static bool was_only_restarted(const struct summary *summary, const char *region)
{
    bool was_restarted = false;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        if (!text_equals(agent->region, region) || agent->state == AGENT_DONE)
            continue;
        if (!agent->handed_on_whole)
            return false;
        was_restarted = true;
    }
    return was_restarted;
}

static struct cell_latency latency_of(const struct summary *summary,
                                      const struct verdict_cell *cell)
{
    const struct group_summary *region = summary_find_region(summary, cell->target, cell->region);
    if (!region)
        return (struct cell_latency){0};
    const struct metric_summary *wait = group_wait(region, false);
    return (struct cell_latency){
        .is_end_to_end = region->sends_documents,
        .count = wait->count,
        .p50_ms = wait->percentiles[PERCENTILE_50],
        .p95_ms = wait->percentiles[PERCENTILE_95],
    };
}

static struct cell_requests requests_of(const struct summary *summary,
                                        const struct verdict_cell *cell)
{
    const struct group_summary *region = summary_find_region(summary, cell->target, cell->region);
    if (!region)
        return (struct cell_requests){0};
    return (struct cell_requests){.wanted = requests_wanted(&region->requests),
                                  .failed = requests_missed(&region->requests)};
}

GArray *cell_assessments_make(const struct summary *summary)
{
    GArray *cells = g_array_new(false, false, sizeof(struct cell_assessment));
    for (size_t i = 0; i < summary->verdict.cell_count; i++) {
        const struct verdict_cell *cell = &summary->verdict.cells[i];
        struct cell_assessment assessed = {
            .status = cell->status,
            .lost_an_agent = lost_an_agent_in(summary, cell->region),
            .was_restarted = was_only_restarted(summary, cell->region),
            .lacks_past = summary_first_lacking_past(summary, cell->target, cell->region) != NULL,
            .latency = latency_of(summary, cell),
            .requests = requests_of(summary, cell),
            .started_at_us = llround(summary->run.started_at * 1e6),
        };
        text_clean(assessed.target, sizeof assessed.target, cell->target);
        text_clean(assessed.region, sizeof assessed.region, cell->region);
        if (cell->status != VERDICT_OK)
            gather_evidence(&assessed.evidence, summary, cell);
        g_array_append_val(cells, assessed);
    }
    return cells;
}
