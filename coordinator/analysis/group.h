/* coordinator/analysis/group.h: accumulates the requests of one group, such as a region's, and
 * gives the group's summary.
 *
 * Every group is fed the records themselves, so no percentile is ever an average of others. */
#pragma once

#include "common/plan/plan.h"
#include "coordinator/analysis/availability.h"
#include "coordinator/analysis/cost_blocks.h"
#include "coordinator/analysis/failure_counts.h"
#include "coordinator/analysis/model_counts.h"
#include "coordinator/analysis/observations.h"
#include "coordinator/analysis/ttft_breakdown.h"
#include "coordinator/statistics/samples.h"
#include "coordinator/statistics/token_gaps.h"
#include "coordinator/statistics/window.h"

/* The record's columns that a group reads besides those of the metrics; NULL-terminated. */
extern const char *const GROUP_COLUMNS[];

/* A zeroed struct is empty. */
struct group {
    struct request_counts requests;
    struct failure_counts failures;
    struct samples samples[METRIC_COUNT];
    struct token_gaps gaps;
    struct token_totals tokens;
    bool has_cached_counts;
    int64_t answered;  /* requests that got a token or a whole answer, whatever became of them */
    int64_t uncounted; /* of those, the ones without all of the server's token counts */
    int64_t counted_by_chunks;
    int64_t new_connections;
    int64_t good; /* requests that met every per-request bound of the SLOs */

    /* Throughput in a timed run: what was delivered inside its window. */
    double window_s;
    double good_per_s;
    double requests_per_s;
    double inputs_per_s;
    double output_tokens_per_s;
    double input_tokens_per_s; /* of successful requests, each at its first token */

    /* Throughput in a run of a set number of requests: from the first start to the last token. */
    int64_t delivered_tokens;
    int64_t delivered_inputs;
    int64_t first_start_us;
    int64_t last_token_us;

    bool has_details; /* set it first, for symptoms, outages, a breakdown, trends and a curve */
    struct symptoms symptoms;
    struct model_counts models;
    struct observations observations;
    struct availability availability;
    struct cost_blocks *cost_blocks; /* NULL until it has a request */
    struct breakdown breakdown;      /* set by group_summarize */
};

void group_fini(struct group *group);

/* Adds a measured request. `is_kept` says whether the downsampler chose it. */
void group_add(struct group *group, const struct record *record, bool is_kept);

/* The same, without keeping the samples of its metrics. */
void group_count(struct group *group, const struct record *record);

/* Adds all that group_add and group_count have put into `other`, which is not empty. */
void group_merge(struct group *group, struct group *other);

/* For a group with details: adds any request, a warm-up one too. Returns whether the downsampler
 * chose it. */
bool group_observe(struct group *group, const struct record *record);

/* What a request, a warm-up one too, adds to the throughput of each group that it is in: whatever
 * part of it was delivered inside the window. */
struct delivery {
    const struct record *record;
    struct window window;
    double window_s;
    bool is_good; /* it counts toward goodput */
    double good_per_s;
    double requests_per_s;
    double inputs_per_s;
    double input_tokens_per_s;
    double output_tokens_per_s;
};

struct delivery delivery_of(const struct record *record, struct window window, bool is_good);
void group_add_delivery(struct group *group, const struct delivery *delivery);

struct group_settings {
    const struct plan *plan;
    bool is_timed;
    bool has_goodput;
    struct breakdown_context breakdown;
    const struct target *target;
    bool is_whole_server; /* no other group shares its time, so an hourly price is its own */
};

/* The result has no name yet. This frees the group's samples, to make room for the next group's;
 * its counts and gaps stay. */
struct group_summary group_summarize(struct group *group, const struct group_settings *settings,
                                     struct arena *arena);
