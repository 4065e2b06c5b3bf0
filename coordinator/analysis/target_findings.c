#include "coordinator/analysis/target_findings.h"

#include <math.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "coordinator/analysis/findings.h"
#include "coordinator/analysis/slo.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/statistics/confidence_interval.h"

struct evidence {
    json_t *findings;
    const struct plan *plan;
    const struct target *target;
    const char *name; /* NULL if it is the only target */
    json_t *groups;
    const json_t *all;
    double ok;
};

#define FIND(evidence, code, ...)                                                                  \
    findings_add((evidence)->findings, (code), (evidence)->name, __VA_ARGS__)

/* NAN if it is not there, so that every comparison with it is false. */
static double figure(const json_t *group, const char *section, const char *key)
{
    return field_or_nan(json_object_get(group, section), key);
}

static double trend(const json_t *group, const char *key, size_t index)
{
    const json_t *value =
        json_array_get(json_object_get(json_object_get(group, "trends"), key), index);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static double percent_of_ok(const struct evidence *evidence, const char *symptom)
{
    return 100 * figure(evidence->all, "symptoms", symptom) / evidence->ok;
}

/* Gives each region to `check` until it finds something, so that one sentence stands for all. */
static void check_regions(const struct evidence *evidence,
                          bool (*check)(const struct evidence *, const char *, const json_t *))
{
    const char *region = NULL;
    json_t *group = NULL;
    json_object_foreach (json_object_get(evidence->groups, "regions"), region, group) {
        if (check(evidence, region, group))
            return;
    }
}

static void find_rate_limit(const struct evidence *evidence)
{
    double refused = figure(json_object_get(evidence->all, "error_examples"), "http 429", "count");
    if (refused > 0)
        FIND(evidence, "rate_limited",
             "%s of %s requests got HTTP 429, so this run measures your quota "
             "as much as the server. Lower the load, or raise the quota.",
             label_count(refused).text, label_count(field_number(evidence->all, "requests")).text);
}

static void find_hidden_tail(const struct evidence *evidence)
{
    const json_t *all = evidence->all;
    double missed_percent = summary_missed_percent(all);
    bool is_capped = field_number(all, "unsent") > 0 && plan_peak_concurrency(evidence->plan) > 0;
    if (evidence->ok > 0 && missed_percent > 1)
        FIND(evidence, "failures_hide_tail",
             "%.3g%% of the requests failed or were never sent. "
             "The percentiles leave them out, so users had it worse than the tables show. "
             "Go by an SLO, which counts them as infinitely slow.%s",
             missed_percent,
             is_capped ? " The cap on concurrency held some back; raise it to send the whole rate."
                       : "");
}

/* A cap holds requests back on purpose, and a closed loop's opening burst always lags. */
static void find_lag(const struct evidence *evidence)
{
    const struct plan *plan = evidence->plan;
    double users = (double)plan_peak_concurrency(plan);
    double lag_ms = figure(evidence->all, "lag_ms", plan->open_loop ? "p90" : "p50");
    if (lag_ms > 50 && (plan->open_loop ? users == 0 : evidence->ok >= 3 * users))
        FIND(evidence, "generator_overloaded",
             "%s of the requests started over %.0f ms late, so an agent could not keep up, "
             "and may have timed tokens late too. Add agents, or give it a core of its own.",
             plan->open_loop ? "A tenth" : "Half", lag_ms);
}

static void find_buffering(const struct evidence *evidence)
{
    double percent = percent_of_ok(evidence, "arrived_in_bursts");
    if (percent >= 50)
        FIND(evidence, "buffering",
             "%.0f%% of the answers came in bursts after a wait, "
             "so something holds the stream back: TTFT is too high and ITL too low. "
             "For nginx, set proxy_buffering off, or send X-Accel-Buffering: no.",
             percent);
}

static const char QUEUEING_ADVICE[] =
    "Add capacity, or keep below the load that --find-capacity gives.";

static bool check_wait_by_load(const struct evidence *evidence, const char *region,
                               const json_t *group)
{
    double light_ms = trend(group, "wait_ms_by_load", 0);
    double heavy_ms = trend(group, "wait_ms_by_load", 1);
    bool grows = heavy_ms > light_ms + fmax(50, light_ms);
    if (grows)
        FIND(evidence, "queueing",
             "The wait in %s grows with the load: a median of %.0f ms with up to %.0f requests "
             "in flight, and %.0f ms with %.0f or more. %s",
             region, light_ms, trend(group, "in_flight_by_load", 0), heavy_ms,
             trend(group, "in_flight_by_load", 1), QUEUEING_ADVICE);
    return grows;
}

static void find_queueing(const struct evidence *evidence)
{
    const json_t *all = evidence->all;
    double queue_ms = figure(all, "ttft_breakdown", "queue_ms");
    double waiting = figure(evidence->groups, "server_metrics", "mean_waiting");
    if (field_is(json_object_get(all, "ttft_breakdown"), "queue_source", "server") &&
        queue_ms > fmax(20, figure(all, "ttft_ms", "mean") / 4))
        FIND(evidence, "queueing",
             "The server says that requests queued for %.0f ms on average. %s", queue_ms,
             QUEUEING_ADVICE);
    else if (waiting >= 1)
        FIND(evidence, "queueing", "The server's metrics show %.1f requests waiting on average. %s",
             waiting, QUEUEING_ADVICE);
    else
        check_regions(evidence, check_wait_by_load);
}

static void find_prefill(const struct evidence *evidence)
{
    double prefill_ms = figure(evidence->all, "ttft_breakdown", "prefill_ms");
    double percent = 100 * prefill_ms / figure(evidence->all, "ttft_ms", "mean");
    if (prefill_ms >= 200 && percent >= 60)
        FIND(evidence, "prefill_dominates",
             "Reading the prompt takes about %.0f%% of TTFT, "
             "at %.0f ms for 1,000 uncached tokens. "
             "Shorter prompts or a cached prefix would help most.",
             percent, figure(evidence->all, "ttft_breakdown", "prefill_ms_per_1k_tokens"));
}

static void find_cache_hits(const struct evidence *evidence)
{
    const struct prompt_plan *prompt = &evidence->plan->prompt;
    bool shares_text =
        prompt->prefix_tokens > 0 || prompt->system[0] || evidence->plan->replays_trace;
    bool asked_for = prompt->turns != 1 || prompt->cache == CACHE_FULL ||
                     (prompt->cache == CACHE_PREFIX && shares_text);
    double percent =
        100 * figure(json_object_get(evidence->groups, "cache"), "hit", "ok") / evidence->ok;
    if (!asked_for && percent >= 10)
        FIND(evidence, "cache_hits",
             "%.0f%% of the requests hit the server's cache, "
             "though the prompts were meant not to, so TTFT is flattered. "
             "Look for a gateway that adds a prompt of its own, "
             "or for another target on this server.",
             percent);
}

static void find_hidden_reasoning(const struct evidence *evidence)
{
    if (percent_of_ok(evidence, "hid_reasoning") >= 10)
        FIND(evidence, "hidden_reasoning",
             "%.0f%% of the answers began after reasoning that was not streamed, "
             "%.0f tokens on average. TTFT includes that time; "
             "lower the reasoning effort in extra_body to see the server's own delay.",
             percent_of_ok(evidence, "hid_reasoning"),
             figure(evidence->all, "symptoms", "hidden_tokens") /
                 figure(evidence->all, "symptoms", "hid_reasoning"));
}

static void find_stalls(const struct evidence *evidence)
{
    if (percent_of_ok(evidence, "stalled") >= 1)
        FIND(evidence, "stalls",
             "%.3g%% of the answers froze in mid-stream, "
             "for up to %s ms against a usual gap of %s ms. "
             "Look for preemption when the KV cache is full, "
             "or for long prompts that block decoding.",
             percent_of_ok(evidence, "stalled"),
             label_value(figure(evidence->all, "itl_ms", "max")).text,
             label_value(figure(evidence->all, "itl_ms", "p50")).text);
}

static bool check_drift(const struct evidence *evidence, const char *region, const json_t *group)
{
    static const struct {
        const char *key;
        const char *what;
        double material_ms;
    } series[] = {{"wait_ms_by_quarter", "wait for a first token", 30},
                  {"tpot_ms_by_quarter", "TPOT", 3}};
    for (size_t i = 0; i < ARRAY_LENGTH(series); i++) {
        double first = trend(group, series[i].key, 0);
        double third = trend(group, series[i].key, 2);
        double last = trend(group, series[i].key, 3);
        bool rises =
            third > 1.15 * first && last > trend(group, series[i].key, 1) && last > 0.9 * third;
        if (!rises || last < first + fmax(series[i].material_ms, 0.3 * first))
            continue;
        FIND(evidence, "drift",
             "The server got slower as the run went on: in %s the median %s went from %s ms in "
             "the first quarter to %s ms in the last. Look for a growing queue, a leak or heat; "
             "`report --from` cuts out the end.",
             region, series[i].what, label_value(first).text, label_value(last).text);
        return true;
    }
    return false;
}

static void find_drift(const struct evidence *evidence)
{
    const struct plan *plan = evidence->plan;
    const struct stage *stage = &plan->stages[0];
    bool is_steady = plan->stage_count == 1 && !plan->replays_trace && plan->prompt.turns == 1 &&
                     stage->first_rate == stage->rate &&
                     stage->first_concurrency == stage->concurrency;
    if (is_steady)
        check_regions(evidence, check_drift);
}

static bool check_cold_start(const struct evidence *evidence, const char *region,
                             const json_t *group)
{
    double first_ms = figure(group, "trends", "first_wait_ms");
    double later_ms = figure(group, "trends", "later_wait_p90_ms");
    bool is_cold = first_ms > later_ms + fmax(300, 2 * later_ms);
    if (is_cold)
        FIND(evidence, "cold_start",
             "The first answer in %s waited %.0f ms, and nine in ten later ones under %.0f ms. "
             "The server was probably loading; "
             "add --warmup, unless that is what you want to measure.",
             region, first_ms, fmax(1, later_ms));
    return is_cold;
}

static void find_cold_start(const struct evidence *evidence)
{
    check_regions(evidence, check_cold_start);
}

/* Real prompts get the answers that they deserve, so there a limit is only a limit. */
static void find_short_outputs(const struct evidence *evidence)
{
    const struct plan *plan = evidence->plan;
    bool is_synthetic = plan->prompt.tokens || plan->replays_trace;
    double percent = 100 * figure(evidence->all, "symptoms", "given_output_tokens") /
                     figure(evidence->all, "symptoms", "asked_output_tokens");
    if (plan->output.exact ? percent < 90 : is_synthetic && percent < 50)
        FIND(evidence, "short_outputs",
             "Answers reached only %.0f%% of the length asked for, "
             "so the server carried less load than the spec suggests. %s",
             percent,
             plan->output.exact ? "It ignores output.exact; use real prompts that get long answers."
                                : "Set output.exact, or use real prompts.");
}

static void find_estimated_tokens(const struct evidence *evidence)
{
    double estimated = field_number(evidence->all, "counted_by_chunks");
    if (estimated > 0 && text_equals(evidence->target->api, "raw"))
        FIND(evidence, "tokens_estimated",
             "A raw answer is not parsed, so each read counts as one token. "
             "Go by TTFT and end-to-end time.");
    else if (estimated > 0)
        FIND(evidence, "tokens_estimated",
             "The server gave no token counts for %s of %s answers. "
             "Each event was counted as one token, so TPOT is too high and tokens/s too low if "
             "events hold several. Go by TTFT and end-to-end time.",
             label_count(estimated).text, label_count(evidence->ok).text);
}

static void find_missing_metrics(const struct evidence *evidence)
{
    if (json_is_null(json_object_get(evidence->groups, "server_metrics")))
        FIND(evidence, "metrics_missing",
             "The metrics_url gave no reading, so the server's own queue and cache use are not "
             "known. Check that the coordinator can reach it, and that it is the Prometheus page "
             "of vLLM, SGLang, TGI or llama.cpp.");
}

/* p95, or an SLO's percentile if that needs more. */
static double hardest_percentile(const struct plan *plan)
{
    double hardest = 95;
    size_t i = 0;
    const json_t *text = NULL;
    json_array_foreach (json_object_get(plan->document, "slo"), i, text) {
        struct slo_rule rule;
        struct error error;
        if (slo_parse(&rule, json_string_value(text), &error) && rule.subject == SLO_PERCENTILE &&
            rule.metric->value && rule.percent < 100)
            hardest = fmax(hardest, rule.percent);
    }
    return hardest;
}

static bool check_samples(const struct evidence *evidence, const char *region, const json_t *group)
{
    double percent = hardest_percentile(evidence->plan);
    double needed = (double)interval_samples_needed(percent);
    double count = field_number(group, "ok");
    if (count > 0 && count < needed)
        FIND(evidence, "too_few_samples",
             "Region %s has %s samples, and an interval for p%g needs %s, "
             "so its high percentiles could be far off. Ask for more requests.",
             region, label_count(count).text, percent, label_count(needed).text);
    else if (count > 0 && evidence->plan->stage_count == 1 &&
             !field_is_set(json_object_get(group, "ttft_ms"), "p95_ci"))
        FIND(evidence, "too_few_samples",
             "In %s, TTFT moves in waves about as long as the run, "
             "so its %s samples are worth few independent ones, and no interval is given. "
             "Run for longer, or at a load that the server can hold.",
             region, label_count(count).text);
    else
        return false;
    return true;
}

static void find_too_few_samples(const struct evidence *evidence)
{
    check_regions(evidence, check_samples);
}

void target_findings_add(json_t *findings, json_t *groups, const struct plan *plan,
                         const struct target *target)
{
    /* What spoils the numbers comes before what explains them. */
    static void (*const finders[])(const struct evidence *) = {
        find_rate_limit,
        find_hidden_tail,
        find_lag,
        find_buffering,
        find_cache_hits,
        find_queueing,
        find_prefill,
        find_hidden_reasoning,
        find_stalls,
        find_drift,
        find_cold_start,
        find_short_outputs,
        find_estimated_tokens,
        find_missing_metrics,
        find_too_few_samples,
    };
    const json_t *all = json_object_get(groups, "all");
    struct evidence evidence = {
        .findings = findings,
        .plan = plan,
        .target = target,
        .name = plan->target_count > 1 ? target->name : NULL,
        .groups = groups,
        .all = all,
        .ok = field_number(all, "ok"),
    };
    for (size_t i = 0; i < ARRAY_LENGTH(finders); i++)
        finders[i](&evidence);
}
