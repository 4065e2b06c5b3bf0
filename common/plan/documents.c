#include "common/plan/documents.h"

#include "common/json_fields.h"

bool plan_sends_queries(const struct plan *plan)
{
    return field_flag(json_object_get(plan->document, "prompt"), "has_query");
}

bool plan_has_whole_requests(const struct plan *plan)
{
    return field_flag(json_object_get(plan->document, "prompt"), "has_whole_requests");
}

double plan_request_tokens(const struct plan *plan, double tokens)
{
    double documents = (double)plan->prompt.documents;
    bool is_whole = plan->prompts ? plan_has_whole_requests(plan) : !plan->prompt.tokens;
    double query_tokens = plan_sends_queries(plan) ? QUERY_WORDS * documents : 0;
    return (is_whole ? tokens : tokens * documents) + query_tokens;
}
