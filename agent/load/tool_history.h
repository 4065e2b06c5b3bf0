/* agent/load/tool_history.h: keeps an answer's tool calls in a live conversation. No I/O. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"

/* Gives the calls, as in struct llm_result, to the last message, which is the answer. Then it
 * appends a made-up result for each, and a short answer to those: some servers and chat templates
 * refuse a user's message straight after a result. */
void tool_history_add(json_t *messages, json_t *calls);

/* NULL unless the text is a list of calls. The caller owns the result. */
json_t *tool_history_parse_calls(struct span calls);
