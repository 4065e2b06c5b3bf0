/* coordinator/serve/schedule_slots.h: a schedule's slots as the API gives them, each with the
 * verdict of its run. It reads the store, so keep it off the loop. */
#pragma once

#include "coordinator/api/store_handlers.h"

/* Adds "runs", "skips", "slots" and "next_before" to each of `schedules`, an array of what
 * schedule_describe gave. The exchange's `limit` and `before` choose the slots. */
enum http_status schedule_slots_add(const struct store_context *store, struct exchange *exchange,
                                    const json_t *schedules, int64_t default_limit);
