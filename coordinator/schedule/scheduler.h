/* coordinator/schedule/scheduler.h: starts each schedule's runs when their slots come, one at a
 * time, and counts what came of them. */
#pragma once

#include "coordinator/run/dispatcher.h"
#include "coordinator/schedule/schedule.h"

enum {
    MAX_SCHEDULES = 1000
};

struct scheduler;

/* `webhook_url` may be NULL. */
struct scheduler *scheduler_new(const struct run_context *context, struct dispatcher *dispatcher,
                                const char *webhook_url);

/* After writer_free. Accepts NULL. */
void scheduler_free(struct scheduler *scheduler);

/* No slot fires after this. Run the loop until it gives true, and only then free it. */
bool scheduler_halt(struct scheduler *scheduler);

/* At the start. Takes over a schedule that is in the store; `row` is its own from schedules_load,
 * or NULL. A slot that it left open is settled, unless scheduler_resume gets that slot's run first.
 */
void scheduler_restore(struct scheduler *scheduler, struct schedule *schedule, const json_t *row);

/* Takes over the brief of a stored run, whether or not that is a schedule's. */
void scheduler_resume(struct scheduler *scheduler, struct run_request *request);

/* Stores it, and takes it over if it succeeds. One that it replaces hands on what it has spent. */
bool scheduler_add(struct scheduler *scheduler, struct schedule *schedule, json_t *source,
                   struct error *error);

/* It must be there. Its runs stay, and one that has begun goes on. */
bool scheduler_remove(struct scheduler *scheduler, const char *name, struct error *error);

/* Borrowed; NULL if there is none. */
const struct schedule *scheduler_find(const struct scheduler *scheduler, const char *name);

/* An array of schedule_describe. The caller owns it. */
json_t *scheduler_describe(const struct scheduler *scheduler);

/* For a campaign that nobody follows but the log. */
extern const struct run_job_handlers LOGGING_JOB_HANDLERS;
