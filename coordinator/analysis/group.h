/* coordinator/analysis/group.h: the statistics of one slice of a run, such as a region.
 *
 * Every slice is fed the records themselves, so no percentile is ever an average of others. */
#pragma once

#include <jansson.h>

#include "common/histogram.h"
#include "common/plan/plan.h"
#include "coordinator/analysis/observations.h"
#include "coordinator/analysis/symptoms.h"
#include "coordinator/analysis/ttft_breakdown.h"
#include "coordinator/statistics/metric.h"
#include "coordinator/statistics/samples.h"
#include "coordinator/statistics/window.h"

/* A zeroed struct is empty. */
struct group {
    int64_t requests;
    int64_t ok;
    int64_t cancelled;
    int64_t unsent;
    json_t *errors;         /* status -> count */
    json_t *error_examples; /* cause -> {"count", "message"} */

    struct samples samples[METRIC_COUNT];
    struct histogram gaps;
    int64_t gap_sum_us;
    int64_t longest_gap_us;

    int64_t input_tokens; /* of every request, failed ones too */
    int64_t cached_tokens;
    int64_t output_tokens;
    int64_t counted_by_chunks; /* these two are of the successful requests */
    int64_t new_connections;

    struct symptoms symptoms;
    bool is_analysed; /* set it first, for a breakdown, trends and a curve */
    struct observations observations;
    struct breakdown breakdown; /* set by group_to_json */
    int64_t good;

    /* For a timed run. */
    double window_s;
    double good_per_s;
    double requests_per_s;
    double output_tokens_per_s;
    /* For a counted one. */
    int64_t delivered_tokens;
    int64_t first_start_us;
    int64_t last_token_us;
};

void group_fini(struct group *group);

/* A measured request that belongs to the slice. `is_kept` is as thinning.h says. */
void group_add(struct group *group, const struct record *record, bool is_kept);

/* The same, less the samples of its metrics. */
void group_count(struct group *group, const struct record *record);

/* Adds all that group_add and group_count have put into `other`, which is not empty. */
void group_add_all(struct group *group, struct group *other);

/* For a group that is analysed: any request, a warm-up one too. Gives whether it was kept. */
bool group_observe(struct group *group, const struct record *record);

/* Once it has been described, to make room for the next. */
void group_drop_samples(struct group *group);

/* Credits whatever of the request, a warm-up one too, was delivered inside the window. */
void group_add_delivery(struct group *group, const struct record *record, struct window window);

/* For a request that met every per-request bound, after the above. */
void group_add_good(struct group *group, const struct record *record, struct window window);

int64_t group_failed(const struct group *group);

/* Within a bucket, but never past the longest gap, which is exact. NAN if there are none. */
double gaps_percentile_ms(const struct histogram *gaps, int64_t longest_us, double percent);

/* A GROUP of the summary. `price` may be NULL. */
json_t *group_to_json(struct group *group, bool timed, const struct price *price);
