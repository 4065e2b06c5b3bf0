/* agent/llm/model_discovery.h: asks a server which model it has, when the spec names none. */
#pragma once

#include "agent/llm/client.h"

struct discovery_failure {
    const char *text;
    enum request_status status; /* as a request that ended in the same way would have */
    int64_t http_status;        /* or UNKNOWN */
};

/* `failure` is NULL if the server lists exactly one model, which is then set in the client. */
typedef void model_discovery_handler(void *owner, const struct discovery_failure *failure);

void model_discovery_start(struct llm_client *client, int64_t connect_timeout_ns,
                           model_discovery_handler *handler, void *owner);
