/* agent/load/dispatch_target.h: one target's clients on all the loops of a run. Private to the
 * dispatcher's files. */
#pragma once

#include "agent/load/remote_client.h"

/* The target on one loop. */
struct dispatch_slot {
    struct remote_client remote; /* unused in the first slot, which is the engine's own loop */
    int64_t in_flight;           /* from the hand-over until the result is back */

    struct dispatch_target *target;
    int64_t connections; /* that its opening has left open */
};

struct dispatch_target {
    struct llm_client *client; /* the engine's */
    struct dispatch_slot *slots;
    size_t slot_count;

    struct opening_request opening;
    opening_handler *on_opened;
    void *opening_owner;
    size_t openings_left;
    enum opening_problem opening_problem;
};
