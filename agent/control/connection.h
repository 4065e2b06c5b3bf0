/* agent/control/connection.h: the agent's end of the link. It dials, proves its identity, measures
 * the offset of the coordinator's clock, and dials again, with back-off, whenever the link
 * fails. */
#pragma once

#include "agent/control/settings.h"
#include "common/clock_filter.h"
#include "common/wire/link.h"

struct connection;

struct connection_handlers {
    /* Gets the link once the coordinator has admitted the agent, and NULL when it is lost. The link
     * is borrowed between the two calls. */
    void (*on_link)(void *owner, struct link *link);
    void (*on_message)(void *owner, const struct message *message);
    /* Adds the state of the agent and its jobs to a heartbeat. */
    void (*describe_state)(void *owner, json_t *heartbeat);
    /* The coordinator has refused the agent for good, so it will not dial again. */
    void (*on_refused)(void *owner, const char *reason);
};

struct connection *connection_new(uv_loop_t *loop, const struct agent_settings *settings,
                                  const char *process, const struct connection_handlers *handlers,
                                  void *owner);
void connection_free(struct connection *connection);

/* Sends a heartbeat ("probe" on the wire), whose echo gives a clock sample. */
void connection_send_heartbeat(struct connection *connection);

/* When the coordinator wants the next one; each echo may change that. NEVER_NS while the agent is
 * not admitted. */
int64_t connection_heartbeat_due_ns(const struct connection *connection);

/* Estimates the coordinator's clock. False until there are enough samples to trust the estimate. */
bool connection_clock(const struct connection *connection, struct clock_estimate *estimate);
