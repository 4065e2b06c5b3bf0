/* coordinator/analysis/backend_summary.h: what the findings about a target's backends are drawn
 * from. backends.h makes it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum backend_measure {
    BACKEND_TTFT,
    BACKEND_TPOT,
    BACKEND_E2E, /* only of embeddings and rankings */
    BACKEND_FAILURES,
    BACKEND_MEASURE_COUNT,
};

/* One backend beside the others, over like requests: geometric means in milliseconds, or the shares
 * that failed. */
struct backend_difference {
    double own;
    double others;
};

/* A backend that is worse than the others in some measure. In the rest, its figures are NAN. */
struct backend_outlier {
    const char *name;
    struct backend_difference differences[BACKEND_MEASURE_COUNT];
};

/* In order of name. */
struct backend_outliers {
    struct backend_outlier *items;
    size_t count;
};

/* Requests that the load balancer tried here first, and then passed on. */
struct backend_retries {
    const char *name;
    int64_t count;
};

/* A backend that answered for a while, then failed, and got few requests from then on. */
struct stopped_backend {
    const char *name;
    double last_answer_s; /* since the run's start */
};

struct backend_summary {
    struct backend_outliers slow;
    struct backend_outliers overloaded; /* slower only because more requests were in flight there */
    struct stopped_backend *stopped;    /* earliest first */
    size_t stopped_count;

    /* The summary's JSON leaves the rest out. */
    struct backend_retries *retries; /* most first */
    size_t retries_count;

    const char *only_name; /* NULL unless exactly one backend was named */
    int64_t responses;
    int64_t unnamed_responses;
    int64_t requests_over_limit; /* of backends past the first MAX_BACKENDS */
};
