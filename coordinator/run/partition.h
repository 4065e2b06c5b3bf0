/* coordinator/run/partition.h: divides a spec's load among the available agents. No I/O. */
#pragma once

#include "common/plan/plan.h"
#include "common/plan/share.h"
#include "coordinator/spec/spec.h"

/* One available agent. The caller sets its region, and zeroes the rest. */
struct candidate {
    const char *region;
    /* An agent is left out if its region is, or if its region has more agents than users. */
    bool takes_part;
    struct share share;
};

/* Makes the plan for these candidates, and each one's share. The load of a region that has no
 * candidate is not sent. It fails if a region would get no load. Call plan_fini whether or not it
 * succeeds. */
bool partition_make(const struct spec *spec, struct candidate *candidates, size_t count,
                    struct plan *plan, struct error *error);

/* The same for an imagined fleet, to preview a run: one agent in each region of the spec or, if
 * it names none, in each of `count` unnamed regions. `candidates` must have room for MAX_REGIONS,
 * and plan->region_count of them are set. */
bool partition_preview(const struct spec *spec, size_t count, struct candidate *candidates,
                       struct plan *plan, struct error *error);
