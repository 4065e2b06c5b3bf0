/* coordinator/serve/handlers.h: the answers of `serve` to each route. They are given on an HTTP
 * thread, and go to the loop by errand for whatever is live. */
#pragma once

#include "coordinator/api/store_handlers.h"
#include "coordinator/schedule/scheduler.h"
#include "coordinator/serve/loop_call.h"
#include "coordinator/serve/prometheus_exporter.h"

struct serve_context {
    /* For any thread. */
    struct store_context store;
    const struct key_policy *key_policy;
    struct loop_calls *loop_calls;

    /* For the loop alone. */
    struct hub *hub;
    struct dispatcher *dispatcher;
    struct scheduler *scheduler;
    struct exporter *exporter;
};

typedef enum http_status serve_handler(struct serve_context *context, struct exchange *exchange);

serve_handler handle_list_agents;
serve_handler handle_check_health;
serve_handler handle_expose_metrics;

serve_handler handle_list_runs;
serve_handler handle_find_run;
serve_handler handle_start_run;
serve_handler handle_stop_run;

serve_handler handle_list_schedules;
serve_handler handle_find_schedule;
serve_handler handle_add_schedule;
serve_handler handle_remove_schedule;
