/* coordinator/fleet/known_agents.h: which agents `serve` has, and which have left, when and why.
 *
 * A new agent takes the place of one of its region that has left. If they have the same name, it
 * was restarted, and the old entry goes. Otherwise that is marked as replaced, as a pod is, unless
 * it was revoked. The list of those that left is bounded in age and length, but a region that has
 * no agent keeps its latest entry. Every change is stored. Times are Unix microseconds, which the
 * caller supplies. */
#pragma once

#include "coordinator/fleet/admission.h"
#include "coordinator/store/known_agents.h"

enum {
    DEPARTED_AGENT_DAYS = 7,
    MAX_DEPARTED_PER_REGION = 20,
    MAX_DEPARTED_AGENTS = 1000,
};

struct known_agents;

/* Reads the writer's store. The agents that were connected count as lost until they join again.
 * NULL on failure. */
struct known_agents *known_agents_load(struct writer *writer, struct error *error);
void known_agents_free(struct known_agents *known); /* accepts NULL */

void known_agents_join(struct known_agents *known, const struct agent_info *info, int64_t now_us);

struct departure {
    int64_t last_seen_us;
    bool said_goodbye;
    const char *reason; /* for people */
    bool was_revoked;
};

void known_agents_leave(struct known_agents *known, const char *process,
                        struct departure departure);

/* Stores that the connected agents were seen now, and drops the entries that are too old. Call it
 * regularly, and before stopping. */
void known_agents_tick(struct known_agents *known, int64_t now_us);

/* Drops those that have left and have that name or region, and gives their number. */
size_t known_agents_forget(struct known_agents *known, const char *name_or_region);

bool known_agents_has_connected(const struct known_agents *known, const char *region);

/* Free these with g_ptr_array_unref. What they hold is borrowed until the next change. */

/* Each struct known_agent that has left, by region, and within one the last seen first. */
GPtrArray *known_agents_departed(const struct known_agents *known);

/* The name of each region that has or had an agent, in order. */
GPtrArray *known_agents_regions(const struct known_agents *known);
