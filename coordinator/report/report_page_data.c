#include "coordinator/report/report_page_data.h"
#include "common/plan/documents.h"

#include <math.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/sequence.h"
#include "common/text.h"
#include "coordinator/analysis/sweep_verdict.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/analysis/verdict_text.h"
#include "coordinator/report/heading.h"
#include "coordinator/report/headline.h"
#include "coordinator/report/summary_json.h"
#include "coordinator/statistics/confidence_interval.h"

enum {
    MAX_HEADING_BYTES = 150 * 1000
};

/* Keys of a summary that the page has no use for. Each goes at every depth, from records too. */
static const char *const UNUSED_KEYS[] = {"models",   "tpot_unknown",
                                          "trends",   "symptoms",
                                          "plan",     "agents",
                                          "ttfa_ms",  "output_tokens",
                                          "timing",   "preflight_connections",
                                          "by_check", "checked_by_check",
                                          "bad"};

/* Nor has a sweep's page for these. */
static const char *const UNUSED_KEYS_OF_STEPS[] = {"timeline",
                                                   "ttft_curve",
                                                   "ttft_from_due_curve",
                                                   "ttft_breakdown",
                                                   "e2e_curve",
                                                   "e2e_from_due_curve",
                                                   "e2e_breakdown",
                                                   "outages",
                                                   "server_metrics",
                                                   "slowest",
                                                   "failed",
                                                   "stages",
                                                   "parts",
                                                   "turns",
                                                   "lengths",
                                                   "cache",
                                                   "backends",
                                                   "curve",
                                                   "turn_ranges",
                                                   "conversations",
                                                   "prefix_cache",
                                                   "idle"};

/* These are left out too, in this order, for as long as the page is too large. */
static const char *const EXPENDABLE_KEYS[] = {"spec",
                                              "turns",
                                              "stages",
                                              "lengths",
                                              "pages",
                                              "timeline",
                                              "curve",
                                              "ttft_curve",
                                              "ttft_from_due_curve",
                                              "e2e_curve",
                                              "e2e_from_due_curve",
                                              "parts",
                                              "backends",
                                              "regions",
                                              "slowest",
                                              "failed",
                                              "slo",
                                              "findings",
                                              "cells",
                                              "steps"};

struct omitted_keys {
    /* NULL-terminated */
    const char *keys[ARRAY_LENGTH(UNUSED_KEYS) + ARRAY_LENGTH(UNUSED_KEYS_OF_STEPS) +
                     ARRAY_LENGTH(EXPENDABLE_KEYS) + 1];
    size_t count;
};

static void omit(struct omitted_keys *omitted, const char *const *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        omitted->keys[omitted->count++] = keys[i];
}

/* A list of {"label", "text"}; empty if it would fill too much of the page. */
static json_t *describe_heading(const struct summary *summary)
{
    struct entry_list entries = {0};
    json_t *heading = json_array();
    size_t bytes = 0;
    heading_describe(&entries, summary);
    for (size_t i = 0; i < entries.count; i++) {
        const struct text_entry *entry = &entries.items[i];
        char *text = memory_new(entry->text.length + 1, 1);
        text_clean(text, entry->text.length + 1, buffer_text(&entry->text));
        json_array_append_new(heading, json_pack("{ss ss}", "label", entry->label, "text", text));
        bytes += entry->text.length;
        free(text);
    }
    if (bytes >= MAX_HEADING_BYTES)
        json_array_clear(heading);
    entry_list_fini(&entries);
    return heading;
}

/* When each begins, and its rate or number of users. An only stage is not worth marking. */
static json_t *describe_stages(const struct summary *summary)
{
    const struct plan *plan = &summary->plan;
    json_t *stages = json_array();
    if (summary->plan_problem || plan->stage_count < 2)
        return stages;
    int64_t from_ns = sequence_measuring_start_ns(plan);
    for (size_t i = 0; i < plan->stage_count; i++) {
        const struct stage *stage = &plan->stages[i];
        double first_load = plan->open_loop ? stage->first_rate : (double)stage->first_concurrency;
        double load = plan->open_loop ? stage->rate : (double)stage->concurrency;
        json_array_append_new(stages, json_pack("{sf sf sf}", "from_s", (double)from_ns / SECOND_NS,
                                                "first_load", first_load, "load", load));
        from_ns += stage->duration_ns;
    }
    return stages;
}

/* For each percentile, the fewest samples with which it is not thin. */
static json_t *describe_samples_needed(void)
{
    return json_pack("{sI sI sI}", "p50", (json_int_t)interval_samples_needed(50), "p95",
                     (json_int_t)interval_samples_needed(95), "p99",
                     (json_int_t)interval_samples_needed(99));
}

/* A sweep's own plan need not have the load of its steps. */
static bool is_open_loop(const struct summary *summary)
{
    if (summary->sweep.step_count > 0)
        return is_open_loop(summary->sweep.steps[0].summary);
    return !summary->plan_problem && summary->plan.open_loop;
}

/* All of the page's data but the summary itself. */
static json_t *describe_report(const struct summary *summary)
{
    struct headline headline = headline_of(summary);
    json_t *data = json_object();
    field_set_text(data, "headline", buffer_text(&headline.lead));
    field_set_text(data, "detail", buffer_text(&headline.detail));
    field_set_text(data, "tone", headline_tone(summary));
    field_set_flag(data, "is_simulated", summary->is_simulated);
    field_set_flag(data, "sends_documents", plan_sends_documents(&summary->plan));
    field_set_flag(data, "is_open_loop", is_open_loop(summary));
    json_object_set_new(data, "stages", describe_stages(summary));
    json_object_set_new(data, "samples_needed", describe_samples_needed());
    json_object_set_new(data, "heading", describe_heading(summary));
    json_object_set_new(data, "omitted", json_array());
    headline_fini(&headline);
    return data;
}

/* Outcomes go by the names of web/components/StatusMark.tsx. */
static const char *const RULE_OUTCOMES[] = {
    [RULE_MET] = "ok",
    [RULE_MISSED] = "missed",
    [RULE_WITHOUT_DATA] = "no_data",
    [RULE_WITHOUT_PAST] = "unjudged",
};

static const char *const STEP_OUTCOMES[] = {
    [STEP_PASSED] = "ok",       [STEP_CUT_SHORT] = "unjudged", [STEP_WITHOUT_PAST] = "unjudged",
    [STEP_NO_DATA] = "no_data", [STEP_MISSED] = "missed",      [STEP_DOWN] = "down",
};

static void add_rule_outcomes(json_t *json, const struct summary *summary)
{
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (json_object_get(json, "slo"), index, item) {
        const struct slo_result *result = &summary->slo_results[index];
        field_set_text(item, "outcome", RULE_OUTCOMES[verdict_outcome_of(summary, result)]);
        if (isnan(result->value))
            field_set_text(item, "why_no_value", verdict_why_no_value(summary, result));
    }
}

/* Beside each target's groups, which for an only target stand at the top level. */
static void add_step_outcomes(json_t *json, const struct sweep_step *step)
{
    json_t *targets = json_object_get(json, "targets");
    if (!targets)
        field_set_text(json, "outcome", STEP_OUTCOMES[sweep_step_outcome(step, NULL)]);
    const char *name = NULL;
    json_t *target = NULL;
    json_object_foreach (targets, name, target)
        field_set_text(target, "outcome", STEP_OUTCOMES[sweep_step_outcome(step, name)]);
}

/* With the outcome of each rule and step, so that the page judges nothing itself. */
static json_t *describe_summary(const struct summary *summary, const struct omitted_keys *omitted)
{
    json_t *json = summary_to_page_json(summary, omitted->keys);
    add_rule_outcomes(json, summary);
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (json_object_get(json_object_get(json, "sweep"), "steps"), index, item) {
        const struct sweep_step *step = &summary->sweep.steps[index];
        add_rule_outcomes(item, step->summary);
        add_step_outcomes(item, step);
    }
    return json;
}

/* Whether, at any depth, a list or an object that is not empty stands under the key. */
static bool has_items_under(json_t *json, const char *key)
{
    const json_t *own = json_object_get(json, key);
    if (json_array_size(own) > 0 || json_object_size(own) > 0)
        return true;
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach (json, name, member) {
        if (has_items_under(member, key))
            return true;
    }
    for (size_t i = 0; i < json_array_size(json); i++) {
        if (has_items_under(json_array_get(json, i), key))
            return true;
    }
    return false;
}

json_t *report_page_data(const struct summary *summary, const struct html_page *page)
{
    struct omitted_keys omitted = {0};
    omit(&omitted, UNUSED_KEYS, ARRAY_LENGTH(UNUSED_KEYS));
    if (summary_is_sweep(summary))
        omit(&omitted, UNUSED_KEYS_OF_STEPS, ARRAY_LENGTH(UNUSED_KEYS_OF_STEPS));
    json_t *data = describe_report(summary);
    json_object_set_new(data, "summary", describe_summary(summary, &omitted));
    bool fits = html_page_fits(page, data);
    for (size_t i = 0; !fits && i < ARRAY_LENGTH(EXPENDABLE_KEYS); i++) {
        if (!has_items_under(json_object_get(data, "summary"), EXPENDABLE_KEYS[i]))
            continue;
        omit(&omitted, &EXPENDABLE_KEYS[i], 1);
        json_array_append_new(json_object_get(data, "omitted"), json_string(EXPENDABLE_KEYS[i]));
        json_object_set_new(data, "summary", describe_summary(summary, &omitted));
        fits = html_page_fits(page, data);
    }
    return data;
}
