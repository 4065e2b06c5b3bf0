/* coordinator/analysis/slices.h: one target's records, sorted into groups: all of them, and by
 * region, stage, part, turn, prompt length and cache. Two targets are never pooled. No I/O. */
#pragma once

#include "coordinator/analysis/slo.h"

struct slices;

/* The plan and the rules must outlive it. */
struct slices *slices_new(const struct plan *plan, const struct target *target,
                          const struct slo_rule *rules, size_t rule_count);
void slices_free(struct slices *slices);

/* For each agent, before any record, so that a region with none still shows and misses its SLOs.
 * The counts are about how many records are to come from it, and from all. */
void slices_add_region(struct slices *slices, const char *region, int64_t own_records,
                       int64_t all_records);

/* What is being reported on, for one agent. */
struct scope {
    int64_t origin_us;    /* when the agent began to measure */
    struct window window; /* from then, or from a later cut, until the run ended or was cut */
};

void slices_add_record(struct slices *slices, const struct record *record, struct scope scope);
void slices_add_unsent(struct slices *slices, const char *region, int64_t stage,
                       struct unsent_span unsent, int64_t origin_us);

/* Gives {"all": GROUP, "regions": {NAME: GROUP}, ...}, and appends a verdict for each rule in each
 * region. */
json_t *slices_to_json(struct slices *slices, json_t *verdicts);
