/* coordinator/run/request.h: a compiled spec and the options of its run, ready to be queued. */
#pragma once

#include "common/plan/plan.h"
#include "common/text.h"
#include "coordinator/run/sweep_steps.h"
#include "coordinator/store/run_writer.h"
#include "coordinator/store/stored_run.h"

struct run_request {
    char key[RANDOM_ID_BYTES];     /* of its run or sweep, in the store */
    struct spec spec;              /* in a sweep, that of the current step */
    struct submission *submission; /* NULL for a scheduled or resumed run */
    struct sweep_steps sweep;
    int64_t wait_ns;           /* for agents, at most */
    size_t agents;             /* to wait for; 0 for all that there are */
    bool is_served;            /* by `ttfleet serve`, which resumes it after a restart */
    char schedule[NAME_BYTES]; /* empty unless a schedule made it */
    struct stored_run *stored; /* the run to resume, or NULL */
};

/* Takes over the submission; NULL on failure. It may read large files, so keep it off a loop that
 * has runs. */
struct run_request *run_request_compile(struct submission *submission, struct error *error);

/* For one slot of a schedule. It copies the spec. */
struct run_request *run_request_for_slot(const char *schedule, const struct spec *spec,
                                         int64_t wait_ns);

/* Resumes a run from runs_left_by_serve, and keeps a copy of it. */
struct run_request *run_request_for_resuming(const struct stored_run *run);

void run_request_free(struct run_request *request); /* accepts NULL */

/* Writes a run's row, with the plan less its secrets, and with all that run_request_for_resuming
 * needs if the request is served. */
void run_request_save(const struct run_request *request, const struct plan *plan,
                      struct run_writer *run_writer);
