#include "coordinator/report/summary_json.h"

#include <math.h>

#include "common/json_fields.h"
#include "coordinator/analysis/usual_text.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/analysis/verdict_text.h"
#include "coordinator/report/backend_json.h"
#include "coordinator/report/conversation_json.h"
#include "coordinator/report/group_json.h"
#include "coordinator/report/record_json.h"
#include "coordinator/report/server_metrics_json.h"
#include "coordinator/report/verdict_json.h"
#include "coordinator/spec/slo_rule.h"

enum {
    SUMMARY_FORMAT = 1
};

/* The percentile that an SLO rule bounds, or null. */
#define PAGE_KEY_PERCENTILE "percentile"

static const char *const PAGE_KEYS[] = {PAGE_KEY_MISSED, PAGE_KEY_PERCENTILE, RECORD_KEY_PHASES,
                                        NULL};

static const char *const DIMENSION_KEYS[DIMENSION_COUNT] = {
    [BY_REGION] = "regions",   [BY_STAGE] = "stages",           [BY_PART] = "parts",
    [BY_TURN] = "turns",       [BY_LENGTH] = "lengths",         [BY_CACHE] = "cache",
    [BY_BACKEND] = "backends", [BY_TURN_RANGE] = "turn_ranges",
};

static void map_pool(struct json_mapper *mapper, const char *key, struct connection_pool *pool)
{
    map_integer(mapper, key, &pool->count);
}

static void map_run(struct json_mapper *parent, const char *key, struct run_summary *run)
{
    static const char pools_key[] = "preflight_connections";
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "id", &run->id);
    map_text(&mapper, "name", &run->name);
    map_run_state(&mapper, "state", &run->state, &run->state_name);
    map_text_or_null(&mapper, "reason", &run->reason);
    map_number(&mapper, "started_at", &run->started_at);
    map_number(&mapper, "ended_at", &run->ended_at);
    MAP_ARRAY(&mapper, "shared_with", run->shared_with, run->shared_count, map_integer);
    map_text_or_null(&mapper, "schedule", &run->schedule);
    map_json(&mapper, "labels", &run->labels);
    map_json(&mapper, "spec", &run->spec);
    map_json(&mapper, "plan", &run->plan);
    if (map_is_present(&mapper, pools_key, run->pool_count > 0))
        MAP_BY_NAME(&mapper, pools_key, run->pools, run->pool_count, map_pool);
    map_optional_number(&mapper, "step", &run->step_value);
    map_optional_number(&mapper, "from_s", &run->from_s);
    map_optional_number(&mapper, "to_s", &run->to_s);
}

static void map_groups(struct json_mapper *mapper, struct target_summary *target)
{
    target->all.name = ALL_GROUP;
    map_group(mapper, ALL_GROUP, &target->all);
    for (enum dimension dimension = BY_REGION; dimension < DIMENSION_COUNT; dimension++) {
        struct group_list *groups = &target->groups[dimension];
        const char *key = DIMENSION_KEYS[dimension];
        if (map_is_present(mapper, key, dimension == BY_REGION || groups->count > 0))
            MAP_BY_NAME(mapper, key, groups->items, groups->count, map_group);
    }
    map_backend_summary(mapper, &target->backends, target->groups[BY_BACKEND].count > 0);
    map_conversation_summary(mapper, &target->conversations);
}

static void map_target(struct json_mapper *parent, const char *key, struct target_summary *target)
{
    struct json_mapper mapper = map_object(parent, key);
    map_groups(&mapper, target);
    map_server_metrics(&mapper, &target->server_metrics);
}

static void map_timing_figures(struct json_mapper *mapper, struct timing_summary *timing)
{
    struct timing_summary unknown = {timing->state, NAN, NAN, NAN};
    bool is_reading = json_mapper_is_reading(mapper);
    struct timing_summary *mapped = is_reading || timing->state == TIMING_KNOWN ? timing : &unknown;
    map_number(mapper, "stamped_share", &mapped->stamped_share);
    map_number(mapper, "error_p99_ms", &mapped->error_p99_ms);
    map_number(mapper, "error_max_ms", &mapped->error_max_ms);
    if (is_reading && !isnan(timing->stamped_share + timing->error_p99_ms + timing->error_max_ms))
        timing->state = TIMING_KNOWN;
}

static void map_timing(struct json_mapper *parent, const char *key, struct timing_summary *timing)
{
    static const char *const reasons[] = {[TIMING_NOT_REPORTED] = "not_reported",
                                          [TIMING_UNFINISHED] = "agent_unfinished",
                                          [TIMING_NO_TOKENS] = "no_tokens",
                                          [TIMING_KNOWN] = NULL};
    struct json_mapper mapper = map_object(parent, key);
    map_timing_figures(&mapper, timing);
    const char *reason = reasons[timing->state];
    map_text_or_null(&mapper, "unknown_reason", &reason);
    int index = reason ? text_index(reasons, reason) : -1;
    if (json_mapper_is_reading(&mapper) && index >= 0)
        timing->state = (enum timing_state)index;
}

static void map_loop(struct json_mapper *parent, const char *key, struct loop_summary *loop)
{
    loop->is_known = !map_is_null(parent, key, !loop->is_known);
    if (!loop->is_known)
        return;
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "cpu", &loop->cpu);
    map_number(&mapper, "peak_cpu", &loop->peak_cpu);
    map_number(&mapper, "delay_p99_ms", &loop->delay_p99_ms);
    map_number(&mapper, "delay_max_ms", &loop->delay_max_ms);
    map_number(&mapper, "strained_s", &loop->strained_s);
    map_number(&mapper, "watched_s", &loop->watched_s);
    map_integer(&mapper, "workers", &loop->workers);
    map_timing_figures(&mapper, &loop->timing);
}

static void map_agent(struct json_mapper *parent, const char *key, struct agent_summary *agent)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "name", &agent->name);
    map_text(&mapper, "region", &agent->region);
    map_text(&mapper, "state", &agent->state_name);
    agent->state = agent_state_named(agent->state_name);
    map_text_or_null(&mapper, "detail", &agent->detail);
    map_number(&mapper, "clock_offset_ms", &agent->clock_offset_ms);
    map_number(&mapper, "clock_error_ms", &agent->clock_error_ms);
    map_integer(&mapper, "started", &agent->started);
    map_integer(&mapper, "recorded", &agent->recorded);
    map_integer(&mapper, "missing", &agent->missing);
    map_number(&mapper, "ended_after_s", &agent->ended_after_s);
    map_loop(&mapper, "loop", &agent->loop);
    map_optional_text(&mapper, "predecessor", &agent->predecessor);
    map_optional_number(&mapper, "took_over_after_s", &agent->took_over_after_s);
    map_optional_text(&mapper, "successor", &agent->successor);
    map_optional_number(&mapper, "gap_s", &agent->gap_s);
}

static double percentile_of_rule(const char *text)
{
    struct slo_rule rule;
    struct error unused;
    return slo_parse(&rule, text, &unused) && rule.subject == SLO_PERCENTILE ? rule.percent : NAN;
}

static void map_usual(struct json_mapper *parent, struct slo_result *result)
{
    static const char key[] = "usual";
    struct usual_comparison *comparison = &result->against_usual;
    if (!map_is_present(parent, key, slo_result_is_against_usual(result)))
        return;
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "factor", &comparison->factor);
    map_number(&mapper, "value", &comparison->usual.value);
    map_integer(&mapper, "runs", &comparison->usual.runs);
    map_integer(&mapper, "days", &comparison->usual.days);
    map_integer(&mapper, "left_out", &comparison->usual.left_out);
    map_integer(&mapper, "hour", &comparison->hour);
    map_text(&mapper, "timezone", &comparison->timezone);
    if (json_mapper_is_reading(&mapper))
        return;
    struct buffer text = {0};
    usual_describe(&text, result);
    map_text(&mapper, "text", &(const char *){text.data});
    buffer_fini(&text);
}

static void map_slo_result(struct json_mapper *parent, const char *key, struct slo_result *result)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "rule", &result->rule);
    map_text(&mapper, "target", &result->target);
    map_text(&mapper, "region", &result->region);
    map_text_or_null(&mapper, "metric", &result->metric);
    map_number(&mapper, "bound", &result->bound);
    map_number(&mapper, "value", &result->value);
    map_text(&mapper, "unit", &result->unit);
    map_optional_number(&mapper, "worst_from_s", &result->worst_from_s);
    map_integer(&mapper, "prevented", &result->prevented);
    map_usual(&mapper, result);
    result->lacks_past = map_is_null(&mapper, "met", result->lacks_past);
    if (!result->lacks_past)
        map_flag(&mapper, "met", &result->met);
    if (map_is_present(&mapper, "curve", result->curve.count > 0))
        map_curve(&mapper, "curve", &result->curve);
    double percentile = percentile_of_rule(result->rule);
    map_number(&mapper, PAGE_KEY_PERCENTILE, &percentile);
}

static void map_finding(struct json_mapper *parent, const char *key, struct finding *finding)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "code", &finding->code);
    map_text(&mapper, "text", &finding->text);
}

static void map_opening(struct json_mapper *mapper, struct summary *summary)
{
    int64_t format = SUMMARY_FORMAT;
    map_integer(mapper, "format", &format);
    map_run(mapper, "run", &summary->run);
    map_verdict(mapper, &summary->verdict);
    map_timing(mapper, "timing", &summary->timing);
}

static void map_agents_and_slo(struct json_mapper *mapper, struct summary *summary)
{
    MAP_ARRAY(mapper, "agents", summary->agents, summary->agent_count, map_agent);
    MAP_ARRAY(mapper, "slo", summary->slo_results, summary->slo_result_count, map_slo_result);
}

static void map_records(struct json_mapper *parent, const char *key, const struct run_summary *run,
                        struct record **records, size_t *count)
{
    struct record_run of_run = {run->id, run->step_value, run->started_at};
    struct json_mapper list = map_array(parent, key, count);
    *records = json_mapper_storage(&list, *records, *count, sizeof **records);
    for (size_t i = 0; i < *count; i++) {
        struct json_mapper mapper = map_object(&list, NULL);
        map_record_members(&mapper, &(*records)[i], &of_run);
    }
}

static const char *name_of_first_target(const json_t *plan)
{
    return field_text(json_array_get(json_object_get(plan, "targets"), 0), "name");
}

/* What belongs to an only target stands at the top level, and its name only in the plan. */
static void map_results(struct json_mapper *mapper, struct summary *summary)
{
    static const char targets_key[] = "targets";
    if (map_is_present(mapper, targets_key, summary->target_count > 1)) {
        MAP_BY_NAME(mapper, targets_key, summary->targets, summary->target_count, map_target);
        map_agents_and_slo(mapper, summary);
    } else {
        summary->target_count = 1;
        summary->targets =
            json_mapper_storage(mapper, summary->targets, 1, sizeof *summary->targets);
        summary->targets[0].name = name_of_first_target(summary->run.plan);
        map_groups(mapper, &summary->targets[0]);
        map_agents_and_slo(mapper, summary);
        map_server_metrics(mapper, &summary->targets[0].server_metrics);
    }
    MAP_ARRAY(mapper, "findings", summary->findings, summary->finding_count, map_finding);
    map_records(mapper, "slowest", &summary->run, &summary->slowest, &summary->slowest_count);
    map_records(mapper, "failed", &summary->run, &summary->failed, &summary->failed_count);
    map_records(mapper, "bad", &summary->run, &summary->bad, &summary->bad_count);
}

/* A step is a summary with a few more keys, two of which repeat those of its run. */
static void map_step(struct json_mapper *parent, const char *key, struct sweep_step *step)
{
    struct json_mapper mapper = map_object(parent, key);
    if (json_mapper_is_reading(&mapper))
        step->summary = summary_new();
    map_opening(&mapper, step->summary);
    map_results(&mapper, step->summary);
    map_number(&mapper, "value", &step->value);
    map_integer(&mapper, "id", &step->summary->run.id);
    map_text(&mapper, "state", &step->summary->run.state_name);
    map_flag(&mapper, "met", &step->met);
    map_flag(&mapper, "is_conclusive", &step->is_conclusive);
}

static void map_capacity(struct json_mapper *parent, const char *key, struct capacity *capacity)
{
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "rate", &capacity->rate);
    map_number(&mapper, "offered", &capacity->offered);
    map_number(&mapper, "fails_at", &capacity->fails_at);
    map_flag(&mapper, "is_limited_by_cap", &capacity->is_limited_by_cap);
    map_flag(&mapper, "has_short_steps", &capacity->has_short_steps);
}

static void map_sweep(struct json_mapper *parent, const char *key, struct sweep_summary *sweep)
{
    static const char capacity_key[] = "capacity";
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "parameter", &sweep->parameter);
    MAP_ARRAY(&mapper, "steps", sweep->steps, sweep->step_count, map_step);
    sweep->is_capacity_search = map_is_present(&mapper, capacity_key, sweep->is_capacity_search);
    if (sweep->is_capacity_search)
        map_capacity(&mapper, capacity_key, &sweep->capacity);
}

static void map_summary(struct json_mapper *mapper, struct summary *summary)
{
    static const char sweep_key[] = "sweep";
    map_opening(mapper, summary);
    if (!map_is_present(mapper, sweep_key, summary_is_sweep(summary))) {
        map_results(mapper, summary);
        return;
    }
    map_sweep(mapper, sweep_key, &summary->sweep);
    map_agents_and_slo(mapper, summary);
    MAP_ARRAY(mapper, "findings", summary->findings, summary->finding_count, map_finding);
}

json_t *summary_to_page_json(const struct summary *summary, const char *const *omitted_keys)
{
    struct json_mapper mapper = json_mapper_to_write(omitted_keys);
    map_summary(&mapper, (struct summary *)summary);
    return mapper.json;
}

json_t *summary_to_json(const struct summary *summary)
{
    return summary_to_page_json(summary, PAGE_KEYS);
}

/* The results stand whether or not this version can read the plan. A `serve` of 0.1.0 sends no
 * verdict. */
static void complete(struct summary *summary)
{
    struct error kept_as_plan_problem;
    summary_read_plan(summary, &kept_as_plan_problem);
    for (size_t i = 0; i < summary->sweep.step_count; i++)
        complete(summary->sweep.steps[i].summary);
    if (summary->verdict.text)
        return;
    verdict_decide(summary);
    verdict_describe(summary);
}

struct summary *summary_from_json(const json_t *json)
{
    struct summary *summary = summary_new();
    struct json_mapper mapper = json_mapper_to_read(json, &summary->arena);
    map_summary(&mapper, summary);
    complete(summary);
    return summary;
}
