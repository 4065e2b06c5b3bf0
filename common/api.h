/* common/api.h: describes one LLM API: its name, its URLs, and what it can do.
 *
 * Each API is described once, in its file under agent/llm/dialects/. The coordinator finds the
 * descriptions through agent/agent.h. Code asks for a capability, and never compares names. */
#pragma once

#include <jansson.h>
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
    const char *other_call;      /* another name for `call`, which a pasted URL keeps */
    const char *stream_query;    /* a query parameter that a streamed answer needs */

    /* What tells a pasted URL of this API from others, where ending with `call` does not. If `call`
     * holds MODEL_IN_URL, it may stand anywhere after the model, in any case; otherwise it is the
     * path's end. */
    const char *signature;
};

/* What a prompt's messages may hold beside text, as bits. Prompts are in the chat API's form. */
enum prompt_content {
    CONTENT_IMAGE_DATA = 1 << 0,
    CONTENT_IMAGE_URL = 1 << 1,
    CONTENT_DOCUMENT_DATA = 1 << 2,
    CONTENT_LATE_SYSTEM = 1 << 3,     /* a system message among the others */
    CONTENT_TOOL_MESSAGES = 1 << 4,   /* calls and their results */
    CONTENT_LOOSE_ARGUMENTS = 1 << 5, /* a call's arguments that are not a JSON object */
    CONTENT_UNPAIRED_CALL = 1 << 6,   /* a call or a result with no id */
    CONTENT_OTHER = 1 << 7,           /* such as audio; only the chat API's own form carries it */
    CONTENT_ANY = (1 << 8) - 1,
};

/* How one of the chat API's request fields is said in another API. */
struct field_rule {
    const char *name;
    const char *path; /* where it goes, as keys joined by dots; NULL if it has no equivalent */

    /* Gives a new reference, or NULL if this value has no equivalent. Without the function, the
     * value stays as it is. */
    json_t *(*translate)(json_t *value);
};

/* What a request asks for. All but the first send documents, and get one whole answer that has no
 * tokens. */
enum call_kind {
    CALL_GENERATION,
    CALL_EMBEDDINGS,
    CALL_RERANK,
};

struct api {
    const char *name; /* in specs, plans and reports */
    enum call_kind kind;
    struct api_paths paths;
    const char *key_header; /* the key is appended to this */

    /* These may be NULL. */
    const char *host;            /* a provider whose bare address means this API */
    const char *compatible_base; /* but a base there that ends with this means the default API */
    const char *vllm_backend;    /* its name in `vllm bench serve`, if that differs */

    /* Where a request may hold the output limit, as keys joined by dots; NULL-terminated. NULL if
     * the API uses a body template. */
    const char *const *limit_paths;
    int least_output_limit; /* it rejects a lower one; may be 0 */

    /* The user's `body` is the whole request, so ttfleet manages none of its fields. */
    bool uses_body_template;

    unsigned carries; /* the bits of enum prompt_content that it can send */

    /* For a prompt's tools and other request fields. It ends with a zeroed rule, and may be NULL.
     */
    const struct field_rule *field_rules;
    bool takes_unlisted_fields; /* as they are */

    /* Servers differ on whether the output limit is max_tokens or max_completion_tokens. */
    bool has_two_limit_fields;

    /* It caches a prompt only up to the end of a part that has "cache_control". */
    bool caches_only_marks;

    /* Its answers are not parsed: each read from the socket counts as one token. */
    bool has_opaque_answers;
};

enum {
    PATH_KEY_BYTES = 32
};

/* Takes the first key off a path of keys joined by dots; false if none is left. */
bool api_path_take_key(const char **path, char key[PATH_KEY_BYTES]);

/* A prompt's request fields as the API takes them, in a new object that shares values with
 * `fields`. NULL if one has no equivalent; `*refused` is then its name. A field that only states
 * the default needs none. */
json_t *api_translate_fields(const struct api *api, json_t *fields, const char **refused);
