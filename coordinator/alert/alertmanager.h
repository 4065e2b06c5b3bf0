/* coordinator/alert/alertmanager.h: alerts as version 2 of Prometheus Alertmanager's API takes
 * them.
 *
 * Alertmanager tells alerts apart by their labels, so those hold nothing that can change while one
 * fires: the status and the cause are annotations. No I/O. */
#pragma once

#include "common/clock.h"
#include "coordinator/alert/links.h"
#include "coordinator/alert/schedule_alerts.h"

#define ALERTMANAGER_PATH "/api/v2/alerts"

/* Alertmanager forgets its alerts when it restarts, so all that fire are sent again this often. */
#define ALERTMANAGER_RESEND_NS (30 * SECOND_NS)

/* Appends to the array each of the schedule's alerts that fires. */
void alertmanager_add_firing(json_t *array, const struct schedule_alerts *alerts,
                             const struct links *links, int64_t now_us);

/* An array of the alerts that the notices resolve or close; NULL if none. The caller owns it. */
json_t *alertmanager_ended(const struct schedule_alerts *alerts, const struct links *links,
                           int64_t now_us);
