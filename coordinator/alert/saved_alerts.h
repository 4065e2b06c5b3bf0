/* coordinator/alert/saved_alerts.h: a schedule's alerts as the JSON that the store keeps. No I/O.
 */
#pragma once

#include "coordinator/alert/schedule_alerts.h"

/* The caller owns each result. */
json_t *saved_alerts_write(const struct schedule_alerts *alerts);
struct schedule_alerts *saved_alerts_read(const char *name, const json_t *saved);
