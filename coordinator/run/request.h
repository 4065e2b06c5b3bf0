/* coordinator/run/request.h: a compiled spec and the terms of its run, ready for dispatch. */
#pragma once

#include "common/text.h"
#include "coordinator/run/sweep_steps.h"
#include "coordinator/store/stored_run.h"

struct run_request {
    char key[RANDOM_ID_BYTES]; /* of its run */
    struct spec spec;          /* of the step at hand */
    struct submission *submission;
    struct sweep_steps series;
    int64_t wait_ns;
    size_t agents;             /* to wait for; 0 for all that there are */
    bool is_served;            /* by `ttfleet serve`, which takes it up again after a restart */
    char schedule[NAME_BYTES]; /* empty unless a schedule made it */
    struct stored_run *stored; /* a run to take up again, or NULL */
};

/* Takes over the submission. It may read large files, so keep it off a loop that has runs. */
struct run_request *run_request_compile(struct submission *submission, struct error *error);

struct run_request *run_request_for_slot(const char *schedule, const struct spec *spec,
                                         int64_t wait_ns);

/* Resumes a run from runs_left_by_serve, and keeps a copy of it. */
struct run_request *run_request_for_resuming(const struct stored_run *run);

/* Obsolete: the same for a run from run_rows_left_by_serve. */
struct run_request *run_request_for_stored(json_t *run);

/* What the store must hold for run_request_for_resuming; NULL unless it is served. The caller owns
 * it. */
json_t *run_request_resume_state(const struct run_request *request);

void run_request_free(struct run_request *request); /* accepts NULL */
