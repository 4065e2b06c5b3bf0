#include "coordinator/report/vllm_json.h"

#include <math.h>
#include <time.h>

#include "agent/agent.h"
#include "common/json_fields.h"
#include "common/memory.h"

static void write_latency(json_t *result, const char *name, const struct metric_summary *metric)
{
    const struct {
        const char *name;
        double value;
    } statistics[] = {
        {"mean", metric->mean},
        {"median", metric->percentiles[PERCENTILE_50]},
        {"std", metric->stddev},
        {"p50", metric->percentiles[PERCENTILE_50]},
        {"p90", metric->percentiles[PERCENTILE_90]},
        {"p95", metric->percentiles[PERCENTILE_95]},
        {"p99", metric->percentiles[PERCENTILE_99]},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(statistics); i++) {
        char key[NAME_BYTES];
        snprintf(key, sizeof key, "%s_%s_ms", statistics[i].name, name);
        field_set_number(result, key, statistics[i].value);
    }
}

static void write_latencies(json_t *result, const struct group_summary *all)
{
    write_latency(result, "ttft", &all->metrics[METRIC_TTFT]);
    write_latency(result, "tpot", &all->metrics[METRIC_TPOT]);
    write_latency(result, "itl", &all->metrics[METRIC_ITL]);
    write_latency(result, "e2el", &all->metrics[METRIC_E2E]);
}

/* vLLM counts the tokens of completed requests only, as the metrics do. */
static void write_totals(json_t *result, const struct group_summary *all)
{
    const struct metric_summary *input = &all->metrics[METRIC_INPUT_TOKENS];
    double input_per_s = input->count > 0 ? all->requests_per_s * input->mean : 0;
    field_set_integer(result, "num_prompts", requests_wanted(&all->requests));
    field_set_number(result, "duration", all->duration_s);
    field_set_integer(result, "completed", all->requests.ok);
    field_set_integer(result, "failed", requests_missed(&all->requests));
    field_set_integer(result, "total_input_tokens", input->sum);
    field_set_integer(result, "total_output_tokens", all->metrics[METRIC_OUTPUT_TOKENS].sum);
    field_set_number(result, "request_throughput", all->requests_per_s);
    field_set_number(result, "request_goodput", all->goodput_per_s);
    field_set_number(result, "output_throughput", all->output_tokens_per_s);
    field_set_number(result, "total_token_throughput",
                     input_per_s + (all->sends_documents ? 0 : all->output_tokens_per_s));
}

static const char *backend_of(const struct target *target)
{
    const struct api *api = agent_api_named(target->api);
    return api && api->vllm_backend ? api->vllm_backend : target->api;
}

/* vLLM gives a closed loop its default of 1, and has no finite value for constant arrivals. */
static double burstiness_of(const struct plan *plan)
{
    if (!plan->open_loop)
        return 1;
    return plan->gap_shape > 0 ? plan->gap_shape : NAN;
}

static void write_settings(json_t *result, const struct summary *summary,
                           const struct target *target)
{
    double rate = plan_peak_rate(&summary->plan);
    int64_t concurrency = summary->is_from_file ? 0 : plan_peak_concurrency(&summary->plan);
    field_set_text(result, "backend", backend_of(target));
    field_set_text(result, "endpoint_type", backend_of(target));
    field_set_text(result, "label", target->name);
    field_set_text(result, "model_id", target->model);
    json_object_set_new(result, "tokenizer_id", json_null());
    json_object_set_new(result, "request_rate", rate > 0 ? json_real(rate) : json_string("inf"));
    field_set_number(result, "burstiness", burstiness_of(&summary->plan));
    json_object_set_new(result, "max_concurrency",
                        concurrency > 0 ? json_integer(concurrency) : json_null());
}

static void write_date(json_t *result, double unix_seconds)
{
    time_t moment = isnan(unix_seconds) ? 0 : (time_t)unix_seconds;
    struct tm parts = {0};
    char date[NAME_BYTES];
    gmtime_r(&moment, &parts);
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", &parts);
    field_set_text(result, "date", date);
}

static void print_target(FILE *out, const struct summary *summary, size_t target)
{
    json_t *result = json_object();
    write_date(result, summary->run.started_at);
    if (!summary->plan_problem && target < summary->plan.target_count)
        write_settings(result, summary, &summary->plan.targets[target]);
    write_totals(result, &summary->targets[target].all);
    write_latencies(result, &summary->targets[target].all);
    json_dumpf(result, out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(result);
}

void vllm_json_print(FILE *out, const struct summary *summary)
{
    for (size_t i = 0; i < summary->sweep.step_count; i++)
        vllm_json_print(out, summary->sweep.steps[i].summary);
    for (size_t i = 0; i < summary->target_count; i++)
        print_target(out, summary, i);
}
