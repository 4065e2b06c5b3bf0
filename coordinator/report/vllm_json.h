/* coordinator/report/vllm_json.h: a summary under the keys of `vllm bench serve --save-result`, for
 * scripts that read those. The numbers keep ttfleet's definitions. */
#pragma once

#include <jansson.h>

/* For one target, over all regions. */
json_t *vllm_result(const json_t *summary, size_t target);
