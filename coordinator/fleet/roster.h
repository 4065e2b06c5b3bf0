/* coordinator/fleet/roster.h: the agents that take part in a run, and each one's share. */
#pragma once

#include "coordinator/fleet/division.h"
#include "coordinator/fleet/hub.h"

struct seat {
    char process[RANDOM_ID_BYTES];
    struct identity identity; /* its name is made unique within the run */
    struct share share;
};

struct roster {
    struct plan plan;
    struct seat *seats; /* by region, then name */
    size_t count;
    size_t spare_count; /* agents that were there and got no share */
};

struct muster {
    size_t idle_agents;
    const char *missing_region; /* borrowed from the spec, or NULL */
};

/* Who could take a run now: connected, with a settled clock and no other run. */
struct muster roster_muster(struct hub *hub, const struct spec *spec);

/* From those agents. Call roster_fini whether or not it succeeds. */
bool roster_init(struct roster *roster, struct hub *hub, const struct spec *spec,
                 struct error *error);
void roster_fini(struct roster *roster);

/* NULL if the process has no seat. */
const struct seat *roster_find(const struct roster *roster, const char *process);
