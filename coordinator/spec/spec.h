/* coordinator/spec/spec.h: a spec, checked and compiled. docs/spec.md is its reference.
 *
 * Compiling reads API keys from the environment, and reads the files that the spec names, so that
 * agents need neither. */
#pragma once

#include <stdint.h>

#include "common/plan/attachment.h"
#include "coordinator/spec/document.h"

/* What stops a run early. */
struct limits {
    double tokens;         /* 0 for no limit */
    double cost;           /* 0 for no limit */
    bool watches_errors;   /* the two members below apply */
    double error_share;    /* of requests, that may fail */
    int64_t errors_for_ns; /* how long it may be exceeded; 0 judges the whole run so far */
};

/* When a schedule's alerts fire and clear; see alert/alert_state.h. */
struct alert_rules {
    int64_t after; /* these two count runs in a row */
    int64_t clear_after;
    int64_t regions;   /* in which a target must fail */
    int64_t remind_ns; /* 0 for never */
};

/* How many requests of the prompt file or the trace have an output length of their own. */
struct file_lengths {
    int64_t given;
    int64_t missing;
};

struct spec {
    json_t *shown;                 /* as written, with flags applied and secrets masked */
    json_t *plan;                  /* as common/plan/plan.h reads it; spec_plan_for completes it */
    struct attachment *attachment; /* the prompts or the trace, or NULL; copies share it */
    json_t *regions;               /* name -> whole weight; NULL for all that are connected */
    json_t *key_sources;           /* target -> as in key_source.h; never stored or sent */
    bool per_region;               /* each region gets the whole load, and not a share of it */
    bool one_user_a_region;        /* the spec states no concurrency and no rate */
    bool is_shared;                /* it does not wait for other runs on its agents */
    bool has_optional_fields;      /* in the attachment's prompts, until they are settled */
    struct limits limits;
    struct alert_rules alerts;
    struct file_lengths file_lengths;
};

/* Masks the document's secrets as it goes. Call spec_fini whether or not it succeeds. */
bool spec_compile(struct spec *spec, struct document *document, struct error *error);
void spec_init_copy(struct spec *spec, const struct spec *original);
void spec_fini(struct spec *spec);

/* A copy of the plan, completed for a fleet of this many regions. The caller owns it. */
json_t *spec_plan_for(const struct spec *spec, size_t region_count);
