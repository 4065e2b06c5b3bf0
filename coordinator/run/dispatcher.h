/* coordinator/run/dispatcher.h: gives campaigns their turns on the fleet.
 *
 * Those that name a region in common go in the order that they came, but one that lacks agents
 * holds nobody up. A shared one goes at once, and it and those beside it are marked. */
#pragma once

#include "coordinator/run/job.h"

enum {
    MAX_RUN_JOBS = 200 /* past which a client is turned away */
};

struct dispatcher;

/* No campaign starts during `grace_ns`, in which agents dial in. */
struct dispatcher *dispatcher_new(const struct run_context *context, int64_t grace_ns);

/* Free the writer first, and the hub after. Runs in progress go on without it. Accepts NULL. */
void dispatcher_free(struct dispatcher *dispatcher);

/* Nothing starts or ends after this. Run the loop until it gives true, and only then free it. */
bool dispatcher_halt(struct dispatcher *dispatcher);

/* Takes over the brief. The campaign is borrowed until its on_end. */
struct run_job *dispatcher_submit(struct dispatcher *dispatcher, struct run_request *request,
                                  const struct run_job_handlers *handlers, void *owner);

/* NULL if no campaign has that run's key. */
struct run_job *dispatcher_find(struct dispatcher *dispatcher, const char *key);

size_t dispatcher_count(const struct dispatcher *dispatcher);
