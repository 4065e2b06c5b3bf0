/* agent/control/job_keys.h: the changing keys of one job's targets, as the coordinator sends them.
 *
 * They go straight into each target's history, where every measuring loop finds them. */
#pragma once

#include "common/plan/plan.h"
#include "common/random.h"

/* A zeroed struct is for a plan whose keys do not change. */
struct job_keys {
    struct plan *plan;
    char version[RANDOM_ID_BYTES]; /* the coordinator's name for the latest; empty if none came */
};

/* From a "prepare" message, before any other thread has the plan. Fails unless it has keys for each
 * target that needs some. Call job_keys_fini whether or not it succeeds. */
bool job_keys_init(struct job_keys *keys, struct plan *plan, const json_t *prepare,
                   struct error *error);

/* Once no other thread has the plan, and its captures have been sent. */
void job_keys_fini(struct job_keys *keys);

/* From a "keys" message. A target that it has no valid keys for keeps its own. */
void job_keys_take(struct job_keys *keys, const json_t *message);
