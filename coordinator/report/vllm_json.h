/* coordinator/report/vllm_json.h: a summary under the keys of `vllm bench serve --save-result`, for
 * scripts that read those. The numbers keep ttfleet's definitions. */
#pragma once

#include <stdio.h>

#include "coordinator/analysis/summary.h"

/* One line for each target of each step, over all regions, as vLLM's --append-result writes them.
 */
void vllm_json_print(FILE *out, const struct summary *summary);
