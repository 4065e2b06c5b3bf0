/* coordinator/demo/simulators.h: a live simulator for each of the story's servers, on the loop and
 * on this machine only. Their delays follow the conditions as the day goes on. */
#pragma once

#include "common/event_loop.h"
#include "coordinator/demo/conditions.h"
#include "coordinator/run/request.h"
#include "coordinator/sim/server.h"

/* A zeroed struct may be closed. */
struct simulators {
    const struct conditions *conditions;
    struct sim *servers[STORY_SERVER_COUNT];
    struct timer *timer;
    json_t *urls;             /* an array, by server */
    json_t *hosts;            /* the same as HOST:PORT */
    struct key_policy policy; /* it allows no key, and no other target */
};

/* The conditions must outlive them. Call simulators_close whether or not it succeeds. */
bool simulators_open(struct simulators *simulators, uv_loop_t *loop,
                     const struct conditions *conditions, struct error *error);
void simulators_close(struct simulators *simulators);

/* One of the story's specs with its URLs filled in, as a client would submit it. `sweep` may be
 * NULL. The caller owns the result. */
json_t *simulators_submission(const struct simulators *simulators, const char *spec,
                              const char *sweep);

/* The same, compiled for `serve` to run; NULL on failure. */
struct run_request *simulators_request(const struct simulators *simulators, const char *spec,
                                       const char *sweep, struct error *error);

/* The server of a target that the policy has allowed. */
enum story_server_id simulators_server_at(const struct simulators *simulators, const char *url);

/* Its HOST:PORT; borrowed. */
const char *simulators_host(const struct simulators *simulators, enum story_server_id server);
