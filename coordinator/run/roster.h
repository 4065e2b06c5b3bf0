/* coordinator/run/roster.h: the agents that take part in a run, and each one's share. */
#pragma once

#include "coordinator/fleet/hub.h"
#include "coordinator/run/partition.h"
#include "coordinator/run/quorum.h"
#include "coordinator/run/run_state.h"
#include "coordinator/store/stored_run.h"

struct participant {
    char process[RANDOM_ID_BYTES];
    struct identity identity; /* its name is made unique within the run */
    char timezone[NAME_BYTES];
    struct share share;
};

struct roster {
    struct plan plan;                 /* made for these agents */
    struct participant *participants; /* by region, then name */
    size_t count;
    size_t spare_count; /* agents that were free, and got no share */
};

/* An agent is free once it has measured its clock offset, if it has no other run. For a shared run
 * it needs only room for one more. */
struct agent_counts roster_count_agents(struct hub *hub, const struct spec *spec);

/* Divides the spec's load among the free agents. Call roster_fini whether or not it succeeds. */
bool roster_init(struct roster *roster, struct hub *hub, const struct spec *spec,
                 struct error *error);

/* From a stored run: the participants have no shares, and the plan has no secrets. Call roster_fini
 * whether or not it succeeds. */
bool roster_restore(struct roster *roster, const struct stored_run *run, struct error *error);

/* Rebuilds the state of the same run, which a stopped `serve` left in the store. `state` is new,
 * and has the roster's participants in the same order. `wall_lead_ns` is from clock_wall_lead_ns.
 */
void roster_restore_state(struct run_state *state, const struct roster *roster,
                          const struct stored_run *run, int64_t wall_lead_ns, int64_t now_ns);

void roster_fini(struct roster *roster);

/* -1 if that agent process does not take part. */
ptrdiff_t roster_index_of(const struct roster *roster, const char *process);

bool roster_has_region(const struct roster *roster, const char *region);
