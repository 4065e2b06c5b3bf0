/* agent/llm/access_advice.h: what the user should try when a server will not let a request in. */
#pragma once

#include "agent/llm/client.h"

/* For an HTTP status of 400, 401 or 403: the end of a sentence, which may be empty. */
const char *access_advice(const struct llm_client *client, long http_status);
