/* agent/llm/model_discovery.h: asks a server which model it has, when the spec names none. */
#pragma once

#include "agent/llm/client.h"

/* `failure` is NULL when the server lists exactly one model, which the caller then has. */
typedef void discovery_handler(void *owner, const char *failure);

void discovery_start(struct llm_client *caller, int64_t connect_timeout_ns,
                     discovery_handler *handler, void *owner);

/* What the user should try after this HTTP status, as the end of a sentence; may be empty. */
const char *discovery_advice(const struct llm_client *caller, long http_status);
