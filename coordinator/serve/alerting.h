/* coordinator/serve/alerting.h: turns what the scheduler does into alerts. */
#pragma once

#include "coordinator/schedule/observer.h"
#include "coordinator/serve/http_server.h"

/* Each may be NULL. The last two have no slash at their end. */
struct alert_settings {
    const char *webhook_url;
    const char *alertmanager_url;
    const char *public_url;
};

/* Its owner is the struct serve_context. */
extern const struct schedule_observer ALERTING_OBSERVER;

/* Call it once the schedules are restored, and before the loop runs. It closes the alerts of
 * schedules that `serve` no longer follows. `listening_url` is from http_server_url. */
void alerting_start(struct serve_context *context, const struct alert_settings *settings,
                    const char *listening_url);
