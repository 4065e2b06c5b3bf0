/* common/plan/given_prompt.h: what the user's own prompts hold, in the form that attachment.h
 * describes. No I/O. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

enum {
    MEDIA_TOKENS = 1500 /* about what hosted APIs count for a large image */
};

/* A rough count for messages or a request's fields, which may be NULL. An image, a sound or a
 * document counts as a fixed number, since its bytes say little about its tokens. */
double given_prompt_estimate_tokens(const json_t *value, double bytes_per_token);
