/* agent/agent.h: an agent dials a coordinator, sends the load that it is given, and delivers every
 * result exactly once. The coordinator embeds one through this header, and includes no other from
 * agent/.
 *
 * It opens no port. It talks to the coordinator on the given loop, and times each run on a thread
 * of its own. */
#pragma once

#include <uv.h>

#include "agent/control/settings.h"
#include "common/api.h"
#include "common/event_loop.h"

/* The LLM APIs that an agent speaks, in the order that users see; the first is the default. NULL
 * past the last, or for a name that this version does not know. */
const struct api *agent_api_at(size_t index);
const struct api *agent_api_named(const char *name);

/* Their names in the same order; NULL-terminated. */
const char *const *agent_api_names(void);

struct agent;

/* `on_exit` is called once: after agent_shut_down, or when the coordinator refuses the agent for
 * good. */
struct agent *agent_new(uv_loop_t *loop, const struct agent_settings *settings,
                        loop_handler *on_exit, void *owner, struct error *error);

/* Cancels its load, but lets a probe's requests in flight finish for a few seconds. Then it
 * delivers what it can within a few more; the rest stays in the spool. */
void agent_shut_down(struct agent *agent);

bool agent_has_joined(const struct agent *agent);

/* Why the coordinator refused it, or NULL. */
const char *agent_refusal(const struct agent *agent);

/* Cancels any load, and waits until it has stopped. Do not call it from `on_exit`. */
void agent_free(struct agent *agent);
