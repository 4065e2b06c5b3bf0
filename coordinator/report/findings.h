/* coordinator/report/findings.h: plain sentences on what makes a run's numbers less than they
 * seem. A healthy run has none. */
#pragma once

#include <jansson.h>

/* An array of {"code", "text"}, from the rest of the summary and the run's rows of `events`. */
json_t *findings_make(const json_t *summary, const json_t *events);
