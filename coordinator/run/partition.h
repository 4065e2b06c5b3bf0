/* coordinator/run/partition.h: divides a spec's load among the agents that are there. No I/O. */
#pragma once

#include "common/plan/plan.h"
#include "common/plan/share.h"
#include "coordinator/spec/spec.h"

struct candidate {
    const char *region;
    bool takes_part; /* not if the spec leaves out its region, or its region has too few users */
    struct share share;
};

/* The first region of the spec that no candidate is in, or NULL. */
const char *partition_missing_region(const struct spec *spec, const struct candidate *candidates,
                                     size_t count);

/* Makes the plan for this fleet, and each candidate's share. A missing region's share goes to
 * nobody. It fails if a region would get nothing. Call plan_fini whether or not it succeeds. */
bool partition_make(const struct spec *spec, struct candidate *candidates, size_t count,
                    struct plan *plan, struct error *error);

/* The same for one agent in each region of the spec or, if it names none, in each of `count`
 * regions. The candidates have room for MAX_REGIONS; plan->region_count of them are set. */
bool partition_suppose(const struct spec *spec, size_t count, struct candidate *candidates,
                       struct plan *plan, struct error *error);
