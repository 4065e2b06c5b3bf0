/* agent/llm/dialects/openai.h: what the chat and completions APIs have in common. */
#pragma once

#include "agent/llm/dialect.h"

/* A body with everything but the prompt. */
json_t *openai_begin_body(const struct llm_request *request, const char *limit_field);

/* Reads an event's usage, timings and finish reasons, and hands each choice to `read_choice`. */
void openai_read_event(struct response_stats *stats, const struct node *event,
                       void (*read_choice)(struct response_stats *, const struct node *));
