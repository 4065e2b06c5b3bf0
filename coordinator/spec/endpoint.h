/* coordinator/spec/endpoint.h: from what a user pasted to the URLs that agents call.
 *
 * It takes a bare host, a base or a full endpoint, and keeps any query. No I/O. */
#pragma once

#include "agent/agent.h"
#include "common/buffer.h"
#include "common/error.h"
#include "coordinator/spec/cloud_host.h"

struct endpoint {
    const char *api; /* its name */
    struct buffer url;
    struct buffer models_url;
    struct buffer model; /* where the URL names one, as Gemini's and Azure's may */
    struct cloud_host host;
    bool is_azure; /* it is OpenAI's API as Azure serves it */
    bool is_openai;
};

/* `api` is one of agent_api_names(), or NULL to go by the URL. An error never quotes the URL, which
 * may hold a secret. Call endpoint_fini whether or not it succeeds. */
bool endpoint_init(struct endpoint *endpoint, const char *pasted, const char *api, bool stream,
                   struct error *error);
void endpoint_fini(struct endpoint *endpoint);
