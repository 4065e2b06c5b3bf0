/* coordinator/serve/service.h: the long-running coordinator behind `ttfleet serve`. It sets up the
 * store, the hub, the scheduler, alerts and the HTTP server, and connects them.
 *
 * However it was stopped, it carries on from there when it starts again. Meanwhile, agents on other
 * machines go on with their runs until their lease ends. */
#pragma once

#include "agent/agent.h"
#include "coordinator/serve/alerting.h"
#include "coordinator/serve/http_server.h"

struct service_settings {
    const char *store_path;
    struct hub_settings listening;
    struct http_server_settings http;
    const struct agent_settings *local_agents;
    size_t local_agent_count; /* at most MAX_LOCAL_AGENTS */
    const struct key_policy *key_policy;
    const json_t *spec_paths; /* an array: the files that hold schedules */
    struct alert_settings alerts;
    int64_t keep_ns; /* 0 keeps every run */

    /* For the demo. */
    bool is_simulated;             /* and SIGHUP stops it, as when its terminal is closed */
    struct run_request *first_run; /* taken over, and queued at the start; may be NULL */
};

/* Serves until a signal stops it. */
enum exit_status service_run(uv_loop_t *loop, const struct service_settings *settings,
                             struct error *error);
