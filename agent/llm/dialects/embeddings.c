/* OpenAI's embeddings: texts in, and a vector for each out. */
#include "agent/llm/dialect.h"
#include "common/json_fields.h"

static json_t *write_body(const struct llm_request *request)
{
    json_t *body = json_object();
    if (request->model[0])
        field_set_text(body, "model", request->model);
    json_object_set(body, "input", request->documents);
    return body;
}

/* Outside /v1, llama.cpp answers with the bare list. */
static const struct node *find_results(const struct node *answer)
{
    return node_is(answer, NODE_ARRAY) ? answer : node_member(answer, "data");
}

/* In an outline, each vector has been checked already, and stands as its length. */
static bool check_results(const struct node *results, struct expected_results expected,
                          struct error *problem)
{
    int64_t count = 0;
    double first_length = node_amount(node_member(node_first(results), "embedding"));
    JSON_EACH (result, results) {
        double length = node_amount(node_member(result, "embedding"));
        count++;
        if (length < 1)
            return FAIL(problem, "result %lld has no `embedding`", (long long)count);
        if (length != first_length)
            return FAIL(problem, "vector %lld has a length of %.0f, and the first of %.0f",
                        (long long)count, length, first_length);
    }
    return count == expected.inputs ||
           FAIL(problem, "the answer has %lld vector%s for %lld input%s", (long long)count,
                count == 1 ? "" : "s", (long long)expected.inputs, expected.inputs == 1 ? "" : "s");
}

static const char *const LIMIT_PATHS[] = {NULL};

static const struct api API = {
    .name = "embeddings",
    .kind = CALL_EMBEDDINGS,
    .paths = {.version = "/v1", .call = "/embeddings", .models = "/models"},
    .key_header = "Authorization: Bearer ",
    .limit_paths = LIMIT_PATHS,
    .vllm_backend = "openai-embeddings",
};

const struct dialect EMBEDDINGS_DIALECT = {
    .api = &API,
    .model_list_key = "data",
    .model_name_key = "id",
    .model_is_optional = true,
    .write_body = write_body,
    .find_results = find_results,
    .check_results = check_results,
};
