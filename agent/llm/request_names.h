/* agent/llm/request_names.h: what {{request_id}} and {{conversation}} stand for in one request.
 *
 * Both are made of letters, digits and dashes, so they are safe in a header and in JSON. */
#pragma once

#include "common/text.h"

struct request_names {
    char request_id[NAME_BYTES];
    char conversation[NAME_BYTES]; /* the same for all of its requests, and for no other's */
};

/* For a request that is a conversation of its own, such as the preflight's. */
struct request_names request_names_alone(const char *request_id);

void request_names_fill(const struct request_names *names, struct buffer *text);
