/* coordinator/run/roster.h: the agents that take part in a run, and each one's share. */
#pragma once

#include "coordinator/fleet/hub.h"
#include "coordinator/run/partition.h"
#include "coordinator/run/quorum.h"
#include "coordinator/store/stored_run.h"

struct participant {
    char process[RANDOM_ID_BYTES];
    struct identity identity; /* its name is made unique within the run */
    char timezone[NAME_BYTES];
    struct share share;
};

struct roster {
    struct plan plan;
    struct participant *participants; /* by region, then name */
    size_t count;
    size_t spare_count; /* agents that were there and got no share */
};

/* An agent can take a run if its clock is settled and it has no other run, or, for a shared run,
 * room for one more. */
struct agent_counts roster_count_agents(struct hub *hub, const struct spec *spec);

/* From the agents that can take it. Call roster_fini whether or not either succeeds. */
bool roster_init(struct roster *roster, struct hub *hub, const struct spec *spec,
                 struct error *error);

/* From a stored run. The seats have no shares, and the plan has no secrets. */
bool roster_restore(struct roster *roster, const struct stored_run *run, struct error *error);

void roster_fini(struct roster *roster);

/* -1 if that agent process does not take part. */
ptrdiff_t roster_index_of(const struct roster *roster, const char *process);

bool roster_has_region(const struct roster *roster, const char *region);
