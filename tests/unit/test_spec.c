/* Specs: their errors, their URLs and their secrets. */
#include <stdlib.h>
#include <string.h>

#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "coordinator/spec/endpoint.h"
#include "tests/unit/support.h"

#define TARGET "target:\n  url: localhost\n"

TEST(a_wrong_spec_is_told_its_line_its_key_and_the_cause)
{
    static const char *const cases[][2] = {
        {TARGET "load:\n  concurency: 4",
         "spec.yaml:4: load.concurency: unknown key 'concurency'; did you mean 'concurrency'?"},
        {TARGET "load:\n  rate: 10x", "spec.yaml:4: load.rate: '10x' is not a number"},
        {TARGET "load:\n  rate:", "spec.yaml:4: load.rate: it has no value"},
        {TARGET "load: {rate: 0x10}", "'0x10' is not a number"},
        {TARGET "load: {rate: '1,5'}", "with no comma"},
        {TARGET "load: {concurrency: 2.5}", "2.5 is not a whole number"},
        {TARGET "load: {concurrency: -1}", "'-1' is negative"},
        {TARGET "load: {duration: 5 minutes}", "is not a duration"},
        {TARGET "load:\n  rate: 1\n  rate: 2",
         "spec.yaml:5: load.rate is given twice; the first is at spec.yaml:4"},
        {TARGET "load: {duration: 1s, requests: 5}", "either `duration` or `requests`"},
        {TARGET "load: {arrival: poisson}", "needs a `rate`"},
        {TARGET "load: {rate: 1, arrival: posson}", "did you mean 'poisson'?"},
        {TARGET "load: 5", "spec.yaml:3: load: expected keys"},
        {TARGET "output: {max_tokens: 5}", "did you mean 'tokens'?"},
        {TARGET "prompt: {tokens: {dist: normal, mean: 5}}", "needs `stddev`"},
        {TARGET "regions: {a: 0}", "regions.a: a share of zero"},
        {TARGET "limits: {cost: 5}", "needs a `price`"},
        {TARGET "slo:\n  - ttft p95 < 1s\n  - tfft p95 < 1s",
         "spec.yaml:5: slo[1]: 'tfft p95 < 1s': unknown metric 'tfft'; did you mean 'ttft'?"},
        {TARGET "slo: tpot p95 < 25", "write 25ms or 25s"},
        {TARGET "limits: {errors: 1}", "write 1% or 100%"},
        {TARGET "  extra_body: {n: 2}", "one answer at a time"},
        {TARGET "  api_key_env: hf_AbCdEfGhIjKlMnOpQrStUvWx", "not the key itself"},
        {TARGET "slo: ttft p95 < 800", "write 800ms or 800s"},
        {TARGET "  api_key: sk-123", "a spec never holds a key"},
        {TARGET "  headers: {X-A: \"a\\r\\nX-B: b\"}", "cannot hold a line break"},
        {TARGET "\tname: x", "spec.yaml:3: not valid YAML"},
        {TARGET "---\nname: x", "spec.yaml:3: a second document"},
        {"a: [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested deeper than the limit"},
        {"{\"target\": {\"url\": \"a: \\\"b\"},\n\t\"load\": {\n\"rat\": 1}}",
         "spec.yaml:3: load.rat: unknown key"},
        {"{\"seed\": 1,\n\"seed\": 2}", "spec.yaml:2: duplicate object key"},
        {"name: x", "which server?"},
        {"target: {url: 'ftp://x'}", "must start with http:// or https://"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_spec_refused(cases[i][1], "%s", cases[i][0]);
}

TEST(aliases_cannot_blow_a_small_file_up)
{
    struct buffer text = {0};
    buffer_append_text(&text, "a0: &a0 [x, x, x, x, x, x, x, x]\n");
    for (int level = 1; level < 30; level++)
        buffer_format(&text, "a%d: &a%d [*a%d, *a%d]\n", level, level, level - 1, level - 1);
    struct spec spec;
    struct error error;
    assert_false(compile_text(&spec, text.data, &error));
    assert_contains(error.text, "aliases expand past");
    spec_fini(&spec);
    buffer_fini(&text);
}

TEST(what_is_left_out_has_its_default)
{
    struct test_fleet fleet;
    test_fleet_init(&fleet, "", "ab");
    const struct plan *plan = &fleet.plan;
    assert_int_equal(plan->stages[0].concurrency, 2);
    assert_int_equal(plan->stages[0].requests, 40);
    assert_int_equal(field_integer(plan->prompt.tokens, "mean"), 512);
    assert_int_equal(field_integer(plan->output.tokens, "mean"), 256);
    assert_int_equal(plan->prompt.cache, CACHE_PREFIX);
    assert_int_equal(plan->targets[0].timeout_ns, 120 * SECOND_NS);
    assert_int_equal(plan->lease_ns, 60 * SECOND_NS);
    assert_int_equal(plan->seed, 1);
    assert_string_equal(plan->targets[0].key, "");
    assert_false(plan->output.exact || plan->targets[0].fresh_connections || plan_has_warmup(plan));
    test_fleet_fini(&fleet);
}

TEST(a_pasted_address_becomes_its_endpoint)
{
    static const char *const cases[][4] = {
        {"localhost:8000", NULL, "chat", "http://localhost:8000/v1/chat/completions"},
        {"api.example.com", NULL, "chat", "https://api.example.com/v1/chat/completions"},
        {"https://h/api/v1/", NULL, "chat", "https://h/api/v1/chat/completions"},
        {"http://h/v1/chat/completions/", NULL, "chat", "http://h/v1/chat/completions"},
        {"http://h/v1/completions?a=b", NULL, "completions", "http://h/v1/completions?a=b"},
        {"http://[::1]:80", "completions", "completions", "http://[::1]:80/v1/completions"},
        {"me:word@127.example.com", NULL, "chat",
         "https://me:word@127.example.com/v1/chat/completions"},
        {"api.anthropic.com", NULL, "anthropic", "https://api.anthropic.com/v1/messages"},
        {"https://h/anthropic", "anthropic", "anthropic", "https://h/anthropic/v1/messages"},
        {"https://h/v1/responses", NULL, "responses", "https://h/v1/responses"},
        {"localhost:11434", "ollama", "ollama", "http://localhost:11434/api/chat"},
        {"http://h/api/chat", NULL, "ollama", "http://h/api/chat"},
        {"generativelanguage.googleapis.com", NULL, "gemini",
         "https://generativelanguage.googleapis.com/v1beta/models/"
         "~model~:streamGenerateContent?alt=sse"},
        {"generativelanguage.googleapis.com/v1beta/openai/", NULL, "chat",
         "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions"},
        {"https://h/v1/models/g:generateContent", NULL, "gemini",
         "https://h/v1/models/~model~:streamGenerateContent?alt=sse"},
        {"a.openai.azure.com", NULL, "chat",
         "https://a.openai.azure.com/openai/v1/chat/completions"},
        {"https://h/openai/deployments/d?api-version=1", NULL, "chat",
         "https://h/openai/deployments/d/chat/completions?api-version=1"},
        {"https://h/ask/completions/?q=1", "raw", "raw", "https://h/ask/completions/?q=1"},
        {"http://h/chat/completions", NULL, "chat", "http://h/chat/completions"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct endpoint endpoint;
        struct error error;
        assert_true(endpoint_init(&endpoint, cases[i][0], cases[i][1], true, &error));
        assert_string_equal(endpoint.api, cases[i][2]);
        assert_string_equal(endpoint.url.data, cases[i][3]);
        endpoint_fini(&endpoint);
    }
}

TEST(no_secret_is_in_what_gets_stored)
{
    static const char text[] =
        "target:\n"
        "  url: https://me:hidden1@h/${TEST_SECRET}/v1?key=hidden2&api-version=7\n"
        "  api_key_env: TEST_SECRET\n"
        "  model: 3.10\n"
        "  headers: {Authorization: Bearer hidden3, X-Team: '${TEST_SECRET}'}\n"
        "  extra_body: {nested: {api_keys: [hidden4]}}\n";
    setenv("TEST_SECRET", "hidden5\n", 1);
    struct spec spec;
    struct plan plan;
    struct error error;
    assert_true(compile_text(&spec, text, &error));
    assert_true(plan_init(&plan, spec.plan, &error));
    assert_string_equal(
        plan.targets[0].url,
        "https://me:hidden1@h/hidden5/v1/chat/completions?key=hidden2&api-version=7");
    assert_string_equal(plan.targets[0].key, "hidden5");
    assert_string_equal(plan.targets[0].model, "3.10");
    json_t *stored = json_pack("[oO]", plan_without_secrets(&plan), spec.shown);
    char *written = json_dumps(stored, 0);
    assert_null(strstr(written, "hidden"));
    assert_contains(written, "api-version=7");
    free(written);
    json_decref(stored);
    plan_fini(&plan);
    spec_fini(&spec);
}

TEST(a_number_keeps_its_spelling_through_aliases_and_merges)
{
    static const char text[] = "targets:\n"
                               "  - &first {name: a, url: h, model: &model 3.10}\n"
                               "  - {name: b, url: h, model: *model}\n"
                               "  - &third {<<: *first, name: c}\n"
                               "  - {<<: *third, name: d}\n"
                               "  - {model: 3.100, <<: *first, name: e}\n";
    static const char *const models[] = {"3.10", "3.10", "3.10", "3.10", "3.100"};
    struct spec spec;
    struct plan plan;
    struct error error;
    assert_true(compile_text(&spec, text, &error));
    assert_true(plan_init(&plan, spec.plan, &error));
    for (size_t i = 0; i < ARRAY_LENGTH(models); i++)
        assert_string_equal(plan.targets[i].model, models[i]);
    plan_fini(&plan);
    spec_fini(&spec);
}

TEST(durations_take_units_and_a_bare_number_is_seconds)
{
    static const struct {
        const char *text;
        int64_t milliseconds;
    } cases[] = {{"800ms", 800}, {"1h30m", 5400000}, {"2", 2000}, {"0.5s", 500}, {"7d", 604800000}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        int64_t duration_ns = 0;
        struct error error;
        assert_true(quantity_duration(cases[i].text, &duration_ns, &error));
        assert_int_equal(duration_ns, cases[i].milliseconds * MILLISECOND_NS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_spec_is_told_its_line_its_key_and_the_cause),
        cmocka_unit_test(aliases_cannot_blow_a_small_file_up),
        cmocka_unit_test(what_is_left_out_has_its_default),
        cmocka_unit_test(a_pasted_address_becomes_its_endpoint),
        cmocka_unit_test(no_secret_is_in_what_gets_stored),
        cmocka_unit_test(a_number_keeps_its_spelling_through_aliases_and_merges),
        cmocka_unit_test(durations_take_units_and_a_bare_number_is_seconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
