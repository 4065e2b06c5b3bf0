/* coordinator/analysis/failure_counts.h: counts failed requests by cause, and keeps the first
 * message of each cause. A zeroed struct is empty. */
#pragma once

#include "coordinator/analysis/arena.h"
#include "coordinator/analysis/group_summary.h"

struct failure_counts {
    GPtrArray *causes; /* in order of first appearance */
    GHashTable *causes_by_name;
};

struct cause_name {
    char text[NAME_BYTES];
};

/* Such as "http 429". */
struct cause_name cause_name_of_http_status(int64_t http_status);

/* The record is one that failed. */
void failure_counts_add(struct failure_counts *counts, const struct record *record);

void failure_counts_merge(struct failure_counts *counts, const struct failure_counts *other);

struct failure_summary failure_counts_summarize(const struct failure_counts *counts,
                                                struct arena *arena);

void failure_counts_fini(struct failure_counts *counts);
