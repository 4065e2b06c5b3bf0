/* agent/llm/request_headers.h: the headers of one target's requests. */
#pragma once

#include "agent/llm/client.h"

/* Makes those that all of the client's requests have in common. */
bool request_headers_prepare(struct llm_client *client, const char *region, struct error *error);

/* Gives one request its headers, with the current key or a signature. Call it just before sending,
 * once the request has its URL and body. */
void request_headers_set(const struct llm_client *client, const struct request_names *names,
                         struct aws_body_hash body_hash, struct http_request *request);
