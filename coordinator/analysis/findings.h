/* coordinator/analysis/findings.h: a few plain sentences on why a run was slow, or why its numbers
 * are less than they seem. Each has its evidence and what to try. A healthy run has none. */
#pragma once

#include "common/plan/plan.h"

/* An array of {"code", "text"}, from the rest of the summary and the run's rows of `events`. */
json_t *findings_make(const json_t *summary, const struct plan *plan, const json_t *events);

/* `target` opens the text, unless it is NULL. */
void findings_add(json_t *findings, const char *code, const char *target, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Its text, and the code that the manual lists it under. */
void finding_describe(struct buffer *text, const json_t *finding);
