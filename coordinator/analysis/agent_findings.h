/* coordinator/analysis/agent_findings.h: the findings about a run's agents. However many agents
 * have the same trouble, it takes one finding. */
#pragma once

#include "coordinator/analysis/summary.h"
#include "coordinator/store/run_events.h"

void find_lost_agents(struct summary *summary);
void find_absent_regions(struct summary *summary);
void find_overloaded_agents(struct summary *summary);
void find_held_back_load(struct summary *summary, const struct run_events *events);
void find_uncertain_timing(struct summary *summary);
void find_uncertain_clocks(struct summary *summary);
