/* coordinator/serve/schedule_cells.h: how each target is in each region now, for every schedule
 * that repeats. A cell is `ok` only while its latest result says so and is current.
 *
 * It runs on the loop, and reads only memory. */
#pragma once

#include "coordinator/serve/handlers.h"

/* The "schedules" of GET /status. The caller owns the result. */
json_t *schedule_cells_describe(const struct serve_context *context);
