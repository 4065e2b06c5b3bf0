/* coordinator/schedule/scheduler.h: starts each schedule's runs when their slots are due, one at a
 * time, and records each result. It belongs to the loop. */
#pragma once

#include "coordinator/run/job_queue.h"
#include "coordinator/schedule/observer.h"

enum {
    MAX_SCHEDULES = 1000
};

struct scheduler;

struct scheduler *scheduler_new(const struct run_context *context, struct job_queue *job_queue,
                                const struct schedule_observer *observer, void *owner);

/* Call it after writer_free. Accepts NULL. */
void scheduler_free(struct scheduler *scheduler);

/* No slot fires after this. Run the loop until it gives true, and only then free the scheduler. */
bool scheduler_halt(struct scheduler *scheduler);

/* For the start of `serve`: takes over a schedule without telling the store or the observer.
 * `stored` is what the store held of it, or NULL. If that has an open slot, the slot's run is taken
 * to have ended, unless it is given to scheduler_resume before the loop runs. */
void scheduler_restore(struct scheduler *scheduler, struct schedule *schedule,
                       const struct stored_schedule *stored);

/* Takes over the request to resume a stored run, whether or not a schedule started that run. */
void scheduler_resume(struct scheduler *scheduler, struct run_request *request);

/* Stores the schedule with its `source`, and takes it over if it succeeds. If it replaces another,
 * it inherits what that one has spent. */
bool scheduler_add(struct scheduler *scheduler, struct schedule *schedule, json_t *source,
                   struct error *error);

/* The schedule must exist. Its runs stay in the store, and one that has begun goes on. */
bool scheduler_remove(struct scheduler *scheduler, const char *name, struct error *error);

/* For a file's schedule that was read again: stores it with its `source`, and takes it over. No
 * client's schedule may have its name. `stored` is as for scheduler_restore. */
void scheduler_reload(struct scheduler *scheduler, struct schedule *schedule, json_t *source,
                      const struct stored_schedule *stored);

/* For a file's schedule that no file holds any more. It stays in the store, unused. */
void scheduler_retire(struct scheduler *scheduler, const char *name);

/* For these three the schedule must exist. */

/* Skips its slots until then, or with NO_SLOT until it is resumed. A slot that waits is skipped
 * too, and a run that has begun goes on. */
bool scheduler_pause(struct scheduler *scheduler, const char *name, int64_t until_us,
                     struct error *error);

/* Does nothing to a schedule that is not paused. */
void scheduler_end_pause(struct scheduler *scheduler, const char *name);

/* Opens a slot now, even during a pause. It counts like any other, against the budget too. */
bool scheduler_run_now(struct scheduler *scheduler, const char *name, struct error *error);

/* Whether a slot has come and gone since a result of that time, so that the result no longer says
 * how things are. The schedule must exist. */
bool scheduler_result_is_stale(const struct scheduler *scheduler, const char *name,
                               int64_t result_us);

/* Borrowed; NULL if there is none. */
const struct schedule *scheduler_find(const struct scheduler *scheduler, const char *name);

/* Every schedule, borrowed, in the order of adding. Free the list with g_ptr_array_unref. */
GPtrArray *scheduler_list(const struct scheduler *scheduler);

/* Whether a slot of that schedule waits, runs or is being judged. */
bool scheduler_has_open_slot(const struct scheduler *scheduler, const char *name);

/* For a job whose notes go to the log, and whose end nobody waits for. */
extern const struct run_job_handlers LOGGING_JOB_HANDLERS;
