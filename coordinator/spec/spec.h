/* coordinator/spec/spec.h: a spec, checked and compiled. docs/spec.md is its reference.
 *
 * Compiling reads the keys from the environment and the files that the spec names, so that agents
 * need neither. */
#pragma once

#include <stdint.h>

#include "coordinator/spec/document.h"

struct limits {
    double tokens; /* 0 for none */
    double cost;
    bool watches_errors;
    double error_share;
    int64_t errors_for_ns; /* 0: judge the run so far */
};

struct spec {
    json_t *shown; /* as written, with flags applied and secrets masked */
    json_t *plan;  /* the document that common/plan/plan.h reads; see spec_plan_for */
    struct buffer attachment;
    json_t *regions; /* name -> whole weight; NULL for all that are connected */
    bool per_region;
    bool one_user_a_region; /* the spec states no concurrency and no rate */
    bool is_shared;         /* it does not wait for other runs on its agents */
    struct limits limits;
};

/* Masks the document's secrets as it goes. Call spec_fini whether or not it succeeds. */
bool spec_compile(struct spec *spec, struct document *document, struct error *error);
void spec_init_copy(struct spec *spec, const struct spec *original);
void spec_fini(struct spec *spec);

bool spec_has_prices(const struct spec *spec); /* on every target */

/* The plan's document for a fleet of this many regions. The caller owns it. */
json_t *spec_plan_for(const struct spec *spec, size_t region_count);
