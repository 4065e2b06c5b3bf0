/* coordinator/run/job.h: takes a single run, or a whole sweep, from the queue to its outcome.
 *
 * A job waits before each of its runs, until the job queue starts that run or ends the job. */
#pragma once

#include "coordinator/run/controller.h"
#include "coordinator/run/progress.h"
#include "coordinator/run/request.h"

enum run_job_phase {
    RUN_JOB_WAITING, /* for agents, or for the job ahead of it */
    RUN_JOB_RUNNING,
    RUN_JOB_BETWEEN_STEPS, /* a worker thread has its request and its outcome */
    RUN_JOB_CLOSING,       /* its last writes are under way */
    RUN_JOB_ENDED,
};

struct run_job_handlers {
    /* A line for the log. `name` is the run's. */
    void (*on_note)(void *owner, const char *name, const char *note);
    /* Comes once. The job is freed after it. */
    void (*on_end)(void *owner, const struct run_outcome *outcome);
};

struct run_job {
    const struct run_context *context;
    struct run_request *request;
    char name[NAME_BYTES];
    const struct run_job_handlers *handlers;
    void *owner;
    struct timer *job_queue_timer;

    enum run_job_phase phase;
    bool has_begun;                  /* its first run has been given agents */
    struct stop_reason cancellation; /* set by run_job_cancel */
    struct run_outcome outcome;
    json_t *notes;      /* the latest, for a client that watches the run */
    int64_t note_count; /* all that there have been */

    /* From the job's start to its end, so that each of its runs begins with the current keys. */
    struct key_refresher *keys; /* NULL unless they change */
    int64_t refused_keys;       /* requests that were answered with 401 or 403 */

    /* Writes the row of a sweep, or that of a client's run while it waits. Unused otherwise. */
    struct run_writer run_writer;

    /* While it waits; the job queue updates these. */
    struct quorum quorum;
    struct reason waiting_reason; /* may be empty */
    bool is_short_of_agents;

    /* The current run. */
    struct roster roster;
    struct run_controller *controller;
    bool run_has_ended;
    struct progress *progress;

    /* For a sweep. */
    char step_key[RANDOM_ID_BYTES]; /* of the current or latest step */
    uv_work_t next_step_work;
    bool has_next_step;
    struct spec next_spec;

    TAILQ_ENTRY(run_job) siblings;
};

/* Cancels its load, or its wait; on_end comes once any records are in. The cause must be one that
 * has a fixed sentence. */
void run_job_cancel(struct run_job *job, enum stop_cause cause);

/* As progress_describe, with "notes" and "note_count" added, and for keys that change
 * "refused_keys" and "lacks_keys". The caller owns the result. */
json_t *run_job_describe(const struct run_job *job);

/* Adds a line to the log, and to the notes that a client is shown. */
void run_job_add_note(struct run_job *job, const char *text);

/* The rest is for the job queue. */

/* Takes over the request. It starts `job_queue_timer` whenever it needs run_job_advance, or has
 * begun to wait. */
struct run_job *run_job_new(const struct run_context *context, struct run_request *request,
                            struct timer *job_queue_timer, const struct run_job_handlers *handlers,
                            void *owner);

/* Call it once the job has ended, or after writer_free in any phase but RUN_JOB_BETWEEN_STEPS. */
void run_job_free(struct run_job *job);

/* For a job that waits: starts its next run on the agents that are free. */
void run_job_start_run(struct run_job *job);

/* For a job that waits: ends it with no further run. */
void run_job_give_up(struct run_job *job, struct stop_reason reason);

/* Moves it on to its next phase, if that is due. */
void run_job_advance(struct run_job *job);
