/* coordinator/fleet/division.h: divides a spec's load among the agents that are there. No I/O. */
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
const char *division_missing_region(const struct spec *spec, const struct candidate *candidates,
                                    size_t count);

/* Makes the plan for this fleet, and each candidate's share. No region may be missing. It fails if
 * a region would get nothing. Call plan_fini whether or not it succeeds. */
bool division_make(const struct spec *spec, struct candidate *candidates, size_t count,
                   struct plan *plan, struct error *error);
