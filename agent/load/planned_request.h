/* agent/load/planned_request.h: one request's place in the plan. */
#pragma once

#include "common/plan/sequence.h"

struct planned_request {
    int64_t due_ns; /* since the run's start */
    int64_t user;   /* in a closed loop: which of the fleet's users */
    struct arrival arrival;
    int64_t turn; /* from 0 */
    bool warmup;
    size_t stage;

    /* In the pacer, a first turn has neither, and a script's later one may lack its draft. */
    struct conversation_flow *flow; /* the pacer's */
    struct request_draft *draft;    /* owned */
};
