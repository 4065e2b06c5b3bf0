/* coordinator/serve/handlers.h: the answers of `serve` to each route. They are given on an HTTP
 * thread, and go to the loop by errand for whatever is live. */
#pragma once

#include "coordinator/api/store_handlers.h"
#include "coordinator/schedule/scheduler.h"
#include "coordinator/serve/loop_call.h"
#include "coordinator/serve/prometheus_exporter.h"

struct desk {
    /* For any thread. */
    struct archive archive;
    const struct keyring *keyring;
    struct errands *errands;

    /* For the loop alone. */
    struct hub *hub;
    struct dispatcher *dispatcher;
    struct scheduler *scheduler;
    struct exposition *exposition;
};

typedef enum reply desk_answer(struct desk *desk, struct exchange *exchange);

desk_answer desk_list_agents;
desk_answer desk_check_health;
desk_answer desk_expose_metrics;

desk_answer desk_list_runs;
desk_answer desk_find_run;
desk_answer desk_start_run;
desk_answer desk_stop_run;

desk_answer desk_list_schedules;
desk_answer desk_find_schedule;
desk_answer desk_add_schedule;
desk_answer desk_remove_schedule;
