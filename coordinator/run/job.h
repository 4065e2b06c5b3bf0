/* coordinator/run/job.h: one run, or one series of runs, from its brief to its outcome.
 *
 * Before each run it waits, and the dispatcher lets it go or turns it away. */
#pragma once

#include "coordinator/run/controller.h"
#include "coordinator/run/progress.h"
#include "coordinator/run/request.h"

enum run_job_phase {
    RUN_JOB_WAITING,
    RUN_JOB_RUNNING,
    RUN_JOB_JUDGING, /* a worker thread has its brief and its outcome */
    RUN_JOB_CLOSING,
    RUN_JOB_ENDED,
};

struct run_job_handlers {
    void (*on_note)(void *owner, const char *name, const char *note);
    /* Comes once. The campaign is freed after it. */
    void (*on_end)(void *owner, const struct outcome *outcome);
};

struct run_job {
    const struct run_context *context;
    struct run_request *request;
    char name[NAME_BYTES];
    const struct run_job_handlers *handlers;
    void *owner;
    struct timer *wake; /* the dispatcher's */

    enum run_job_phase phase;
    struct quorum quorum;
    struct error lack; /* what it waits for */
    bool is_short_of_agents;
    bool has_begun;
    struct stop_reason cancellation; /* set by run_job_cancel */
    struct outcome outcome;
    struct run_writer run_writer; /* if it has a row before, or beside, its conductor's */
    json_t *notes;
    int64_t note_count;

    /* The run at hand. */
    struct roster roster;
    struct run_controller *controller;
    bool run_controller_has_ended;
    struct progress *progress;

    uv_work_t judging;
    char step_key[RANDOM_ID_BYTES];
    struct spec next_spec;
    bool has_next;

    TAILQ_ENTRY(run_job) siblings;
};

/* Takes over the brief. `wake_timer` is started whenever run_job_tend has something to do. */
struct run_job *run_job_new(const struct run_context *context, struct run_request *request,
                            struct timer *wake_timer, const struct run_job_handlers *handlers,
                            void *owner);

/* Once it has ended, or after writer_free unless it is judging. */
void run_job_free(struct run_job *job);

/* For one that waits. */
void run_job_go(struct run_job *job);
void run_job_turn_away(struct run_job *job, struct stop_reason reason);

void run_job_tend(struct run_job *job);

/* Cancels its load; on_end comes once the records are in. The cause has a fixed sentence. */
void run_job_cancel(struct run_job *job, enum stop_cause cause);

/* Obsolete: the same with no cause. */
void run_job_stop(struct run_job *job, const char *reason);

/* As progress_describe, with the latest "notes" and "note_count". The caller owns it. */
json_t *run_job_describe(const struct run_job *job);
