/* agent/load/preconnect.h: the preflight's last step: whether to open a target's connections before
 * the load, how many, and what to tell of it. */
#pragma once

#include "agent/load/target_runner.h"

/* How long a request of the run will last, by an answer to the preflight. */
int64_t preconnect_likely_answer_ns(const struct plan *plan, const struct record *answer,
                                    int64_t output_tokens);

/* Not where every request counts against a rate, nor for a share that waits for its successor. */
bool preconnect_is_allowed(const struct target_runner *runner);

/* As dispatcher_open_connections, for the streams that the runner is expected to have. */
void preconnect_start(struct target_runner *runner, int64_t answer_ns, opening_handler *handler,
                      void *owner);

/* Sets the runner's count of connections, and adds to its warning. */
void preconnect_note_result(struct target_runner *runner, struct opening_result result);
