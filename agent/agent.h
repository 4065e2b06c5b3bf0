/* agent/agent.h: an agent: it dials a coordinator, makes the load it is given, and delivers every
 * result once. This is all that the coordinator sees of it, to embed one.
 *
 * It opens no port. It talks on the given loop, and times each run on a thread of its own. */
#pragma once

#include <jansson.h>
#include <uv.h>

#include "common/address.h"
#include "common/api.h"
#include "common/credentials.h"
#include "common/event_loop.h"
#include "common/input/options.h"
#include "common/url_origin.h" /* its rules for addresses hold for the coordinator too */

/* The last word of the machine's owner. A zeroed struct allows everything. */
struct agent_policy {
    const json_t *allowed_hosts; /* patterns such as "*.example.com" or "host:8000" */
    int64_t max_streams;
    double max_rate;
};

/* What it points to must outlive the agent. */
struct agent_settings {
    struct address coordinator;
    const struct credentials *credentials; /* NULL for no TLS */
    const char *name;
    const char *region;
    const char *timezone;     /* an IANA name, or NULL */
    const char *state_folder; /* NULL keeps undelivered results in memory only */
    struct agent_policy policy;
    bool quiet;
};

/* --timezone, --state and the policy. The settings borrow from the options and the buffer. */
extern const struct option_rule AGENT_FLAGS[];
bool agent_read_flags(struct agent_settings *settings, struct buffer *state_folder,
                      const struct options *options, struct error *error);

/* The LLM APIs that an agent speaks, in the order that users see; the first is the default. NULL
 * past the last, or for a name that this version does not know. */
const struct api *agent_api_at(size_t index);
const struct api *agent_api_named(const char *name);

/* Their names in the same order; NULL-terminated. */
const char *const *agent_api_names(void);

struct agent;

/* `on_exit` comes once: after agent_shut_down, or when the coordinator refuses it for good. */
struct agent *agent_new(uv_loop_t *loop, const struct agent_settings *settings,
                        loop_handler *on_exit, void *owner, struct error *error);

/* Cancels its load, and delivers what it can within a few seconds; the rest stays in the spool. */
void agent_shut_down(struct agent *agent);

bool agent_has_joined(const struct agent *agent);

/* Why the coordinator refused it, or NULL. */
const char *agent_refusal(const struct agent *agent);

/* Cancels any load and waits for that. Not from inside `on_exit`. */
void agent_free(struct agent *agent);
