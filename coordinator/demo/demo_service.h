/* coordinator/demo/demo_service.h: `ttfleet demo --serve`: the service of `serve` with simulators
 * as its only targets, an embedded agent in each simulated region, and a made-up past.
 *
 * Its store is in a temporary folder, which it removes at its end. It writes nowhere else. */
#pragma once

#include "coordinator/serve/service.h"

/* Serves until a signal stops it. */
enum exit_status demo_service_run(uv_loop_t *loop, const struct http_server_settings *http,
                                  struct error *error);
