/* coordinator/report/comparison_json.h: a comparison to and from its JSON. */
#pragma once

#include "coordinator/analysis/comparison.h"

/* The caller owns the result. */
json_t *comparison_to_json(const struct comparison *comparison);

/* Call comparison_fini afterwards. */
void comparison_from_json(struct comparison *comparison, const json_t *json);
