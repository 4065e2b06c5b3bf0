/* agent/llm/dialects/bedrock_request.h: the requests of Bedrock's Converse API. */
#pragma once

#include "agent/llm/dialect.h"

json_t *bedrock_write_body(const struct llm_request *request);
extern const struct field_rule BEDROCK_FIELD_RULES[];
