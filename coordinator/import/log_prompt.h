/* coordinator/import/log_prompt.h: what a log shows of one request's prompt, in the form of
 * whichever API it went to. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/buffer.h"

/* A zeroed struct is a prompt that the log does not show. It owns its members. */
struct log_prompt {
    json_t *messages;
    json_t *system;
    json_t *fields; /* `tools`, `tool_choice` and `response_format` */
};

/* Takes what the value has: a user's text, a list of messages, or a whole request, the last two
 * also as JSON text. Text that was redacted, and JSON that was cut short, add nothing. */
void log_prompt_add(struct log_prompt *prompt, json_t *value);

/* Each accepts NULL, and leaves what the prompt has already. */
void log_prompt_set_system(struct log_prompt *prompt, json_t *value);
void log_prompt_set_field(struct log_prompt *prompt, const char *name, json_t *value);

/* Sets those of the fields that an object of request parameters has. */
void log_prompt_set_fields(struct log_prompt *prompt, const json_t *parameters);

bool log_prompt_has_text(const struct log_prompt *prompt);
void log_prompt_fini(struct log_prompt *prompt);

/* The list or object in a text that holds JSON, or else the value. The caller owns it. */
json_t *log_value_parsed(json_t *value);

/* Visits the texts of a value, or of a prompt, in the order in which a model reads them. `bytes` is
 * the text's length, except for an image or a sound, which counts as a text of its usual tokens. */
struct text_visitor {
    void (*visit)(void *owner, struct span text, size_t bytes);
    void *owner;
};
void log_value_visit(const json_t *value, const struct text_visitor *visitor);
void log_prompt_visit(const struct log_prompt *prompt, const struct text_visitor *visitor);

/* At four bytes a token; 0 without text. */
int32_t log_value_estimate_tokens(const json_t *value);
int32_t log_prompt_estimate_tokens(const struct log_prompt *prompt);
