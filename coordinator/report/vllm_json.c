#include "coordinator/report/vllm_json.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/plan.h"
#include "common/text.h"
#include "coordinator/analysis/summary.h"

static void write_latencies(json_t *result, const json_t *all)
{
    static const char *const metrics[][2] = {
        {"ttft", "ttft_ms"}, {"tpot", "tpot_ms"}, {"itl", "itl_ms"}, {"e2el", "e2e_ms"}};
    static const char *const statistics[][2] = {
        {"mean", "mean"}, {"median", "p50"}, {"std", "stddev"}, {"p50", "p50"},
        {"p90", "p90"},   {"p95", "p95"},    {"p99", "p99"}};
    for (size_t metric = 0; metric < ARRAY_LENGTH(metrics); metric++) {
        for (size_t i = 0; i < ARRAY_LENGTH(statistics); i++) {
            char key[NAME_BYTES];
            snprintf(key, sizeof key, "%s_%s_ms", statistics[i][0], metrics[metric][0]);
            field_set_number(
                result, key,
                field_or_nan(json_object_get(all, metrics[metric][1]), statistics[i][1]));
        }
    }
}

/* vLLM counts the tokens of completed requests only. */
static int64_t total_of(const json_t *all, const char *key)
{
    return field_integer(json_object_get(all, key), "sum");
}

static void write_totals(json_t *result, const json_t *all)
{
    double requests_per_s = field_number(all, "requests_per_s");
    double input_per_s =
        requests_per_s * field_number(json_object_get(all, "input_tokens"), "mean");
    field_set_integer(result, "num_prompts",
                      field_integer(all, "requests") + field_integer(all, "unsent"));
    json_object_set(result, "duration", json_object_get(all, "duration_s"));
    field_set_integer(result, "completed", field_integer(all, "ok"));
    field_set_integer(result, "failed", llround(summary_missed_requests(all)));
    field_set_integer(result, "total_input_tokens", total_of(all, "input_tokens"));
    field_set_integer(result, "total_output_tokens", total_of(all, "output_tokens"));
    field_set_number(result, "request_throughput", requests_per_s);
    field_set_number(result, "request_goodput", field_or_nan(all, "goodput_per_s"));
    field_set_number(result, "output_throughput", field_number(all, "output_tokens_per_s"));
    field_set_number(result, "total_token_throughput",
                     input_per_s + field_number(all, "output_tokens_per_s"));
}

static const char *backend_of(const struct target *target)
{
    if (text_equals(target->api, "chat"))
        return "openai-chat";
    return text_equals(target->api, "completions") ? "openai" : target->api;
}

/* vLLM gives a closed loop its default of 1, and has no finite value for constant arrivals. */
static double burstiness_of(const struct plan *plan)
{
    if (!plan->open_loop)
        return 1;
    return plan->gap_shape > 0 ? plan->gap_shape : NAN;
}

static void write_settings(json_t *result, const struct plan *plan, const struct target *target)
{
    double rate = plan_peak_rate(plan);
    int64_t concurrency =
        field_is_set(plan->document, "from_file") ? 0 : plan_peak_concurrency(plan);
    field_set_text(result, "backend", backend_of(target));
    field_set_text(result, "endpoint_type", backend_of(target));
    field_set_text(result, "label", target->name);
    field_set_text(result, "model_id", target->model);
    json_object_set_new(result, "tokenizer_id", json_null());
    json_object_set_new(result, "request_rate", rate > 0 ? json_real(rate) : json_string("inf"));
    field_set_number(result, "burstiness", burstiness_of(plan));
    json_object_set_new(result, "max_concurrency",
                        concurrency > 0 ? json_integer(concurrency) : json_null());
}

json_t *vllm_result(const json_t *summary, size_t target)
{
    const json_t *run = json_object_get(summary, "run");
    const json_t *all = json_object_get(summary_target(summary, target), "all");
    time_t started = (time_t)field_number(run, "started_at");
    struct tm parts = {0};
    char date[NAME_BYTES];
    gmtime_r(&started, &parts);
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", &parts);
    json_t *result = json_pack("{ss}", "date", date);
    struct plan plan;
    struct error error;
    if (plan_init(&plan, json_object_get(run, "plan"), &error))
        write_settings(result, &plan, &plan.targets[target]);
    plan_fini(&plan);
    write_totals(result, all);
    write_latencies(result, all);
    return result;
}
