/* agent/load/preflight_request.h: what the preflight's requests hold.
 *
 * Each has the same parts as a request of the run, so that the server adds the same tokens: the
 * same kinds of message, or one document and any query. No I/O. */
#pragma once

#include "agent/llm/client.h"

enum {
    PREFLIGHT_SHORT_WORDS = 8
};

/* The length of prompt, or of one document, at which tokens per word are measured. */
int64_t preflight_tokens_to_fit(const struct plan *plan);

/* The mean limit; if each row of a file has its own, the longest among the first rows. 0 for a plan
 * that sends documents. */
int64_t preflight_usual_output_tokens(const struct plan *plan);

/* Of a request's system prompt or query; 0 if it has neither. */
int64_t preflight_other_words(const struct plan *plan);

/* A call whose message or document has that many random words. The caller sets its limits. */
struct llm_call preflight_call(const struct llm_client *client, const struct plan *plan,
                               const char *request_id, int64_t words, int64_t output_limit);
