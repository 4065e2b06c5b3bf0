/* agent/control/policy.h: whether this agent will take a share, decided before any connection. */
#pragma once

#include "agent/agent.h"
#include "agent/http/origin.h"
#include "agent/load/assignment.h"

/* Checks the owner's rules and the open-file limit, and sets the assignment's stream limit. */
bool policy_admit(const struct agent_policy *policy, int64_t open_file_limit,
                  struct assignment *assignment, struct error *error);

bool policy_allows_host(const struct agent_policy *policy, const struct origin *origin);
