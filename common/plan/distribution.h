/* common/plan/distribution.h: lengths and times, drawn from a plan's JSON form of a distribution.
 *
 *   {"dist": "constant", "mean"}            {"dist": "uniform", "min", "max"}
 *   {"dist": "normal" | "lognormal", "mean", "stddev", "min", "max"}
 *   {"dist": "mix", "parts": [{"weight", "name", ...one of the above}]}
 *
 * Mean and deviation describe the lengths themselves, also for lognormal. A draw outside min and
 * max is moved to the nearer of them. */
#pragma once

#include <jansson.h>

#include "common/random.h"

enum {
    MAX_TOKENS = 10 * 1000 * 1000
};

struct length {
    int64_t tokens;
    const char *part; /* the name of the mix's part, or ""; borrowed */
};

/* The length is always between 1 and MAX_TOKENS. */
struct length distribution_draw(const json_t *distribution, struct random *random);

/* For one whose parameters are nanoseconds. It is from 0 to MAX_DURATION_NS. */
int64_t distribution_draw_ns(const json_t *distribution, struct random *random);

/* The mean of the draws, bounds included, estimated from a fixed sample. */
double distribution_mean(const json_t *distribution);
int64_t distribution_mean_ns(const json_t *distribution);
