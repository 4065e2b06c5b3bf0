/* coordinator/cli/series.h: `run --sweep` and `run --find-capacity`.
 *
 * Each step is a whole run, with one flag changed, and ends before the next begins. The spec's
 * token and cost limits hold for all of them together. */
#pragma once

#include "common/input/options.h"
#include "coordinator/cli/measurement.h"
#include "coordinator/statistics/capacity.h"

extern const struct option_rule SERIES_FLAGS[];

struct series {
    const struct options *options;
    struct document written;
    const struct spec *first;
    const char *parameter; /* NULL for a single run */
    const char *flag;
    json_t *values; /* a sweep's; NULL for a search */
    struct capacity_search search;
};

/* Checks every step, and gives the spec of the first, or of a single run. Call series_fini and
 * spec_fini whether or not it succeeds. */
bool series_init(struct series *series, const struct options *options, struct spec *first,
                 struct error *error);
void series_fini(struct series *series);

/* Runs every step, and gives the outcome of the run that holds them. */
struct outcome series_conduct(struct series *series, struct measurement *measurement,
                              const struct spec *first);
