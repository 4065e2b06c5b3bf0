/* coordinator/report/history_json.h: a history to and from the JSON that docs/history.md
 * describes. */
#pragma once

#include "coordinator/analysis/history.h"

/* The caller owns the result. */
json_t *history_to_json(const struct history *history);

/* Call history_fini afterwards. */
void history_from_json(struct history *history, const json_t *json);
