/* coordinator/run/sweep_steps.h: the steps of a sweep or a capacity search.
 *
 * Each step is a whole run, with one flag changed, and ends before the next begins. The spec's
 * token and cost limits hold for all of them together. */
#pragma once

#include "coordinator/run/outcome.h"
#include "coordinator/run/submission.h"
#include "coordinator/statistics/capacity_search.h"

struct sweep_steps {
    const struct submission *submission;
    const char *parameter; /* NULL for a single run */
    const char *flag;
    json_t *values; /* a sweep's; NULL for a search */
    struct capacity_search search;
    size_t steps_done;
};

/* Checks every step, and gives the spec of the first, or of a single run. The submission must
 * outlive it. Call sweep_steps_fini and spec_fini whether or not it succeeds. */
bool sweep_steps_init(struct sweep_steps *series, const struct submission *submission,
                      struct spec *first, struct error *error);
void sweep_steps_fini(struct sweep_steps *series);

/* The parameter's, in the step at hand. */
double sweep_steps_value(const struct sweep_steps *series);

struct ended_step {
    const char *store_path;
    const char *run_key;
    const struct spec *spec;
};

/* Judges the step that has ended, and gives the spec of the next. False if there is none; if that
 * is too early, whole->stop_reason says why. It reads the store and the spec's files, so keep it
 * off the loop. Call spec_fini whether or not it succeeds. */
bool sweep_steps_advance(struct sweep_steps *series, struct ended_step ended, struct outcome *whole,
                         struct spec *next);
