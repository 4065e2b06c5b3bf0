/* coordinator/alert/webhook.h: the body of a message to a webhook: Slack's `text`, and the same
 * facts as JSON beside it. docs/alerts.md lists the fields. No I/O. */
#pragma once

#include "coordinator/alert/links.h"
#include "coordinator/alert/schedule_alerts.h"

/* One message for all of the notices, of which there must be one. The caller owns it. */
json_t *webhook_message(const struct schedule_alerts *alerts, const struct links *links,
                        int64_t now_us);
