/* coordinator/analysis/group_summary.h: the figures of one group of requests, such as a region's.
 * This is the GROUP of docs/results.md.
 *
 * A number that the data cannot give is NAN, so every comparison with it is false. Times are
 * rounded as reports show them. Strings and lists belong to the summary's arena. */
#pragma once

#include "coordinator/analysis/curve.h"
#include "coordinator/analysis/timeline_point.h"
#include "coordinator/statistics/metric.h"
#include "coordinator/statistics/request_counts.h"
#include "coordinator/statistics/share_growth.h"

/* A 95% confidence interval; both ends are NAN if there is none. */
struct bounds {
    double low;
    double high;
};

enum percentile {
    PERCENTILE_MIN,
    PERCENTILE_5,
    PERCENTILE_50,
    PERCENTILE_90,
    PERCENTILE_95,
    PERCENTILE_99,
    PERCENTILE_99_9,
    PERCENTILE_MAX,
    PERCENTILE_COUNT,
};

struct percentile_definition {
    const char *name;
    double percent;
};

extern const struct percentile_definition PERCENTILES[PERCENTILE_COUNT];

/* One metric, over the successful requests that have a value for it. */
struct metric_summary {
    int64_t count;
    double mean;
    double percentiles[PERCENTILE_COUNT];
    struct bounds p50_bounds; /* in a group with details, for the metrics that rank targets */
    struct bounds p95_bounds;
    double stddev;
    int64_t sum; /* not kept for the gaps between tokens */
};

struct status_count {
    const char *name; /* a record's status */
    int64_t count;
};

struct failure_cause {
    const char *name; /* the status, or "http" and its code */
    int64_t count;
    const char *message; /* of the first such failure */
};

/* Each list is in order of first appearance. */
struct failure_summary {
    struct status_count *statuses;
    size_t status_count;
    struct failure_cause *causes;
    size_t cause_count;
};

struct token_totals {
    int64_t input; /* includes those read from the cache, and those written to it */
    int64_t cached;
    int64_t cache_written;
    int64_t output;
};

/* A count that the record lacks adds nothing. */
void token_totals_add(struct token_totals *totals, const struct record *record);

enum figure_source {
    SOURCE_NONE,
    SOURCE_SERVER,
    SOURCE_ESTIMATED,
};

/* Why a breakdown lacks its queue or its prefill. */
enum breakdown_reason {
    BREAKDOWN_COMPLETE,
    BREAKDOWN_FEW_REQUESTS,
    BREAKDOWN_ONE_LENGTH,
    BREAKDOWN_STANDING_QUEUE,
    BREAKDOWN_UNCHECKED,        /* nothing shows whether there was a standing queue */
    BREAKDOWN_UNREPORTED_CACHE, /* prompts repeat, and the server does not say what it had */
    BREAKDOWN_REASON_COUNT,
};

/* Where the mean wait goes; see group_wait. The first four add up to it. */
struct breakdown_summary {
    double network_ms;
    double queue_ms;
    double prefill_ms;
    double unattributed_ms;
    double prefill_ms_per_1k_tokens;
    double network_new_ms; /* on new connections */
    double network_reused_ms;
    double own_setup_ms;       /* the part of the network that was ttfleet's own */
    double own_setup_new_ms;   /* on new connections */
    double longest_network_ms; /* of any one request; not in the JSON */
    enum figure_source queue_source;
    enum figure_source prefill_source;
    enum breakdown_reason reason;
    double share_before_first_token; /* of end-to-end time */
};

/* Prompts that the server read only in part, and the longest of them. */
struct truncation {
    int64_t count;
    int64_t later_turns;
    int64_t sent_tokens;
    int64_t read_tokens;
};

/* Answers that went past their limit, and the longest of them. */
struct overrun {
    int64_t count;
    int64_t limit_tokens;
    int64_t given_tokens;
};

/* Counts of the successful requests that show a sign of trouble. Findings are drawn from them. */
struct symptoms {
    int64_t arrived_in_bursts;
    int64_t arrived_whole;
    int64_t stalled;
    int64_t without_tpot[TPOT_BASIS_COUNT]; /* of two tokens or more, by the reason */
    int64_t refused;
    struct truncation truncated;
    struct overrun over_limit;
    int64_t hid_reasoning;
    int64_t hidden_tokens;
    int64_t asked_output_tokens; /* these two only where the server counted the tokens */
    int64_t given_output_tokens;
};

enum {
    QUARTER_COUNT = 4
};

/* The thirds of the requests that started with the fewest and with the most others in flight. */
enum load_level {
    LOAD_LIGHT,
    LOAD_HEAVY,
    LOAD_LEVEL_COUNT,
};

/* A wait is TTFT less network and prefill. The arrays of times hold medians. */
struct trends {
    double wait_ms_by_quarter[QUARTER_COUNT];
    double tpot_ms_by_quarter[QUARTER_COUNT];
    double in_flight_by_load[LOAD_LEVEL_COUNT]; /* where each level ends or begins */
    double wait_ms_by_load[LOAD_LEVEL_COUNT];
    double first_wait_ms;            /* of the request that was answered first */
    double later_wait_p90_ms;        /* of those that started after that answer */
    struct share_growth bad_answers; /* by the requests in flight; not in the JSON */
};

/* A span in which no successful request got a token; see statistics/outages.h. */
struct outage_summary {
    double from_s; /* since the run's start */
    double duration_s;
    int64_t failed;
    int64_t waiting;
};

struct outage_list {
    int64_t count;
    double total_s;
    struct outage_summary *longest; /* the longest few, longest first */
    size_t longest_count;
};

/* The successful requests whose answers named one model. */
struct model_summary {
    const char *name;
    int64_t count;
    double mean_ttft_ms; /* NAN for embeddings and rankings */
};

struct model_list {
    struct model_summary *items;
    size_t count;
};

struct group_summary {
    const char *name;
    bool sends_documents; /* for embeddings or a ranking, so there is no TTFT and no output */
    struct request_counts requests;
    struct failure_summary failures;

    double duration_s;
    double goodput_per_s; /* NAN unless an SLO rule bounds single requests */
    double requests_per_s;
    double inputs_per_s; /* the documents of successful requests; only if it sends documents */
    double output_tokens_per_s;
    double input_tokens_per_s;
    double cached_share; /* of the input tokens, from 0 to 1 */

    struct metric_summary metrics[METRIC_COUNT];

    struct token_totals tokens; /* of every request, failed ones too */
    int64_t new_connections;    /* these two count successful requests */
    int64_t counted_by_chunks;
    double cost;             /* NAN with no price, or if the server left answers uncounted */
    double least_cost;       /* the same, or else that of the tokens that are known */
    double cost_per_request; /* each of these three is the whole cost, for what succeeded */
    double cost_per_million_output;
    double cost_per_million_tokens; /* input and output together */
    const char *currency;           /* NULL if the price names none */

    /* The rest is there only for a region, and for all of a target's requests. */
    bool has_details;
    struct bounds cost_per_request_bounds;
    struct bounds cost_per_million_output_bounds;
    struct bounds cost_per_million_tokens_bounds; /* for a comparison; not in the JSON */
    struct breakdown_summary breakdown;
    struct curve wait_curve;          /* see group_wait */
    struct curve wait_from_due_curve; /* empty in a closed loop */
    struct symptoms symptoms;
    struct trends trends;
    struct timeline_point *timeline;
    size_t timeline_count;
    struct outage_list outages;
    double locked_out_users; /* on average, by Retry-After and outside outages */
    double mean_pause_ms;    /* of a user, for each request; not in the JSON */
    struct model_list models;
};

struct group_list {
    struct group_summary *items;
    size_t count;
};

double group_percentile(const struct group_summary *group, enum metric_id metric,
                        enum percentile percentile);

/* What its users wait for first: TTFT, or end-to-end time if it sends documents. */
const struct metric_summary *group_wait(const struct group_summary *group, bool is_from_due);
const char *group_wait_name(const struct group_summary *group); /* "TTFT" or "E2E" */

/* What it delivers each second: output tokens, or inputs if it sends documents. */
double group_throughput(const struct group_summary *group);
const char *group_throughput_unit(const struct group_summary *group); /* such as "inputs/s" */

/* NULL if there is none of that name. */
const struct group_summary *group_list_find(const struct group_list *list, const char *name);

/* 0 if no request failed with the cause of that name. */
int64_t group_failures_with_cause(const struct group_summary *group, const char *cause);
