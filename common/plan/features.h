/* common/plan/features.h: keeps an older agent from running a newer plan wrongly.
 *
 * An agent ignores the fields that it does not know. Where ignoring one would change the load or
 * the results, the plan names that feature in its "needs", and an agent refuses a plan that needs
 * a feature it does not know. One table serves both ends. No I/O. */
#pragma once

#include "common/plan/plan.h"

/* A table of these ends with a zeroed entry. */
struct plan_feature {
    const char *name; /* goes over the wire, so it never changes once released */
    bool (*is_used)(const struct plan *plan);
};

/* The features that this version has and 0.1.0 lacks. */
extern const struct plan_feature PLAN_FEATURES[];

/* For the coordinator: lists the features that the plan uses in its document's "needs". A plan that
 * uses none gets no such field. */
void plan_write_needs(struct plan *plan, const struct plan_feature *features);

/* For an agent: fails, naming the feature, if the document needs one that is not in the table. Call
 * it before plan_init, which may not understand such a document. */
bool plan_check_needs(const json_t *document, const struct plan_feature *features,
                      struct error *error);
