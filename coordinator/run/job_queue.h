/* coordinator/run/job_queue.h: the queue of jobs, which starts each one when it has its agents.
 *
 * Jobs that have a region in common run one at a time, in the order that they were submitted, but
 * one that lacks agents holds up no other. A `shared` job does not wait for others; it and the runs
 * that it shares agents with are marked in the store. */
#pragma once

#include "coordinator/run/job.h"

enum {
    MAX_RUN_JOBS = 200 /* past which `serve` refuses a client's run */
};

struct dispatcher;

/* No job starts during the first `grace_ns`, which gives agents time to dial in. */
struct dispatcher *dispatcher_new(const struct run_context *context, int64_t grace_ns);

/* Free the writer before it, and the hub after it. It does not stop the runs in progress, so that
 * the next `serve` can resume them. Accepts NULL. */
void dispatcher_free(struct dispatcher *dispatcher);

/* No job starts or ends after this. It returns false while a worker thread still uses a job: run
 * the loop and call it again, and free the dispatcher only once it returns true. */
bool dispatcher_halt(struct dispatcher *dispatcher);

/* Takes over the request. The job is borrowed until its on_end. */
struct run_job *dispatcher_submit(struct dispatcher *dispatcher, struct run_request *request,
                                  const struct run_job_handlers *handlers, void *owner);

/* The job whose request has that key, or NULL. */
struct run_job *dispatcher_find(struct dispatcher *dispatcher, const char *key);

/* Jobs that are waiting or running. */
size_t dispatcher_count(const struct dispatcher *dispatcher);
