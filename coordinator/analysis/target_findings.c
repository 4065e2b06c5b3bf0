#include "coordinator/analysis/target_findings.h"

#include <math.h>

#include "common/label.h"
#include "common/memory.h"
#include "coordinator/analysis/agent_overload.h"
#include "coordinator/analysis/answer_findings.h"
#include "coordinator/analysis/backend_findings.h"
#include "coordinator/analysis/bad_answers.h"
#include "coordinator/analysis/conversation_findings.h"
#include "coordinator/analysis/name_list.h"
#include "coordinator/analysis/outage_findings.h"
#include "coordinator/analysis/preflight_findings.h"
#include "coordinator/analysis/slo.h"
#include "coordinator/statistics/confidence_interval.h"

enum {
    HTTP_TOO_MANY_REQUESTS = 429
};

/* If the region has some trouble, appends the evidence as a sentence, and returns true. */
typedef bool region_check(struct buffer *text, const struct evidence *evidence,
                          const struct group_summary *region);

/* One finding stands for all regions: it has the evidence from the first, and names the others.
 * Returns whether there was one. */
static bool find_in_regions(const struct evidence *evidence, const char *code, region_check *check,
                            const char *advice)
{
    const struct group_list *regions = &evidence->target->groups[BY_REGION];
    struct buffer text = {0};
    struct buffer unused = {0};
    struct name_list others = {0};
    bool is_found = false;
    for (size_t i = 0; i < regions->count; i++) {
        if (!is_found)
            is_found = check(&text, evidence, &regions->items[i]);
        else if (check(&unused, evidence, &regions->items[i]))
            name_list_add(&others, regions->items[i].name);
    }
    name_list_describe_likewise(&text, "in", &others);
    if (is_found)
        FIND(evidence, code, "%s %s", text.data, advice);
    buffer_fini(&unused);
    buffer_fini(&text);
    return is_found;
}

static void find_rate_limit(const struct evidence *evidence)
{
    struct cause_name cause = cause_name_of_http_status(HTTP_TOO_MANY_REQUESTS);
    int64_t refused = group_failures_with_cause(evidence->all, cause.text);
    if (refused > 0)
        FIND(evidence, "rate_limited",
             "%s of %s requests got HTTP 429, so this run measures your quota "
             "as much as the server. Lower the load, or raise the quota.",
             label_count((double)refused).text,
             label_count((double)evidence->all->requests.sent).text);
}

static void find_hidden_tail(const struct evidence *evidence)
{
    const struct request_counts *requests = &evidence->all->requests;
    double missed_percent = requests_missed_percent(requests);
    bool is_capped = requests->unsent > 0 && plan_peak_concurrency(evidence->plan) > 0;
    if (requests->ok > 0 && missed_percent > 1)
        FIND(evidence, "failures_hide_tail",
             "%.3g%% of the requests failed or were never sent. "
             "The percentiles leave them out, so users had it worse than the tables show. "
             "Go by an SLO, which counts them as infinitely slow.%s",
             missed_percent,
             is_capped ? " The cap on concurrency held some back; raise it to send the whole rate."
                       : "");
}

static void find_lag(const struct evidence *evidence)
{
    const struct plan *plan = evidence->plan;
    if (overload_shows_in_lag(plan, evidence->all))
        FIND(evidence, "generator_overloaded",
             "%s of the requests started over %.0f ms late, so an agent could not keep up, "
             "and the server did not get the load as planned. "
             "Use more cores with --workers auto, add agents, or give it a core of its own.",
             plan->open_loop ? "A tenth" : "Half", overload_lag_ms(plan, evidence->all));
}

static bool check_own_setup(struct buffer *text, const struct evidence *evidence,
                            const struct group_summary *region)
{
    (void)evidence;
    if (!overload_shows_in_setup(region))
        return false;
    buffer_format(text,
                  "In %s, %s new connections waited for ttfleet itself, for %s ms on average. "
                  "That is inside their %s, beside a median of %s ms.",
                  region->name, label_count((double)region->new_connections).text,
                  label_value(region->breakdown.own_setup_new_ms).text, group_wait_name(region),
                  label_value(group_wait(region, false)->percentiles[PERCENTILE_50]).text);
    return true;
}

static void find_own_setup(const struct evidence *evidence)
{
    find_in_regions(
        evidence, "generator_overloaded", check_own_setup,
        evidence->planned->fresh_connections
            ? "Use more cores with --workers auto, or add agents."
            : "Open them in a --warmup, use more cores with --workers auto, or add agents.");
}

static const char QUEUEING_ADVICE[] =
    "Add capacity, or keep below the load that --find-capacity gives.";

static bool cache_matters(const struct evidence *evidence)
{
    return cache_use_matters(&evidence->target->conversations.cache_use);
}

static bool check_wait_by_load(struct buffer *text, const struct evidence *evidence,
                               const struct group_summary *region)
{
    /* Conversations that begin together all miss the cache, which would look like a queue. */
    if (cache_matters(evidence) && region->breakdown.prefill_source == SOURCE_NONE)
        return false;
    double light_ms = region->trends.wait_ms_by_load[LOAD_LIGHT];
    double heavy_ms = region->trends.wait_ms_by_load[LOAD_HEAVY];
    bool grows = heavy_ms > light_ms + fmax(50, light_ms);
    if (grows)
        buffer_format(
            text,
            "The wait in %s grows with the load: a median of %.0f ms with up to %.0f requests "
            "in flight, and %.0f ms with %.0f or more.",
            region->name, light_ms, region->trends.in_flight_by_load[LOAD_LIGHT], heavy_ms,
            region->trends.in_flight_by_load[LOAD_HEAVY]);
    return grows;
}

static void find_queueing(const struct evidence *evidence)
{
    const struct group_summary *all = evidence->all;
    const struct server_metrics *server = &evidence->target->server_metrics;
    double queue_ms = all->breakdown.queue_ms;
    double waiting = server->state == SERVER_METRICS_PRESENT ? server->mean_waiting : NAN;
    if (all->breakdown.queue_source == SOURCE_SERVER &&
        queue_ms > fmax(20, group_wait(all, false)->mean / 4))
        FIND(evidence, "queueing",
             "The server says that requests queued for %.0f ms on average. %s", queue_ms,
             QUEUEING_ADVICE);
    else if (waiting >= 1)
        FIND(evidence, "queueing", "The server's metrics show %.1f requests waiting on average. %s",
             waiting, QUEUEING_ADVICE);
    else
        find_in_regions(evidence, "queueing", check_wait_by_load, QUEUEING_ADVICE);
}

static void find_prefill(const struct evidence *evidence)
{
    double prefill_ms = evidence->all->breakdown.prefill_ms;
    double percent = 100 * prefill_ms / evidence->all->metrics[METRIC_TTFT].mean;
    double ms_per_1k = evidence->all->breakdown.prefill_ms_per_1k_tokens;
    if (!(prefill_ms >= 200 && percent >= 60))
        return;
    struct reason speed = {0};
    if (!isnan(ms_per_1k))
        reason_set(&speed, ", at %.0f ms for 1,000 uncached tokens", ms_per_1k);
    FIND(evidence, "prefill_dominates",
         "Reading the prompt takes about %.0f%% of TTFT%s. "
         "Shorter prompts or a cached prefix would help most.",
         percent, speed.text);
}

static void find_cache_hits(const struct evidence *evidence)
{
    const struct prompt_plan *prompt = &evidence->plan->prompt;
    bool shares_text =
        prompt->prefix_tokens > 0 || prompt->system[0] || evidence->plan->replays_trace;
    bool asked_for = prompt->turns != 1 || evidence->plan->script_count > 0 ||
                     prompt->cache == CACHE_FULL || (prompt->cache == CACHE_PREFIX && shares_text);
    const struct group_summary *hits =
        group_list_find(&evidence->target->groups[BY_CACHE], CACHE_HIT_GROUP);
    double percent = hits ? percent_of_ok(evidence, hits->requests.ok) : 0;
    if (!asked_for && percent >= 10)
        FIND(evidence, "cache_hits",
             "%.0f%% of the requests hit the server's cache, "
             "though the prompts were meant not to, so %s is flattered. "
             "Look for a gateway that adds a prompt of its own, "
             "or for another target on this server.",
             percent, group_wait_name(evidence->all));
}

static void find_stalls(const struct evidence *evidence)
{
    double percent = percent_of_ok(evidence, evidence->all->symptoms.stalled);
    if (percent >= 1)
        FIND(evidence, "stalls",
             "%.3g%% of the answers froze in mid-stream, "
             "for up to %s ms against a usual gap of %s ms. "
             "Look for preemption when the KV cache is full, "
             "or for long prompts that block decoding.",
             percent, label_value(group_percentile(evidence->all, METRIC_ITL, PERCENTILE_MAX)).text,
             label_value(group_percentile(evidence->all, METRIC_ITL, PERCENTILE_50)).text);
}

/* Whether the medians of the run's quarters rise steadily, and by at least `least_rise_ms`. */
static bool drifts(const double medians_ms[QUARTER_COUNT], double least_rise_ms)
{
    double first = medians_ms[0];
    double second = medians_ms[1];
    double third = medians_ms[2];
    double last = medians_ms[3];
    bool rises = third > 1.15 * first && last > second && last > 0.9 * third;
    return rises && last >= first + fmax(least_rise_ms, 0.3 * first);
}

static bool check_drift(struct buffer *text, const struct evidence *evidence,
                        const struct group_summary *region)
{
    (void)evidence;
    const struct {
        const double *medians_ms;
        const char *what;
        double least_rise_ms;
    } figures[] = {{region->trends.wait_ms_by_quarter,
                    region->sends_documents ? "wait" : "wait for a first token", 30},
                   {region->trends.tpot_ms_by_quarter, "TPOT", 3}};
    for (size_t i = 0; i < ARRAY_LENGTH(figures); i++) {
        const double *medians_ms = figures[i].medians_ms;
        if (!drifts(medians_ms, figures[i].least_rise_ms))
            continue;
        buffer_format(
            text,
            "The server got slower as the run went on: in %s the median %s went from %s ms in "
            "the first quarter to %s ms in the last.",
            region->name, figures[i].what, label_value(medians_ms[0]).text,
            label_value(medians_ms[QUARTER_COUNT - 1]).text);
        return true;
    }
    return false;
}

static void find_drift(const struct evidence *evidence)
{
    const struct plan *plan = evidence->plan;
    const struct stage *stage = &plan->stages[0];
    bool is_steady = plan->stage_count == 1 && !plan->replays_trace && plan->prompt.turns == 1 &&
                     plan->script_count == 0 && stage->first_rate == stage->rate &&
                     stage->first_concurrency == stage->concurrency;
    if (is_steady)
        find_in_regions(
            evidence, "drift", check_drift,
            "Look for a growing queue, a leak or heat; `report --from` cuts out the end.");
}

static bool check_cold_start(struct buffer *text, const struct evidence *evidence,
                             const struct group_summary *region)
{
    /* The first request finds the cache empty, and no estimate allows for that well enough. */
    if (cache_matters(evidence) && region->breakdown.prefill_source != SOURCE_SERVER)
        return false;
    double first_ms = region->trends.first_wait_ms;
    double later_ms = region->trends.later_wait_p90_ms;
    bool is_cold = first_ms > later_ms + fmax(300, 2 * later_ms);
    if (is_cold)
        buffer_format(
            text,
            "The first answer in %s waited %.0f ms, and nine in ten later ones under %.0f ms.",
            region->name, first_ms, fmax(1, later_ms));
    return is_cold;
}

static void find_cold_start(const struct evidence *evidence)
{
    find_in_regions(evidence, "cold_start", check_cold_start,
                    "The server was probably loading; "
                    "add --warmup, unless that is what you want to measure.");
}

static void find_missing_metrics(const struct evidence *evidence)
{
    if (evidence->target->server_metrics.state == SERVER_METRICS_MISSING)
        FIND(evidence, "metrics_missing",
             "The metrics_url gave no reading, so the server's own queue and cache use are not "
             "known. Check that the coordinator can reach it, and that it is the Prometheus page "
             "of vLLM, SGLang, TGI or llama.cpp.");
}

/* Of the SLOs' percentiles, the one that needs the most samples; NAN if there is none. */
static double hardest_percentile(const struct plan *plan)
{
    double hardest = NAN;
    struct slo_rules rules;
    struct error unused;
    if (!slo_rules_of_plan(&rules, plan, &unused))
        return hardest;
    for (size_t i = 0; i < rules.count; i++) {
        const struct slo_rule *rule = &rules.items[i];
        bool is_on_requests = rule->subject == SLO_PERCENTILE && rule->metric->value;
        if (!is_on_requests || rule->percent <= 0 || rule->percent >= 100)
            continue;
        if (isnan(hardest) ||
            interval_samples_needed(rule->percent) > interval_samples_needed(hardest))
            hardest = rule->percent;
    }
    return hardest;
}

/* Reports mark any other percentile that has too few samples. */
static bool check_slo_samples(struct buffer *text, const struct evidence *evidence,
                              const struct group_summary *region)
{
    double percent = hardest_percentile(evidence->plan);
    int64_t count = region->requests.ok;
    if (isnan(percent) || count == 0 || count >= interval_samples_needed(percent))
        return false;
    buffer_format(text,
                  "Region %s has %s samples, and an interval for p%g needs %s, "
                  "so its SLO is judged on little evidence.",
                  region->name, label_count((double)count).text, percent,
                  label_count((double)interval_samples_needed(percent)).text);
    return true;
}

static bool check_correlation(struct buffer *text, const struct evidence *evidence,
                              const struct group_summary *region)
{
    const struct metric_summary *ttft = group_wait(region, false);
    if (evidence->plan->stage_count != 1 || ttft->count < interval_samples_needed(95) ||
        !isnan(ttft->p95_bounds.low))
        return false;
    buffer_format(text,
                  "In %s, %s moves in waves about as long as the run, "
                  "so its %s samples are worth few independent ones, and no interval is given.",
                  region->name, group_wait_name(region), label_count((double)ttft->count).text);
    return true;
}

static void find_too_few_samples(const struct evidence *evidence)
{
    if (!find_in_regions(evidence, "too_few_samples", check_slo_samples, "Ask for more requests."))
        find_in_regions(evidence, "too_few_samples", check_correlation,
                        "Run for longer, or at a load that the server can hold.");
}

static void find_unused_key(const struct evidence *evidence)
{
    const char *header = evidence->planned->header_in_place_of_key;
    if (header[0])
        FIND(evidence, "key_unused",
             "The key from `api_key_env` was not sent, since `headers` sets %s, "
             "where it would go. Leave one of them out.",
             header);
}

void target_findings_add(struct summary *summary, size_t target)
{
    /* What spoils the numbers comes before what explains them. */
    static void (*const finders[])(const struct evidence *) = {
        find_outage,
        find_lockouts,
        find_bad_answers,
        find_nothing_checked,
        find_unused_checks,
        find_other_model,
        find_context_exceeded,
        find_unlike_preflight,
        find_truncated_prompts,
        find_ignored_limit,
        find_refusals,
        find_rate_limit,
        find_hidden_tail,
        find_lag,
        find_own_setup,
        find_buffering,
        find_unknown_tpot,
        find_cache_hits,
        find_cache_expiry,
        find_slow_backend,
        find_backend_retries,
        find_queueing,
        find_prefill,
        find_hidden_reasoning,
        find_stalls,
        find_drift,
        find_cold_start,
        find_short_outputs,
        find_estimated_tokens,
        find_missing_metrics,
        find_silent_metrics_pages,
        find_unclear_backends,
        find_too_few_samples,
        find_unused_key,
    };
    struct evidence evidence = {
        .summary = summary,
        .plan = &summary->plan,
        .planned = &summary->plan.targets[target],
        .target = &summary->targets[target],
        .all = &summary->targets[target].all,
        .shown_name = summary->target_count > 1 ? summary->targets[target].name : NULL,
    };
    for (size_t i = 0; i < ARRAY_LENGTH(finders); i++)
        finders[i](&evidence);
}
