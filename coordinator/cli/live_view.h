/* coordinator/cli/live_view.h: a run's progress on standard error: redrawn in place on a terminal,
 * and a plain line every few seconds anywhere else. */
#pragma once

#include "coordinator/fleet/roster.h"
#include "coordinator/fleet/run_state.h"

struct live_view;

/* The roster and the state must outlive it. */
struct live_view *live_view_new(uv_loop_t *loop, const struct roster *roster,
                                const struct run_state *state);

/* Takes its lines off the terminal. Accepts NULL. */
void live_view_free(struct live_view *view);

void live_view_add(struct live_view *view, const struct record_list *records);

/* A line that stays, above the view. `view` may be NULL. */
void live_view_note(struct live_view *view, const char *note);
