/* common/wire/agent_state.h: the state of an agent's part of a run, which is also why it ended.
 *
 * The names go over the wire in the `ended` event, into the store, and into the summary. */
#pragma once

#include <stdbool.h>

enum agent_state {
    AGENT_WORKING,

    /* End reasons, which the agent itself reports. */
    AGENT_DONE,
    AGENT_STOPPED, /* by the coordinator */
    AGENT_REACHED_LIMIT,
    AGENT_REFUSED, /* its owner's rules forbid the run */
    AGENT_FAILED,  /* in the preflight */
    AGENT_LEASE_EXPIRED,
    AGENT_SHUT_DOWN,
    AGENT_SPOOL_FAILED,
    AGENT_STARTED_LATE,

    /* What the coordinator concludes. */
    AGENT_LOST,
    AGENT_ABSENT, /* stands for a region that had no agent */

    AGENT_STATE_UNKNOWN, /* an end reason of a later version */
};

const char *agent_state_name(enum agent_state state);
enum agent_state agent_state_named(const char *name);

/* Whether an agent that ends so leaves a share that another could take over. */
bool agent_state_leaves_share(enum agent_state state);

/* The spending limit behind AGENT_REACHED_LIMIT. */
enum limit_kind {
    LIMIT_NONE,
    LIMIT_TOKENS,
    LIMIT_COST,
};

const char *limit_kind_name(enum limit_kind limit);

/* LIMIT_NONE for a name that this version does not know. */
enum limit_kind limit_kind_named(const char *name);
