/* coordinator/demo/past_captures.h: makes up what `capture: slowest` kept of a past run. No I/O. */
#pragma once

#include <jansson.h>

#include "common/record.h"

/* For the records of a run with one target: entries for captures_store, one for each failure and
 * for each request that its report lists. The caller owns the result. */
json_t *past_captures_make(const struct record_list *records);
