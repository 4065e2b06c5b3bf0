/* coordinator/serve/service.h: a standing coordinator: its agents, schedules, runs and HTTP server.
 *
 * However it was stopped, it starts again where it was. Runs on other machines go on meanwhile, for
 * as long as their lease. */
#pragma once

#include "agent/agent.h"
#include "coordinator/serve/http_server.h"

struct service_settings {
    const char *store_path;
    struct hub_settings listening;
    struct http_server_settings web;
    const struct agent_settings *local_agent; /* may be NULL */
    const struct key_policy *key_policy;
    const json_t *spec_paths;
    const char *webhook_url; /* may be NULL */
    int64_t keep_ns;         /* 0 keeps every run */
};

/* Serves until a signal stops it. */
enum exit_status service_run(uv_loop_t *loop, const struct service_settings *settings,
                             struct error *error);
