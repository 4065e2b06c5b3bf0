/* agent/load/preflight.h: a few small requests before the start, which are not recorded.
 *
 * They find the model, fail fast on a wrong URL, key or model, correct the fields that servers
 * disagree on, measure this server's tokens per word, and open the connections that the load will
 * need. Only a target that cannot answer fails it: a fit that fails leaves a warning. */
#pragma once

#include "agent/load/target_runner.h"

struct preflight;

/* Called once, from the loop; `failure` is NULL on success. */
typedef void preflight_handler(void *owner, struct target_runner *runner,
                               const struct preflight_failure *failure);

/* Changes the runner's model, quirks, word fit and warning, and spends from the budget. */
struct preflight *preflight_start(uv_loop_t *loop, struct target_runner *runner,
                                  preflight_handler *handler, void *owner);

/* Cancel the runner's requests first. Safe inside the handler. Accepts NULL. */
void preflight_free(struct preflight *preflight);

/* Ends it without waiting for any more answers. It passes if the target has answered by now. */
void preflight_cut_short(struct preflight *preflight);
