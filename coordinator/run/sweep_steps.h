/* coordinator/run/sweep_steps.h: the steps of a sweep or a capacity search.
 *
 * Each step is a whole run, with one flag changed, and ends before the next begins. The spec's
 * token and cost limits hold for all of them together. */
#pragma once

#include <glib.h>

#include "coordinator/run/outcome.h"
#include "coordinator/run/submission.h"
#include "coordinator/spec/keys.h"
#include "coordinator/spec/trace_input.h"
#include "coordinator/statistics/capacity_search.h"

/* All that the steps before the current one have decided. */
struct sweep_position {
    size_t steps_done;
    struct spending spent;
    struct capacity_search search; /* if it finds the capacity */
};

struct sweep_steps {
    const struct submission *submission;
    const char *parameter; /* NULL for a single run */
    enum spec_key key;     /* that the parameter is */
    bool finds_capacity;
    GArray *values; /* unless it finds the capacity: a double for each step */
    struct sweep_position position;
    struct kept_trace *trace; /* it is read once for all steps */
};

/* Refuses a flag such as `--concurrency 1,2,4`, with the --sweep that it stands for. */
bool sweep_steps_refuse_lists(struct document *document, struct error *error);

/* Checks that every known step compiles. `first` gets the spec of the first step, or of the single
 * run. The submission must outlive it. Call sweep_steps_fini and spec_fini whether or not it
 * succeeds. */
bool sweep_steps_init(struct sweep_steps *sweep, const struct submission *submission,
                      struct spec *first, struct error *error);

/* The same for a submission that was checked before. It compiles only the step at that position. */
bool sweep_steps_resume(struct sweep_steps *sweep, const struct submission *submission,
                        struct sweep_position position, struct spec *current, struct error *error);

void sweep_steps_fini(struct sweep_steps *sweep);

/* The spec of one of `values`. Call spec_fini whether or not it succeeds. */
bool sweep_steps_compile(const struct sweep_steps *sweep, size_t index, struct spec *spec,
                         struct error *error);

/* The parameter's value in the current step. */
double sweep_steps_value(const struct sweep_steps *sweep);

struct ended_step {
    const char *store_path;
    const char *run_key;
    const struct spec *spec;
};

/* Assesses the step that has ended, and compiles the next. False if there is none; if that cuts the
 * sweep short, outcome->stop_reason says why. It reads
 * the store and the spec's files, so keep it off the loop. Call spec_fini on `next` either way. */
bool sweep_steps_advance(struct sweep_steps *sweep, struct ended_step ended,
                         struct run_outcome *outcome, struct spec *next);
