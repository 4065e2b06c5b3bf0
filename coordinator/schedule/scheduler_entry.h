/* coordinator/schedule/scheduler_entry.h: takes one schedule's slots from due to recorded: it
 * starts each one's run or skips it, has the run assessed, and tells the store and the observer.
 *
 * It is private to scheduler.c, which keeps the list of entries. */
#pragma once

#include "coordinator/schedule/scheduler.h"

/* A schedule, and the run that it has in progress. */
struct entry {
    struct scheduler *scheduler;
    struct schedule *schedule;
    int64_t next_start_us;
    bool is_removed; /* it stays until its run has ended */
    bool is_retired; /* it is removed, but the store keeps it, and gets its last slot's result */

    /* The slot that is open, if `run_key` is not empty. */
    int64_t slot_us;
    char run_key[RANDOM_ID_BYTES];
    struct run_job *job;
    bool is_wait_noted;                /* by the observer */
    struct spending reported_spending; /* by agents; used if the stored run cannot be read */

    /* These belong to a worker thread while `is_assessing`. */
    uv_work_t work;
    bool is_assessing;
    bool is_assessed;
    struct assessment assessment;
    struct error assessment_error;

    TAILQ_ENTRY(entry) siblings;
};

struct scheduler {
    struct run_context context;
    struct job_queue *job_queue;
    const struct schedule_observer *observer;
    void *owner;
    struct timer *tick;
    int64_t serving_since_us;
    TAILQ_HEAD(, entry) entries;
};

/* Call it at each tick. It frees an entry that is removed, once its run has been recorded. */
void entry_advance(struct entry *entry, int64_t now_us);

/* Takes it off the scheduler's list, and frees its schedule too. */
void entry_free(struct entry *entry);

/* Call it when the schedule, or `is_removed`, has changed. */
void entry_update_next_start(struct entry *entry);

/* Tells the observer, unless the entry is removed. */
void entry_announce_change(const struct entry *entry);

/* Takes over the request, as the job of the open slot. */
void entry_dispatch(struct entry *entry, struct run_request *request);

/* As scheduler_run_now. */
bool entry_run_now(struct entry *entry, struct error *error);

void entry_set_pause(struct entry *entry, struct pause pause);
void entry_end_pause(struct entry *entry, int64_t ended_at_us);
