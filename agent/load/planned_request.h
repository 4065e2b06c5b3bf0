/* agent/load/planned_request.h: one request's place in the plan, and its conversation so far. */
#pragma once

#include "common/plan/sequence.h"

struct planned_request {
    int64_t due_ns; /* since the run's start */
    int64_t user;   /* in a closed loop: which of the fleet's users */
    struct arrival arrival;
    int64_t turn; /* from 0 */
    bool warmup;
    size_t stage;

    /* Owned. In the pacer it is NULL for a first turn. */
    struct conversation *conversation;
};
