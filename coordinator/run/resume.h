/* coordinator/run/resume.h: rebuilds the state of a run that a stopped `serve` left in the store.
 * No I/O. */
#pragma once

#include "coordinator/run/roster.h"
#include "coordinator/run/run_state.h"

/* `state` is new, and has the roster's participants in the same order. The roster is from
 * roster_restore on the same run, and `wall_lead_ns` is from clock_wall_lead_ns. */
void resume_run_state(struct run_state *state, const struct roster *roster,
                      const struct stored_run *run, int64_t wall_lead_ns, int64_t now_ns);
