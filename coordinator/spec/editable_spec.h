/* coordinator/spec/editable_spec.h: a spec that was compiled before, made ready to be edited and
 * submitted again. It holds no secret, and says where one was masked. */
#pragma once

#include <jansson.h>

/* Gives "spec", "yaml" and "masked", as the API has them. `written` need not be masked. `plan` was
 * compiled from it, and may be partial or NULL. The caller owns the result. */
json_t *editable_spec_describe(const json_t *written, const json_t *plan);
