/* coordinator/run/request.h: a compiled spec and the options of its run, ready to be queued. */
#pragma once

#include "common/plan/plan.h"
#include "common/reason.h"
#include "common/text.h"
#include "coordinator/run/sweep_steps.h"
#include "coordinator/store/run_writer.h"
#include "coordinator/store/stored_run.h"

struct run_request {
    char key[RANDOM_ID_BYTES];     /* of its run or sweep, in the store */
    struct spec spec;              /* in a sweep, that of the current step */
    struct submission *submission; /* NULL unless it is needed for a later step, or to be stored */
    struct reason secret;          /* why the submission must not be stored, or empty */
    struct sweep_steps sweep;
    int64_t wait_ns;           /* for agents, at most */
    size_t agents;             /* to wait for; 0 for all that there are */
    bool is_served;            /* by `ttfleet serve`, which resumes it after a restart */
    char schedule[NAME_BYTES]; /* empty unless a schedule made it */
    int64_t next_slot_ns; /* when that schedule's next slot is due, on the monotonic clock; or 0 */

    /* Has as keys the regions that the schedule has measured, or is NULL. If the spec names none,
     * one of these that has no agent is in the run's results. */
    json_t *measured_regions;

    /* `spec` has its secrets and its attachment, so a share can be sent to an agent. False only for
     * a resumed run that could not be compiled again. */
    bool spec_is_complete;

    /* After a restart; see resumption.h. What was decided when `stored` began is in its own plan.
     */
    bool is_resumed;               /* its row is in the store already */
    struct stored_run *stored;     /* the run or the step in progress, or NULL */
    struct stored_run *ended_step; /* if a sweep was between two steps, the first of them */
};

/* With a new key, and no spec. */
struct run_request *run_request_new(void);

/* For a request whose spec is about to be compiled from the submission. */
void run_request_take_submission(struct run_request *request, struct submission *submission);

/* Takes over the submission; NULL on failure. It may read large files, so keep it off a loop that
 * has runs. */
struct run_request *run_request_compile(struct submission *submission, struct error *error);

/* For one slot of a schedule. It copies the spec. */
struct run_request *run_request_for_slot(const char *schedule, const struct spec *spec,
                                         int64_t wait_ns);

void run_request_free(struct run_request *request); /* accepts NULL */

/* Writes a run's row, with the plan less its secrets, and with what it takes to resume it if
 * the request is served. */
void run_request_save(const struct run_request *request, const struct plan *plan,
                      struct run_writer *run_writer);
