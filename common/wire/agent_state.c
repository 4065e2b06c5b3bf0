#include "common/wire/agent_state.h"

#include "common/text.h"

static const char *const STATE_NAMES[] = {
    [AGENT_WORKING] = "working",
    [AGENT_DONE] = "done",
    [AGENT_STOPPED] = "stopped",
    [AGENT_REACHED_LIMIT] = "limit",
    [AGENT_REFUSED] = "refused",
    [AGENT_FAILED] = "failed",
    [AGENT_LEASE_EXPIRED] = "lease",
    [AGENT_SHUT_DOWN] = "shutdown",
    [AGENT_SPOOL_FAILED] = "spool",
    [AGENT_STARTED_LATE] = "late",
    [AGENT_LOST] = "lost",
    [AGENT_ABSENT] = "absent",
    [AGENT_STATE_UNKNOWN] = "unknown",
    NULL,
};

static const char *const LIMIT_NAMES[] = {
    [LIMIT_NONE] = "",
    [LIMIT_TOKENS] = "token",
    [LIMIT_COST] = "cost",
    NULL,
};

const char *agent_state_name(enum agent_state state)
{
    return STATE_NAMES[state];
}

enum agent_state agent_state_named(const char *name)
{
    int index = text_index(STATE_NAMES, name);
    return index < 0 ? AGENT_STATE_UNKNOWN : (enum agent_state)index;
}

bool agent_state_leaves_share(enum agent_state state)
{
    return state == AGENT_SHUT_DOWN || state == AGENT_LEASE_EXPIRED || state == AGENT_LOST;
}

const char *limit_kind_name(enum limit_kind limit)
{
    return LIMIT_NAMES[limit];
}

enum limit_kind limit_kind_named(const char *name)
{
    int index = text_index(LIMIT_NAMES, name);
    return index < 0 ? LIMIT_NONE : (enum limit_kind)index;
}
