/* coordinator/serve/run_preview.h: what a compiled spec would send and spend, as POST /check gives
 * it. No I/O. */
#pragma once

#include "coordinator/run/sweep_steps.h"

struct run_preview {
    const struct spec *spec;         /* of a single run, or of a sweep's first step */
    const struct sweep_steps *sweep; /* NULL for a single run */
    const json_t *connected_regions; /* has as keys those that have an agent */
};

/* Sets "estimate", "workload" and "warnings". It fails if the load cannot be divided among the
 * regions. */
bool run_preview_describe(const struct run_preview *preview, json_t *fields, struct error *error);
