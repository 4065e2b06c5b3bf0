/* coordinator/report/summary_json.h: a summary to and from the JSON that docs/results.md describes.
 * The caller owns each result. */
#pragma once

#include "coordinator/analysis/summary.h"

json_t *summary_to_json(const struct summary *summary);

/* For a page's scripts: without the NULL-terminated `omitted_keys`, and with a few derived values
 * more, so that the scripts need not work them out again. */
json_t *summary_to_page_json(const struct summary *summary, const char *const *omitted_keys);

/* The JSON may be of another version, so the result may have a plan_problem. */
struct summary *summary_from_json(const json_t *json);
