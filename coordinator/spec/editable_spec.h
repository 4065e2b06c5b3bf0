/* coordinator/spec/editable_spec.h: a spec that was compiled before, made ready to be edited and
 * submitted again. It holds no secret, and says where one was masked. */
#pragma once

#include <jansson.h>

/* Gives "spec", "yaml" and "masked", as the API has them. `written` need not be masked. `plan` was
 * compiled from it, and may be partial or NULL. The caller owns the result. */
json_t *editable_spec_describe(const json_t *written, const json_t *plan);

/* A preset may derive counts from the concurrency. The spec of a sweep over that holds those of its
 * first step, which would then go to every step. So this removes them from `written`, unless one
 * of `step_plans`, an array, shows that the user gave them. */
void editable_spec_remove_derived_counts(json_t *written, const json_t *step_plans);
