/* coordinator/analysis/symptoms.h: looks in a successful request for signs of trouble, such as a
 * stalled stream. Findings are drawn from the counts. */
#pragma once

#include "coordinator/analysis/group_summary.h"

/* The record's columns that it reads; NULL-terminated. */
extern const char *const SYMPTOM_COLUMNS[];

void symptoms_add(struct symptoms *symptoms, const struct record *record);
