/* agent/llm/dialects/anthropic_request.h: writes a request of Anthropic's Messages API. */
#pragma once

#include "agent/llm/dialect.h"

extern const struct field_rule ANTHROPIC_FIELD_RULES[];

json_t *anthropic_write_body(const struct llm_request *request);
json_t *anthropic_write_vertex_body(const struct llm_request *request);
void anthropic_complete_body(json_t *body);
