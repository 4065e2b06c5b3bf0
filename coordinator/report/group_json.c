#include "coordinator/report/group_json.h"

#include <math.h>

#include "coordinator/report/bad_answers_json.h"
#include "coordinator/report/timeline_json.h"

static void map_requests(struct json_mapper *mapper, struct request_counts *requests)
{
    int64_t missed = requests_missed(requests);
    map_integer(mapper, "requests", &requests->sent);
    map_integer(mapper, "ok", &requests->ok);
    map_integer(mapper, "cancelled", &requests->cancelled);
    map_integer(mapper, "unsent", &requests->unsent);
    map_integer(mapper, PAGE_KEY_MISSED, &missed);
}

static void map_status_count(struct json_mapper *parent, const char *key,
                             struct status_count *status)
{
    map_integer(parent, key, &status->count);
}

static void map_failure_cause(struct json_mapper *parent, const char *key,
                              struct failure_cause *cause)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "count", &cause->count);
    map_text(&mapper, "message", &cause->message);
}

static void map_failures(struct json_mapper *mapper, struct failure_summary *failures)
{
    MAP_BY_NAME(mapper, "errors", failures->statuses, failures->status_count, map_status_count);
    MAP_BY_NAME(mapper, "error_examples", failures->causes, failures->cause_count,
                map_failure_cause);
}

static void map_optional_bounds(struct json_mapper *mapper, const char *key, struct bounds *bounds)
{
    if (json_mapper_is_reading(mapper) || !isnan(bounds->low))
        map_bounds(mapper, key, bounds);
}

static void map_metric(struct json_mapper *parent, const struct metric *metric,
                       struct metric_summary *summary)
{
    struct json_mapper mapper = map_object(parent, metric->key);
    map_integer(&mapper, "count", &summary->count);
    map_number(&mapper, "mean", &summary->mean);
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        map_number(&mapper, PERCENTILES[i].name, &summary->percentiles[i]);
    map_optional_bounds(&mapper, "p50_ci", &summary->p50_bounds);
    map_bounds(&mapper, "p95_ci", &summary->p95_bounds);
    map_number(&mapper, "stddev", &summary->stddev);
    if (metric->value)
        map_integer(&mapper, "sum", &summary->sum);
}

static void map_token_totals(struct json_mapper *parent, const char *key,
                             struct token_totals *tokens)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "input", &tokens->input);
    map_integer(&mapper, "cached", &tokens->cached);
    map_integer(&mapper, "cache_written", &tokens->cache_written);
    map_integer(&mapper, "output", &tokens->output);
}

static void map_source(struct json_mapper *mapper, const char *key, enum figure_source *source)
{
    static const char *const names[] = {
        [SOURCE_NONE] = "", [SOURCE_SERVER] = "server", [SOURCE_ESTIMATED] = "estimated", NULL};
    const char *name = *source == SOURCE_NONE ? NULL : names[*source];
    map_text_or_null(mapper, key, &name);
    int index = name ? text_index(names, name) : -1;
    *source = index < 0 ? SOURCE_NONE : (enum figure_source)index;
}

static void map_breakdown_reason(struct json_mapper *mapper, const char *key,
                                 enum breakdown_reason *reason)
{
    static const char *const names[] = {[BREAKDOWN_COMPLETE] = "",
                                        [BREAKDOWN_FEW_REQUESTS] = "few_requests",
                                        [BREAKDOWN_ONE_LENGTH] = "one_prompt_length",
                                        [BREAKDOWN_STANDING_QUEUE] = "standing_queue",
                                        [BREAKDOWN_UNCHECKED] = "few_unqueued_requests",
                                        [BREAKDOWN_UNREPORTED_CACHE] = "unreported_cache",
                                        NULL};
    const char *name = *reason == BREAKDOWN_COMPLETE ? NULL : names[*reason];
    map_text_or_null(mapper, key, &name);
    int index = name ? text_index(names, name) : -1;
    *reason = index < 0 ? BREAKDOWN_COMPLETE : (enum breakdown_reason)index;
}

static void map_breakdown(struct json_mapper *parent, const char *key,
                          struct breakdown_summary *breakdown)
{
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "network_ms", &breakdown->network_ms);
    map_number(&mapper, "queue_ms", &breakdown->queue_ms);
    map_number(&mapper, "prefill_ms", &breakdown->prefill_ms);
    map_number(&mapper, "unattributed_ms", &breakdown->unattributed_ms);
    map_number(&mapper, "prefill_ms_per_1k_tokens", &breakdown->prefill_ms_per_1k_tokens);
    map_number(&mapper, "network_new_ms", &breakdown->network_new_ms);
    map_number(&mapper, "network_reused_ms", &breakdown->network_reused_ms);
    map_number(&mapper, "own_setup_ms", &breakdown->own_setup_ms);
    map_number(&mapper, "own_setup_new_ms", &breakdown->own_setup_new_ms);
    map_source(&mapper, "queue_source", &breakdown->queue_source);
    map_source(&mapper, "prefill_source", &breakdown->prefill_source);
    map_breakdown_reason(&mapper, "unknown_reason", &breakdown->reason);
    map_number(&mapper, "share_before_first_token", &breakdown->share_before_first_token);
}

static void map_curve_point(struct json_mapper *parent, const char *key, struct curve_point *point)
{
    size_t length = 2;
    struct json_mapper pair = map_array(parent, key, &length);
    map_number(&pair, NULL, &point->percent);
    map_number(&pair, NULL, &point->value);
}

void map_curve(struct json_mapper *parent, const char *key, struct curve *curve)
{
    MAP_ARRAY(parent, key, curve->points, curve->count, map_curve_point);
}

static void map_symptoms(struct json_mapper *parent, const char *key, struct symptoms *symptoms)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "arrived_in_bursts", &symptoms->arrived_in_bursts);
    map_integer(&mapper, "arrived_whole", &symptoms->arrived_whole);
    map_integer(&mapper, "stalled", &symptoms->stalled);
    map_integer(&mapper, "refused", &symptoms->refused);
    map_integer(&mapper, "truncated", &symptoms->truncated.count);
    map_integer(&mapper, "over_limit", &symptoms->over_limit.count);
    map_integer(&mapper, "hid_reasoning", &symptoms->hid_reasoning);
    map_integer(&mapper, "hidden_tokens", &symptoms->hidden_tokens);
    map_integer(&mapper, "asked_output_tokens", &symptoms->asked_output_tokens);
    map_integer(&mapper, "given_output_tokens", &symptoms->given_output_tokens);
}

static void map_unknown_tpot(struct json_mapper *parent, const char *key, int64_t *counts)
{
    struct json_mapper mapper = map_object(parent, key);
    for (size_t basis = TPOT_ONE_EVENT; basis < TPOT_BASIS_COUNT; basis++)
        map_integer(&mapper, TPOT_BASIS_NAMES[basis], &counts[basis]);
}

static void map_model(struct json_mapper *parent, const char *key, struct model_summary *model)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "count", &model->count);
    map_number(&mapper, "mean_ttft_ms", &model->mean_ttft_ms);
}

static void map_trends(struct json_mapper *parent, const char *key, struct trends *trends)
{
    struct json_mapper mapper = map_object(parent, key);
    map_numbers(&mapper, "wait_ms_by_quarter", trends->wait_ms_by_quarter, QUARTER_COUNT);
    map_numbers(&mapper, "tpot_ms_by_quarter", trends->tpot_ms_by_quarter, QUARTER_COUNT);
    map_numbers(&mapper, "in_flight_by_load", trends->in_flight_by_load, LOAD_LEVEL_COUNT);
    map_numbers(&mapper, "wait_ms_by_load", trends->wait_ms_by_load, LOAD_LEVEL_COUNT);
    map_number(&mapper, "first_wait_ms", &trends->first_wait_ms);
    map_number(&mapper, "later_wait_p90_ms", &trends->later_wait_p90_ms);
}

static void map_outage(struct json_mapper *parent, const char *key, struct outage_summary *outage)
{
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "from_s", &outage->from_s);
    map_number(&mapper, "duration_s", &outage->duration_s);
    map_integer(&mapper, "failed", &outage->failed);
    map_integer(&mapper, "waiting", &outage->waiting);
}

static void map_outages(struct json_mapper *parent, const char *key, struct outage_list *outages)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "count", &outages->count);
    map_number(&mapper, "total_s", &outages->total_s);
    MAP_ARRAY(&mapper, "longest", outages->longest, outages->longest_count, map_outage);
}

static void map_details(struct json_mapper *mapper, struct group_summary *group)
{
    bool has_ttft = !group->sends_documents;
    const char *breakdown_key = has_ttft ? "ttft_breakdown" : "e2e_breakdown";
    group->has_details = map_is_present(mapper, breakdown_key, group->has_details);
    if (!group->has_details)
        return;
    map_bounds(mapper, "cost_per_request_ci", &group->cost_per_request_bounds);
    map_bounds(mapper, "cost_per_million_output_ci", &group->cost_per_million_output_bounds);
    map_breakdown(mapper, breakdown_key, &group->breakdown);
    map_curve(mapper, has_ttft ? "ttft_curve" : "e2e_curve", &group->wait_curve);
    map_curve(mapper, has_ttft ? "ttft_from_due_curve" : "e2e_from_due_curve",
              &group->wait_from_due_curve);
    map_symptoms(mapper, "symptoms", &group->symptoms);
    map_trends(mapper, "trends", &group->trends);
    MAP_ARRAY(mapper, "timeline", group->timeline, group->timeline_count, map_timeline_point);
    map_outages(mapper, "outages", &group->outages);
    map_number(mapper, "locked_out_users", &group->locked_out_users);
    map_unknown_tpot(mapper, "tpot_unknown", group->symptoms.without_tpot);
    MAP_BY_NAME(mapper, "models", group->models.items, group->models.count, map_model);
}

/* Only a group that sends documents has one. */
static void map_input_rate(struct json_mapper *mapper, struct group_summary *group)
{
    static const char key[] = "inputs_per_s";
    group->sends_documents = !map_is_null(mapper, key, !group->sends_documents);
    if (group->sends_documents)
        map_number(mapper, key, &group->inputs_per_s);
    else if (json_mapper_is_reading(mapper))
        group->inputs_per_s = NAN;
}

void map_group(struct json_mapper *parent, const char *key, struct group_summary *group)
{
    struct json_mapper mapper = map_object(parent, key);
    map_requests(&mapper, &group->requests);
    map_failures(&mapper, &group->failures);
    map_bad_answers(&mapper, "bad_answers", &group->requests);
    map_number(&mapper, "duration_s", &group->duration_s);
    map_number(&mapper, "goodput_per_s", &group->goodput_per_s);
    map_number(&mapper, "requests_per_s", &group->requests_per_s);
    map_input_rate(&mapper, group);
    map_number(&mapper, "output_tokens_per_s", &group->output_tokens_per_s);
    map_number(&mapper, "input_tokens_per_s", &group->input_tokens_per_s);
    map_number(&mapper, "cached_share", &group->cached_share);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        map_metric(&mapper, &METRICS[i], &group->metrics[i]);
    map_token_totals(&mapper, "total_tokens", &group->tokens);
    map_integer(&mapper, "new_connections", &group->new_connections);
    map_integer(&mapper, "counted_by_chunks", &group->counted_by_chunks);
    map_number(&mapper, "cost", &group->cost);
    map_number(&mapper, "least_cost", &group->least_cost);
    map_number(&mapper, "cost_per_request", &group->cost_per_request);
    map_number(&mapper, "cost_per_million_output", &group->cost_per_million_output);
    map_number(&mapper, "cost_per_million_tokens", &group->cost_per_million_tokens);
    map_text_or_null(&mapper, "currency", &group->currency);
    map_details(&mapper, group);
}
