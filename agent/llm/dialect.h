/* agent/llm/dialect.h: one LLM API: how to write a request, and how to read one event of the
 * answer.
 *
 * To add one, write a file in dialects/ that defines a `struct dialect` with its `struct api`, and
 * list it in dialect.c. */
#pragma once

#include <jansson.h>

#include "agent/llm/request_names.h"
#include "agent/llm/response_stats.h"
#include "common/api.h"
#include "common/error.h"

/* Where servers of one API disagree. The preflight corrects these. */
struct quirks {
    bool uses_max_completion_tokens;
    bool rejects_stream_options;
    bool rejects_cache_marks;
    bool calls_documents_texts; /* in a request to rerank */
};

/* The name of the chat API's field for the output limit. */
const char *quirks_limit_field(const struct quirks *quirks);

/* One request, independent of any API. The system prompt and the messages' texts may hold
 * references to `encoded` (common/json_writer.h), so a dialect only joins and moves them, and makes
 * strings of them with jansson's `_nocheck` functions. */
struct llm_request {
    struct request_names names;
    const char *model;
    const char *system; /* may be empty */
    json_t *messages;   /* [{"role", "content"}], in the chat API's form */
    json_t *fields;     /* the prompt's tools and other request fields, in that form too; or NULL */
    json_t *documents;  /* in place of those three, for embeddings or a ranking: strings */
    const char *query;  /* for a ranking */
    struct span encoded;
    int64_t output_tokens;
    bool exact; /* ask the server not to stop before output_tokens */
    bool stream;
    bool caches_system; /* for APIs that cache only what is marked */
    bool caches_messages;
    struct quirks quirks;
    json_t *body_template;
};

/* How many vectors or scores an answer must have. */
struct expected_results {
    int64_t inputs;
    int64_t fewest; /* under `inputs` if the request asks only for the best */
};

struct dialect {
    const struct api *api;
    const char *fixed_header;    /* a whole line that every request has, or NULL */
    const char *model_list_key;  /* the array in its list of models; NULL if it needs no model */
    const char *model_name_key;  /* the name in each item of that array */
    bool model_is_optional;      /* a server that has no such list is asked without a model */
    bool may_reject_cache_marks; /* some of its models do, so the preflight tries them */

    /* Writes all but the prompt's fields, which the API's field_rules translate. */
    json_t *(*write_body)(const struct llm_request *request);

    /* Mends a body that has those fields, where they depend on each other. May be NULL. */
    void (*complete_body)(json_t *body);

    /* Gets each event that is a JSON object; errors of the usual shapes have already been noted.
     * NULL if the API has opaque answers, or takes documents. */
    void (*read_event)(struct response_stats *stats, const struct node *event);

    /* These two are for an API that takes documents. The first gives the list of results in the
     * outline of an answer (agent/stream/json_outline.h), or NULL if it is not of this API. */
    const struct node *(*find_results)(const struct node *answer);
    bool (*check_results)(const struct node *results, struct expected_results expected,
                          struct error *problem);
};

/* NULL if this version has none of that name. */
const struct dialect *dialect_named(const char *name);

/* In the order that users see; NULL past the last. */
const struct dialect *dialect_at(size_t index);

/* Their names in the same order; NULL-terminated. */
const char *const *dialect_names(void);

/* The request's body, before the target's `extra_body`. It shares values with the request, but no
 * object that can be reached through objects alone. */
json_t *dialect_write_body(const struct dialect *dialect, const struct llm_request *request);

/* A message in the chat API's form. Takes over the content. */
json_t *dialect_new_message(const char *role, json_t *content);

/* For dialects: a body that names the model and says whether to stream. */
json_t *dialect_begin_body(const struct llm_request *request);

/* For dialects: the system prompt as a first message, then the rest. */
json_t *dialect_messages_with_system(const struct llm_request *request);

/* For dialects: the whole conversation as one text, with blank lines between the messages. */
void dialect_append_transcript(struct buffer *out, const struct llm_request *request);
