/* common/plan/documents.h: what a plan for embeddings or rerank says about its requests.
 *
 * All of a plan's targets make the same kind of call. A given prompt is one turn whose messages are
 * documents, and it may have a "query". No I/O. */
#pragma once

#include "common/plan/plan.h"

enum {
    QUERY_WORDS = 8 /* of a query that is made up */
};

static inline bool plan_sends_documents(const struct plan *plan)
{
    return plan->prompt.documents > 0;
}

/* Whether its requests rank their documents against a query. */
bool plan_sends_queries(const struct plan *plan);

/* Whether each given prompt is a whole request. If not, a request takes several in a row. */
bool plan_has_whole_requests(const struct plan *plan);

/* The input tokens of a request, from those of what the plan has for it: a drawn length, a given
 * prompt, or a trace's row. Servers count a query once for each document. */
double plan_request_tokens(const struct plan *plan, double tokens);
