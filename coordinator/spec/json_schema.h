/* coordinator/spec/json_schema.h: the table of spec keys as a JSON Schema, for editors and forms.
 *
 * It accepts every valid spec, and rejects unknown keys and values of the wrong form. Rules that
 * join several keys are left to the compiler. */
#pragma once

#include <jansson.h>

/* The caller owns the result. */
json_t *json_schema_of_spec(void);
