/* coordinator/import/otel_attributes.h: the attributes of an OpenTelemetry span, and the prompt
 * that those of the GenAI conventions describe. */
#pragma once

#include "coordinator/import/log_prompt.h"
#include "coordinator/import/reading.h"

/* Name -> plain JSON value, from OTLP's list of typed values or from such an object. The caller
 * owns the result. */
json_t *otel_attributes_of(const json_t *span);

/* The value of the first of the NULL-terminated names that is set, which is noted under the role;
 * or NULL. */
json_t *otel_attributes_take(const json_t *attributes, const char *const *names,
                             enum field_role role, struct reading *reading);

/* Reads `gen_ai.input.messages` and its neighbours, or the older `gen_ai.prompt.N.*`. Parts get the
 * forms that chat_parts.h knows. */
void otel_attributes_take_prompt(const json_t *attributes, struct log_prompt *prompt,
                                 struct reading *reading);
