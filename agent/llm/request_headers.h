/* agent/llm/request_headers.h: the headers of one target's requests. */
#pragma once

#include "agent/llm/client.h"

/* Makes those that all of the client's requests have in common. */
bool request_headers_prepare(struct llm_client *client, const char *region, struct error *error);

/* The headers for one request, which the request takes over. */
struct curl_slist *request_headers_for(const struct llm_client *client,
                                       const struct request_names *names);
