/* coordinator/serve/handlers.h: the handlers of the routes that need more than the store.
 *
 * Each runs on an HTTP thread, and reaches live state through a loop call. */
#pragma once

#include "coordinator/alert/alerter.h"
#include "coordinator/api/store_handlers.h"
#include "coordinator/fleet/known_agents.h"
#include "coordinator/schedule/scheduler.h"
#include "coordinator/serve/loop_call.h"
#include "coordinator/serve/loss_monitor.h"
#include "coordinator/serve/prometheus_exporter.h"
#include "coordinator/serve/reloader.h"
#include "coordinator/store/pruner.h"

struct serve_context {
    /* Any thread may use these. */
    struct store_context store;
    const struct key_policy *key_policy;
    struct loop_calls *loop_calls;
    const struct hub_settings *listening; /* where agents dial in, and the fleet folder */
    const char *public_url;               /* NULL if none was given */
    bool has_local_agent;
    bool needs_token;
    bool is_simulated; /* its targets, agents and past are those of the demo */

    /* Only the loop may use these. */
    struct hub *hub;
    struct known_agents *known_agents;
    struct job_queue *job_queue;
    struct scheduler *scheduler;
    struct alerter *alerter;
    struct reloader *reloader;
    struct loss_monitor *loss_monitor;
    struct exporter *exporter;
    struct pruner *pruner;
};

typedef enum http_status serve_handler(struct serve_context *context, struct exchange *exchange);

/* fleet_handlers.c */
serve_handler handle_list_agents;
serve_handler handle_forget_agents;
serve_handler handle_check_health;
serve_handler handle_expose_metrics;

/* status_handler.c */
serve_handler handle_report_status;

/* run_handlers.c */
serve_handler handle_list_runs;
serve_handler handle_find_run;
serve_handler handle_start_run;
serve_handler handle_stop_run;
serve_handler handle_renew_keys;
serve_handler handle_remove_runs;

/* schedule_handlers.c */
serve_handler handle_list_schedules;
serve_handler handle_find_schedule;
serve_handler handle_add_schedule;
serve_handler handle_remove_schedule;
serve_handler handle_pause_schedule;
serve_handler handle_resume_schedule;
serve_handler handle_run_schedule;
