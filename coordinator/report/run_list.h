/* coordinator/report/run_list.h: stored runs as the API lists them. */
#pragma once

#include "coordinator/analysis/arena.h"
#include "coordinator/analysis/run_search.h"

struct listed_ttft {
    const char *target;
    int64_t count;
    double p50_ms; /* NAN if no request succeeded */
    double p95_ms;
};

struct listed_sweep {
    const char *parameter; /* NULL for any other run */
    bool finds_capacity;
    int64_t step_count;
};

struct listed_run {
    int64_t id;
    const char *key;
    const char *name;
    enum stored_run_state state;
    const char *state_name; /* for display: a later version may have a state of its own */
    const char *status;     /* of its verdict, or NULL; see analysis/listed_status.h */
    int64_t requests;       /* recorded, less the warm-up */
    int64_t ok;
    int64_t *shared_with;
    size_t shared_count;
    const char *parent; /* the key of the sweep that it is a step of, or NULL */
    const char **target_urls;
    size_t target_count;
    const char **target_names; /* in the same order; none from an older `serve` */
    size_t target_name_count;
    bool has_started;
    bool was_refused;
    json_t *progress;     /* only the `serve` that drives the run knows it; else NULL or null */
    const char *reason;   /* why it is not complete, or NULL */
    const char *schedule; /* or NULL */
    double started_at;    /* Unix seconds */
    double ended_at;      /* NAN until it has ended */
    double step;          /* its value in the sweep, or NAN */
    struct listed_sweep sweep;
    json_t *labels; /* an object of texts; NULL from an older `serve` */

    /* One for each target, and none for a sweep. They are worked out with the status. */
    bool has_ttfts;
    bool sends_documents; /* then they are end-to-end times */
    struct listed_ttft *ttfts;
    size_t ttft_count;
};

/* See struct run_page. */
struct run_list {
    struct listed_run *runs;
    size_t count;
    int64_t next_before; /* 0 on the last page */
    int64_t unjudged;
};

/* The caller owns these results. `runs` holds struct stored_run pointers, and `names` is taken
 * over. */
json_t *listed_run_to_json(const struct stored_run *run);
json_t *run_list_to_json(const struct run_page *page, json_t *names);
json_t *removed_runs_to_json(const GPtrArray *runs);

/* The array of listed runs in the result of either of those two. Borrowed. */
json_t *run_list_runs(const json_t *list);

/* For `serve` to add to a listed run. It takes over `progress`. */
void listed_run_set_progress(json_t *json, json_t *progress);

/* The arena owns what the result points to. */
struct listed_run listed_run_from_json(const json_t *json, struct arena *arena);
struct run_list run_list_from_json(const json_t *json, struct arena *arena);

/* Whether a list came from a `serve` that knows no patterns, labels, statuses or pages. */
bool run_list_is_from_older_serve(const json_t *json);
