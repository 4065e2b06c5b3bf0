/* coordinator/run/resume.h: where a stored run stood when `serve` was stopped. No I/O. */
#pragma once

#include "coordinator/run/roster.h"
#include "coordinator/run/run_state.h"

/* Brings a new state, with a member for each of the roster's seats, to where `run` was. `run` is
 * from run_rows_left_by_serve, and `wall_lead_ns` from clock_wall_lead_ns. */
void resume_run_state(struct run_state *state, const struct roster *roster, const json_t *run,
                      int64_t wall_lead_ns, int64_t now_ns);
