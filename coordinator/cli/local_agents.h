/* coordinator/cli/local_agents.h: agents inside this process. They dial the hub like any other,
 * over IPC in a folder that only this user can enter. */
#pragma once

#include "agent/agent.h"

enum {
    MAX_LOCAL_AGENTS = 3
};

/* A zeroed struct has none, and may be closed. */
struct local_agents {
    struct buffer folder;
    struct address address; /* for the hub to listen on */
    struct agent *agents[MAX_LOCAL_AGENTS];
    size_t count;
};

bool local_agents_make_address(struct local_agents *local, struct error *error);

/* Its name is its region, which must outlive it. */
bool local_agents_add(struct local_agents *local, uv_loop_t *loop, const char *region,
                      struct error *error);

void local_agents_close(struct local_agents *local);
