/* coordinator/run/resumption.h: makes the requests with which a restarted `serve` carries on, from
 * what the store holds. Each keeps a copy of the stored runs that it is given. No I/O. */
#pragma once

#include "coordinator/run/request.h"

/* What is to be stored with a run for the functions below, beside its plan. NULL unless the request
 * is served. The caller owns it. */
json_t *resumption_state_of(const struct run_request *request);

/* Why the submission of a client's run was not stored, or "" if it should have been. */
const char *resumption_obstacle(const struct stored_run *run);

/* For a run in progress, from its stored plan alone. Its spec is not complete. */
struct run_request *resumption_from_plan(const struct stored_run *run);

/* Completes the spec of such a request with a copy of its schedule's. Fails, and changes nothing,
 * if that is no longer the spec that the run began with. */
bool resumption_complete_spec(struct run_request *request, const struct spec *spec,
                              struct error *error);

/* For a client's run or sweep, whether it waited or had begun. `latest_step` is the one that a
 * sweep began last, or NULL. Takes over the submission, and compiles it; NULL on failure. */
struct run_request *resumption_from_submission(struct submission *submission,
                                               const struct stored_run *run,
                                               const struct stored_run *latest_step,
                                               struct error *error);
