/* agent/load/preflight.h: a few small requests before the start, which are not recorded.
 *
 * They find the model, fail fast on a wrong URL, key or model, correct the fields that servers
 * disagree on, fit words to this server's tokens, and leave a warm connection. */
#pragma once

#include "agent/load/target_runner.h"

struct preflight;

/* Comes once, from the loop; `failure` is NULL on success. */
typedef void preflight_handler(void *owner, const char *failure);

/* Changes the lane's model, quirks and word fit, and spends from the budget. */
struct preflight *preflight_start(uv_loop_t *loop, struct target_runner *lane,
                                  preflight_handler *handler, void *owner);

/* Cancel the lane's requests first. Safe inside the handler. Accepts NULL. */
void preflight_free(struct preflight *preflight);

/* The limit that left no room for its requests, if that is why it failed; else LIMIT_NONE. */
enum limit_kind preflight_exceeded_limit(const struct preflight *preflight);
