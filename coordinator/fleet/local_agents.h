/* coordinator/fleet/local_agents.h: agents inside this process. They dial the hub as any other
 * agent does, but over a Unix socket in a folder that only this user can enter. */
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

/* Makes the folder, and sets `address`. */
bool local_agents_make_address(struct local_agents *local, struct error *error);

/* Starts an agent, which is named after its region. `on_exit` is as for agent_new. */
bool local_agents_add(struct local_agents *local, uv_loop_t *loop, struct agent_settings settings,
                      loop_handler *on_exit, void *owner, struct error *error);

/* Frees the agents, and removes the folder. */
void local_agents_close(struct local_agents *local);
