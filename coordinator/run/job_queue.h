/* coordinator/run/job_queue.h: the queue of jobs, which starts each one when it has its agents.
 *
 * Jobs that have a region in common run one at a time, in the order that they were submitted, but
 * one that lacks agents holds up no other. A job whose spec says `shared` starts without waiting
 * for others. The store then notes which runs used the same agents at the same time. */
#pragma once

#include "coordinator/run/job.h"

enum {
    MAX_RUN_JOBS = 200 /* past which `serve` refuses a client's run */
};

struct job_queue;

/* No job starts during the first `grace_ns`, which gives agents time to dial in. */
struct job_queue *job_queue_new(const struct run_context *context, int64_t grace_ns);

/* Free the writer before it, and the hub after it. It does not stop the runs in progress, so that
 * the next `serve` can resume them. Accepts NULL. */
void job_queue_free(struct job_queue *queue);

/* No job starts or ends after this. It returns false while a worker thread still uses a job: run
 * the loop and call it again, and free the job queue only once it returns true. */
bool job_queue_halt(struct job_queue *queue);

/* Takes over the request. The job is borrowed until its on_end. */
struct run_job *job_queue_submit(struct job_queue *queue, struct run_request *request,
                                 const struct run_job_handlers *handlers, void *owner);

/* The job whose request has that key, or NULL. */
struct run_job *job_queue_find(struct job_queue *queue, const char *key);

/* Jobs that are waiting or running. */
size_t job_queue_count(const struct job_queue *queue);
