/* tests/simulation/jobs.h: stands in for agent/control/job.h and the load engine behind it.
 *
 * The real pacer, budget and lease decide what is sent. A request takes until the agent's next
 * tick, and is checked against the protocol's promises as it starts. */
#pragma once

#include "agent/control/settings.h"
#include "tests/simulation/world.h"

enum {
    TOKENS_PER_REQUEST = 20
};

bool jobs_exist(void);

/* For the caller to define: where the agent with these settings runs. */
struct machine *machine_of_agent(const struct agent_settings *settings);
