/* Embeddings and rerank: their answers, their URLs, and what their specs may not hold. */
#include "agent/llm/document_reader.h"
#include "coordinator/spec/endpoint.h"
#include "tests/unit/support.h"

#define DATA(first, second) "{\"data\":[{\"embedding\":" first "},{\"embedding\" : " second "}]}"
#define SCORE(index, score) "{\"index\":" #index ",\"relevance_score\":" #score "}"
#define RESULTS(items) "{\"results\":[" items "]}"

/* Each answers a request with two documents. */
struct answer_case {
    const char *api;
    const char *body;
    enum request_status status;
    const char *message;
    int64_t tokens;         /* 0 for unknown */
    const char *extra_body; /* may be NULL */
};

static const struct answer_case CASES[] = {
    {"embeddings", DATA("[1, -2.5e-3]", "[\n 0.5,\n 0\n]"), STATUS_OK, "", 0, NULL},
    {"embeddings", DATA("\"AACAPw==\"", "\"\\/\\u002f9\\/Pw==\""), STATUS_OK, "", 0, NULL},
    {"embeddings", " [{\"embedding\":[[1,2]]},{\"embedding\":[[3,4],[5,6]]}]", STATUS_OK, "", 0,
     NULL},
    {"embeddings",
     "{\"object\":\"embedding\",\"data\":[{\"object\":\"embedding\",\"embedding\":[1]},"
     "{\"embedding\":[2]}],\"usage\":{\"prompt_tokens\":7,\"total_tokens\":9}}",
     STATUS_OK, "", 7, NULL},
    {"embeddings", DATA("[1,2]", "[1]"), STATUS_MALFORMED, "2 has a length of 1, and", 0, NULL},
    {"embeddings", DATA("[1]", "null"), STATUS_MALFORMED, "vector 2 of 2 is null", 0, NULL},
    {"embeddings", DATA("[ ]", "[1]"), STATUS_MALFORMED, "vector 1 of 2 is empty", 0, NULL},
    {"embeddings", DATA("\"\"", "[1]"), STATUS_MALFORMED, "is empty", 0, NULL},
    {"embeddings", DATA("[1,NaN]", "[1]"), STATUS_MALFORMED, "holds NaN", 0, NULL},
    {"embeddings", DATA("[-Infinity]", "[1]"), STATUS_MALFORMED, "an infinity", 0, NULL},
    {"embeddings", DATA("[1,null]", "[1]"), STATUS_MALFORMED, "holds null", 0, NULL},
    {"embeddings", DATA("[1,,2]", "[1]"), STATUS_MALFORMED, "neither a list", 0, NULL},
    {"embeddings", DATA("[\"1\"]", "[1]"), STATUS_MALFORMED, "neither a list", 0, NULL},
    {"embeddings", DATA("\"no way\"", "[1]"), STATUS_MALFORMED, "neither a list", 0, NULL},
    {"embeddings", DATA("[1]", "\"AACAPwAAwH8=\""), STATUS_MALFORMED, "2 of 2 holds NaN", 0, NULL},
    {"embeddings", DATA("[1,2,3,4]", "\"AADAfw==\""), STATUS_OK, "", 0,
     "{\"output_dtype\":\"int8\"}"},
    {"embeddings", "{\"data\":[{\"embedding\":[1]}]}", STATUS_MALFORMED, "1 vector for 2", 0, NULL},
    {"embeddings", "{\"data\":[{\"embedding\":[1]},{}]}", STATUS_MALFORMED, "result 2", 0, NULL},
    {"embeddings", "{\"data\":[]}", STATUS_EMPTY, "0 vectors for 2 inputs", 0, NULL},
    {"embeddings", "{\"error\":{\"message\":\"busy\"}}", STATUS_STREAM_ERROR, "busy", 0, NULL},
    {"embeddings", "{\"choices\":[]}", STATUS_MALFORMED, "not an answer of the embed", 0, NULL},
    {"embeddings", "<html>Sign in</html>", STATUS_MALFORMED, "API: <html>Sign in", 0, NULL},
    {"embeddings", "{\"data\":[{\"embedding\":[1,", STATUS_TRUNCATED, "inside its JSON", 0, NULL},
    {"embeddings", "", STATUS_EMPTY, "the answer is empty", 0, NULL},

    {"rerank", RESULTS(SCORE(1, 0.9) "," SCORE(0, -3e-2)), STATUS_OK, "", 0, NULL},
    {"rerank", "[{\"index\":0,\"score\":1},{\"index\":1,\"score\":0}]", STATUS_OK, "", 0, NULL},
    {"rerank", "{\"data\":[" SCORE(0, 1) "," SCORE(1, 1) "],\"usage\":{\"total_tokens\":5}}",
     STATUS_OK, "", 5, NULL},
    {"rerank", RESULTS(SCORE(1, 0.9)), STATUS_OK, "", 0, "{\"top_n\":1}"},
    {"rerank", RESULTS(SCORE(1, 1) "," SCORE(0, 1)), STATUS_OK, "", 0, "{\"top_n\":9}"},
    {"rerank", RESULTS(SCORE(1, 0.9)), STATUS_MALFORMED, "scores 1 of the 2", 0, NULL},
    {"rerank", RESULTS(SCORE(0, 1) "," SCORE(1, NaN)), STATUS_MALFORMED, "result 2", 0, NULL},
    {"rerank", RESULTS(SCORE(0, null)), STATUS_MALFORMED, "null or NaN", 0, NULL},
    {"rerank", RESULTS(SCORE(0, 1) "," SCORE(0, 1)), STATUS_MALFORMED, "two scores", 0, NULL},
    {"rerank", RESULTS(SCORE(0, 1) "," SCORE(2, 1)), STATUS_MALFORMED, "no document", 0, NULL},
};

/* The bytes before `split` come after 1 ms, and the rest after 2 ms. */
static void check_answer(const struct answer_case *answer, int64_t inputs, size_t split)
{
    struct scanner scanner = {0};
    struct response_stats stats;
    response_stats_init(&stats, &scanner, false);
    json_t *extra_body = answer->extra_body ? json_loads(answer->extra_body, 0, NULL) : NULL;
    struct document_reader *reader =
        document_reader_new(dialect_named(answer->api), inputs, extra_body, &stats);
    document_reader_feed(reader, (struct span){answer->body, split}, MILLISECOND_NS);
    document_reader_feed(reader, span_of(answer->body + split), 2 * MILLISECOND_NS);

    struct buffer message = {0};
    enum request_status status = document_reader_end(reader, BODY_COMPLETE, &message);
    if (status != answer->status)
        fail_msg("%.200s, split at %zu: %s: %s", answer->body, split, REQUEST_STATUS_NAMES[status],
                 buffer_text(&message));
    assert_contains(buffer_text(&message), answer->message);
    struct record record;
    record_init(&record);
    document_reader_write_record(reader, 0, &record);
    assert_int_equal(record.e2e_us, status == STATUS_OK ? 2000 : UNKNOWN);
    assert_int_equal(record.input_tokens, answer->tokens ? answer->tokens : UNKNOWN);
    assert_int_equal(record.inputs, inputs);

    record_fini(&record);
    buffer_fini(&message);
    document_reader_free(reader);
    json_decref(extra_body);
    response_stats_fini(&stats);
    scanner_fini(&scanner);
}

TEST(an_answer_has_one_outcome_wherever_it_is_split)
{
    for (size_t i = 0; i < ARRAY_LENGTH(CASES); i++) {
        check_answer(&CASES[i], 2, 0);
        for (size_t split = 1; split < strlen(CASES[i].body); split++)
            check_answer(&CASES[i], 2, split);
    }
}

/* Each text has its escapes at another place, so that some lie where it is cut. */
TEST(documents_that_are_sent_back_do_not_fill_the_outline)
{
    struct buffer body = {0};
    buffer_append_text(&body, "{\"results\":[");
    for (int i = 0; i < MAX_DOCUMENTS; i++) {
        buffer_format(&body, "%s{\"document\":\"%*s", i ? "," : "", i % 16, "");
        for (int repeat = 0; repeat < 250; repeat++)
            buffer_append_text(&body, "\\u00e9\\\"]\\\\");
        buffer_format(&body, "\",\"index\":%d,\"relevance_score\":1}", i);
    }
    buffer_append_text(&body, "],\"usage\":{\"total_tokens\":77}}");
    assert_true(body.length > MAX_EVENT_BYTES);
    struct answer_case answer = {"rerank", body.data, STATUS_OK, "", 77, NULL};
    check_answer(&answer, MAX_DOCUMENTS, body.length / 2);
    buffer_fini(&body);
}

TEST(a_pasted_url_gives_its_api_and_is_kept)
{
    static const char *const cases[][2] = {
        {"http://localhost/v1/embeddings", "embeddings"},
        {"https://x.test/openai/deployments/ada/embeddings?api-version=1", "embeddings"},
        {"http://localhost/v1/rerank", "rerank"},
        {"http://localhost/v2/rerank", "rerank"},
        {"http://localhost/rerank", "rerank"},
        {"http://localhost/reranking", "rerank"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct endpoint endpoint;
        struct error error;
        assert_true(endpoint_init(&endpoint, cases[i][0], NULL, true, &error));
        assert_string_equal(endpoint.url.data, cases[i][0]);
        assert_string_equal(endpoint.api, cases[i][1]);
        endpoint_fini(&endpoint);
    }
}

#define TARGET "target:\n  url: localhost/v1/embeddings\n"

TEST(what_means_nothing_for_the_kind_of_call_is_refused)
{
    static const char *const cases[][2] = {
        {TARGET "output: {tokens: 5}", "spec.yaml:3: output.tokens: it means nothing for the emb"},
        {TARGET "output: {exact: true}", "its answers have no tokens"},
        {TARGET "prompt: {turns: 2}", "no conversation"},
        {TARGET "prompt: {system: Hello}", "no system prompt"},
        {TARGET "prompt: {prefix: 100}", "no system prompt"},
        {TARGET "prompt: {images: 1}", "only text"},
        {TARGET "checks: [json]", "always checked"},
        {TARGET "preset: chat", "workloads for chat"},
        {TARGET "slo: ['e2e p95 < 1s', 'ttft p95 < 1s']", "slo[1]: 'ttft p95 < 1s' bounds what"},
        {TARGET "slo: tpot p50 < 20ms", "not measured for the embeddings API"},
        {TARGET "slo: output_tokens_per_s > 5", "not measured"},
        {TARGET "slo: bad_answers < 1%", "bad_answers"},
        {TARGET "  stream: true", "no streamed answers"},
        {TARGET "  extra_body: {input: a}", "writes `input` itself"},
        {TARGET "prompt: {documents: 2049}", "from 1 to 2,048"},
        {TARGET "prompt: {documents: 2000, tokens: 8000}", "over the limit"},
        {"target: {url: localhost}\nprompt: {documents: 2}", "goes with embeddings or rerank"},
        {"target: {url: localhost}\nslo: e2e_from_due p95 < 1s", "not measured for the chat API"},
        {"targets: [{name: a, url: localhost}, {name: b, url: localhost, api: rerank}]",
         "the rerank API cannot share one with the chat API"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_spec_refused(cases[i][1], "%s", cases[i][0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_has_one_outcome_wherever_it_is_split),
        cmocka_unit_test(documents_that_are_sent_back_do_not_fill_the_outline),
        cmocka_unit_test(a_pasted_url_gives_its_api_and_is_kept),
        cmocka_unit_test(what_means_nothing_for_the_kind_of_call_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
