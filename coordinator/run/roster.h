/* coordinator/run/roster.h: the agents that take part in a run, and each one's share. */
#pragma once

#include <glib.h>

#include "common/plan/takeover.h"
#include "coordinator/fleet/hub.h"
#include "coordinator/run/partition.h"
#include "coordinator/run/quorum.h"
#include "coordinator/run/run_state.h"
#include "coordinator/store/stored_run.h"

struct participant {
    char source[RANDOM_ID_BYTES];  /* of its batches: its process, unless it is a successor */
    char process[RANDOM_ID_BYTES]; /* of its agent */
    struct identity identity;      /* its name is made unique within the run */
    char timezone[NAME_BYTES];
    struct share share;

    /* For a successor, which took the share over from an earlier participant. */
    struct takeover takeover;
    size_t predecessor;
};

struct roster {
    struct plan plan;                 /* made for these agents */
    struct participant *participants; /* by region, then name; then the successors */
    size_t count;
    size_t spare_count; /* agents that were free, and got no share */

    /* Each maps a copy of the text to the index of the latest participant that has it. */
    GHashTable *by_source;
    GHashTable *by_process;
    GHashTable *by_region;
};

/* An agent is free once it has measured its clock offset, if it has no other run and is neither
 * silent nor leaving. For a shared run it needs only room for one more. */
struct agent_counts roster_count_agents(struct hub *hub, const struct spec *spec);

/* Divides the spec's load among the free agents. Call roster_fini whether or not it succeeds. */
bool roster_init(struct roster *roster, struct hub *hub, const struct spec *spec,
                 struct error *error);

/* Appends a participant for that agent, with no share yet. Pointers to the others go stale. */
struct participant *roster_add_successor(struct roster *roster, const struct agent_info *agent,
                                         size_t predecessor);

/* Call it once that successor has its own source, so that the look-ups below find it. */
void roster_index_latest(struct roster *roster);

/* From a stored run: the participants of a probe have no shares, and the plan has no secrets.
 * Call roster_fini whether or not it succeeds. */
bool roster_restore(struct roster *roster, const struct stored_run *run, struct error *error);

/* Gives such a plan its secrets back, from the spec that it was made from. */
bool roster_restore_access(struct roster *roster, const struct spec *spec, struct error *error);

/* Rebuilds the state of the same run, which a stopped `serve` left in the store. `state` is new,
 * and has the roster's participants in the same order. `wall_lead_ns` is from clock_wall_lead_ns.
 */
void roster_restore_state(struct run_state *state, const struct roster *roster,
                          const struct stored_run *run, int64_t wall_lead_ns, int64_t now_ns);

void roster_fini(struct roster *roster);

/* -1 if no participant has that source. */
ptrdiff_t roster_index_of_source(const struct roster *roster, const char *source);

/* The latest participant of that agent process, or -1. */
ptrdiff_t roster_index_of_process(const struct roster *roster, const char *process);

bool roster_has_region(const struct roster *roster, const char *region);
