/* coordinator/report/heading.h: the heading of a report: which run it is, and all that must match
 * for its percentiles to be comparable with another run's. */
#pragma once

#include "coordinator/analysis/summary.h"
#include "coordinator/report/entry_list.h"

#define SIMULATION_WARNING "SIMULATED: the server and the regions' delays are made up."

enum heading_size {
    HEADING_BRIEF, /* the run, its targets, its load and how exact its times are */
    HEADING_FULL,
};

/* For a page: the full heading, and what the run cost. */
void heading_describe(struct entry_list *entries, const struct summary *summary);

/* Appends "over concurrency 1, 2, 4, 8". */
void heading_describe_sweep(struct buffer *text, const struct sweep_summary *sweep);

/* Writes "gpu=h100, build=1.4" into an empty text. */
void heading_describe_labels(struct buffer *text, json_t *labels);

void heading_print(FILE *out, const struct summary *summary, enum heading_size size);
