/* common/api.h: describes one LLM API: its name, its URLs, and what it can do.
 *
 * Each API is described once, in its file under agent/llm/dialects/. The coordinator finds the
 * descriptions through agent/agent.h. Code asks for a capability, and never compares names. */
#pragma once

#include <stdbool.h>

/* Stands for the model's name in a URL, until an agent knows the name. */
#define MODEL_IN_URL "~model~"

/* A request goes to BASE + version + call. */
struct api_paths {
    const char *version;     /* such as "/v1"; added to a base that has no path */
    bool always_has_version; /* it is also added to any other base that does not end with it */
    const char *call;        /* NULL if the user's URL is used just as it is */
    const char *models;      /* takes the place of `call`, to list the server's models */

    /* The rest may be NULL. */
    const char *unstreamed_call; /* takes the place of `call` for an answer that is not streamed */
    const char *stream_query;    /* a query parameter that a streamed answer needs */

    /* What tells a pasted URL of this API from others, where ending with `call` does not. If `call`
     * holds MODEL_IN_URL, it may stand anywhere after the model, in any case; otherwise it is the
     * path's end. */
    const char *signature;
};

struct api {
    const char *name; /* in specs, plans and reports */
    struct api_paths paths;
    const char *key_header; /* the key is appended to this */

    /* These may be NULL. */
    const char *host;            /* a provider whose bare address means this API */
    const char *compatible_base; /* but a base there that ends with this means the default API */
    const char *vllm_backend;    /* its name in `vllm bench serve`, if that differs */

    /* The user's `body` is the whole request, so ttfleet manages none of its fields. */
    bool uses_body_template;

    /* A prompt file's tools and other OpenAI fields may be added to the request. */
    bool takes_prompt_fields;

    /* Servers differ on whether the output limit is max_tokens or max_completion_tokens. */
    bool has_two_limit_fields;

    /* Its answers are not parsed: each read from the socket counts as one token. */
    bool has_opaque_answers;
};
