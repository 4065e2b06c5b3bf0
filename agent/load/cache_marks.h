/* agent/load/cache_marks.h: finds out in the preflight whether a model takes the cache marks that
 * the run would send, for an API where only some do. No I/O. */
#pragma once

#include "agent/llm/client.h"

/* Gives a request of the preflight the kinds of mark that the run's may have. */
void cache_marks_try(const struct llm_client *client, const struct plan *plan,
                     struct llm_request *request);

/* True if the answer refuses them. The client then sends no more, so the request is worth sending
 * again. */
bool cache_marks_learn(struct llm_client *client, const struct llm_result *result);
