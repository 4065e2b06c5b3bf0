/* coordinator/analysis/verdict.h: whether a run met its SLOs.
 *
 * This is decided here alone. The exit status, the reports, sweeps and schedules only act on it or
 * show it. No I/O. */
#pragma once

#include "coordinator/analysis/summary.h"

/* From best to worst. */
enum verdict {
    VERDICT_NONE, /* there is nothing to judge: no SLO rule, or no agent */
    VERDICT_MET,
    VERDICT_NO_DATA, /* a region had no request at all, so it cannot be said to meet a rule */
    VERDICT_MISSED,
};

/* Whether a target failed an agent's preflight, so that no load was sent. That says something about
 * the server, and so counts as missing every rule. */
bool verdict_preflight_failed(const struct summary *summary);

/* Of one of the summary's own results. */
enum verdict verdict_of_result(const struct summary *summary, const struct slo_result *result);

/* The worst of the results for that target and region. NULL stands for every one. */
enum verdict verdict_of_part(const struct summary *summary, const char *target, const char *region);

/* A sweep must meet its SLOs in every step, and a capacity search at some rate. */
enum verdict verdict_of(const struct summary *summary);

/* Whether no SLO stands unmet. */
bool verdict_is_passing(enum verdict verdict);

/* Whether the run is complete, and its verdict is passing. */
bool verdict_run_passed(const struct summary *summary);
