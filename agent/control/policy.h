/* agent/control/policy.h: decides whether this agent will take a share, before it connects to any
 * target. */
#pragma once

#include "agent/control/settings.h"
#include "agent/load/assignment.h"
#include "common/url_origin.h"

/* Checks the share against the owner's rules and the open-file limit, allowing for the streams that
 * other runs have taken. On success, sets the assignment's stream_limit and reserved_streams, and
 * lowers its workers to as many as the share can use. */
bool policy_admit(const struct agent_policy *policy, int64_t open_file_limit, int64_t streams_taken,
                  struct assignment *assignment, struct error *error);

bool policy_allows_host(const struct agent_policy *policy, const struct url_origin *origin);
