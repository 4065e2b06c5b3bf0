/* Cohere's rerank, as Jina, Voyage, vLLM, llama.cpp and Text Embeddings Inference also serve it: a
 * query and documents in, and a score for each out. */
#include "agent/llm/dialect.h"
#include "common/json_fields.h"
#include "common/plan/plan.h"

static json_t *write_body(const struct llm_request *request)
{
    json_t *body = json_object();
    if (request->model[0])
        field_set_text(body, "model", request->model);
    json_object_set_new(body, "query", json_string_nocheck(request->query));
    json_object_set(body, request->quirks.calls_documents_texts ? "texts" : "documents",
                    request->documents);
    return body;
}

/* Text Embeddings Inference answers with the bare list, and Voyage calls it `data`. */
static const struct node *find_results(const struct node *answer)
{
    if (node_is(answer, NODE_ARRAY))
        return answer;
    const struct node *results = node_member(answer, "results");
    return results ? results : node_member(answer, "data");
}

/* The scanner reads NaN and Infinity as null. */
static bool has_finite_score(const struct node *result)
{
    const struct node *score = node_member(result, "relevance_score");
    if (!score)
        score = node_member(result, "score");
    return node_is(score, NODE_NUMBER);
}

static bool check_results(const struct node *results, struct expected_results expected,
                          struct error *problem)
{
    bool is_scored[MAX_DOCUMENTS] = {false};
    int64_t count = 0;
    JSON_EACH (result, results) {
        int64_t index = (int64_t)node_amount(node_member(result, "index"));
        count++;
        if (!has_finite_score(result))
            return FAIL(problem, "the score of result %lld is missing, null or NaN",
                        (long long)count);
        if (index < 0 || index >= least(expected.inputs, MAX_DOCUMENTS))
            return FAIL(problem, "the `index` of result %lld is that of no document",
                        (long long)count);
        if (is_scored[index])
            return FAIL(problem, "the document at index %lld has two scores", (long long)index);
        is_scored[index] = true;
    }
    return count >= expected.fewest ||
           FAIL(problem, "the answer scores %lld of the %lld documents that were asked for",
                (long long)count, (long long)expected.fewest);
}

static const char *const LIMIT_PATHS[] = {NULL};

static const struct api API = {
    .name = "rerank",
    .kind = CALL_RERANK,
    .paths = {.version = "/v1", .call = "/rerank", .other_call = "/reranking", .models = "/models"},
    .key_header = "Authorization: Bearer ",
    .limit_paths = LIMIT_PATHS,
    .vllm_backend = "vllm-rerank",
};

const struct dialect RERANK_DIALECT = {
    .api = &API,
    .model_list_key = "data",
    .model_name_key = "id",
    .model_is_optional = true,
    .write_body = write_body,
    .find_results = find_results,
    .check_results = check_results,
};
