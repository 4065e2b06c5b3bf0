/* agent/control/policy.h: whether this agent will take a share, decided before any connection. */
#pragma once

#include "agent/control/settings.h"
#include "agent/load/assignment.h"
#include "common/url_origin.h"

/* Checks the owner's rules and the open-file limit, less the streams that other runs have taken,
 * and sets the assignment's own. */
bool policy_admit(const struct agent_policy *policy, int64_t open_file_limit, int64_t streams_taken,
                  struct assignment *assignment, struct error *error);

bool policy_allows_host(const struct agent_policy *policy, const struct url_origin *origin);
