/* agent/control/settings.h: how the owner of a machine has set up its agent, whether that is a
 * program or embedded in the coordinator. */
#pragma once

#include <jansson.h>

#include "common/address.h"
#include "common/credentials.h"
#include "common/input/options.h"

/* The owner's limits, which no coordinator can override. A zeroed struct allows everything. */
struct agent_policy {
    const json_t *allowed_hosts; /* patterns such as "*.example.com" or "host:8000" */
    int64_t max_streams;
    double max_rate;
    bool refuses_capture;
};

/* What it points to must outlive the agent. */
struct agent_settings {
    struct address coordinator;
    const struct credentials *credentials; /* NULL for no TLS */
    const char *name;
    const char *region;
    const char *timezone;     /* an IANA name, or NULL */
    const char *state_folder; /* NULL keeps undelivered results in memory only */
    int64_t workers;          /* the most measuring loops for each run; 0 is as 1 */
    struct agent_policy policy;
    bool quiet;
};

extern const char *const WORKERS_CHOICES[];

/* Leaves the value alone when --workers is not given. */
bool agent_read_workers(int64_t *workers, const struct options *options, struct error *error);

/* --timezone, --state, --workers and the policy. The settings borrow from the options and the
 * buffer. */
extern const struct option_rule AGENT_FLAGS[];
bool agent_read_flags(struct agent_settings *settings, struct buffer *state_folder,
                      const struct options *options, struct error *error);
