/* agent/control/connection.h: the agent's end of the link. It dials, proves who it is, keeps its
 * clock against the coordinator's, and dials again, with back-off, whenever the link fails. */
#pragma once

#include "agent/control/settings.h"
#include "common/clock_filter.h"
#include "common/wire/link.h"

struct connection;

struct connection_handlers {
    /* The link was admitted, or, with NULL, is gone. It is borrowed until then. */
    void (*on_link)(void *owner, struct link *link);
    void (*on_message)(void *owner, const struct message *message);
    /* Gives the state of the agent's jobs, as an array, for a probe to carry. */
    json_t *(*describe_jobs)(void *owner);
    /* The session dials no more. */
    void (*on_refused)(void *owner, const char *reason);
};

struct connection *connection_new(uv_loop_t *loop, const struct agent_settings *settings,
                                  const char *process, const struct connection_handlers *handlers,
                                  void *owner);
void connection_free(struct connection *session);

/* Sends a probe, which is also the heartbeat. Call it at least once a second. */
void connection_send_heartbeat(struct connection *session);

/* False until there have been enough probes to trust it. */
bool connection_clock(const struct connection *session, struct clock_estimate *estimate);
