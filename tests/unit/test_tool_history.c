/* An answer's tool calls, in the next turn's body. */
#include <string.h>

#include "agent/load/request_draft.h"
#include "tests/unit/support.h"

static const char CALLS[] =
    "[{\"id\":\"c1\",\"type\":\"function\",\"function\":{\"name\":\"look\",\"arguments\":\"{}\"}},"
    "{\"id\":\"c2\",\"type\":\"function\",\"function\":{\"name\":\"read\",\"arguments\":\"{}\"}}]";

/* The caller owns the result. */
static struct buffer body_after(const char *api, const char *answer, const char *calls)
{
    struct test_fleet fleet;
    test_fleet_init(&fleet, "prompt: {text: Hi, turns: 2, cache: full}", "a");
    struct prompt_source source = {.plan = &fleet.plan, .fit = WORD_FIT_UNMEASURED};
    struct llm_client client = {.target = fleet.plan.targets, .dialect = dialect_named(api)};
    struct llm_result result = {.answer = span_of(answer), .tool_calls = span_of(calls)};
    record_init(&result.record);

    struct request_draft *draft =
        request_draft_new(&source, &client, &(struct arrival){.turns = 2});
    request_draft_build(draft);
    struct buffer body = request_draft_take_body(draft);
    buffer_fini(&body);
    request_draft_continue(draft, &result);
    request_draft_build(draft);
    body = request_draft_take_body(draft);
    request_draft_free(draft);
    test_fleet_fini(&fleet);
    return body;
}

TEST(each_call_gets_a_result_and_an_answer_comes_before_the_next_question)
{
    static const struct {
        const char *api, *answer, *calls;
        const char *in_order[8];
    } cases[] = {
        {"chat",
         "",
         CALLS,
         {"\"content\":null,\"tool_calls\"", "\"tool_call_id\":\"c1\"", "\"tool_call_id\":\"c2\"",
          "\"assistant\",\"content\":\"Done.\"", "\"user\""}},
        {"chat", "Let me see.", CALLS, {"\"Let me see.\",\"tool_calls\"", "\"tool\""}},
        {"chat", "", "", {"\"assistant\",\"content\":\"...\"", "\"user\""}},
        {"anthropic",
         "",
         CALLS,
         {"\"assistant\",\"content\":[{\"type\":\"tool_use\"", "\"user\"", "\"tool_use_id\":\"c1\"",
          "\"tool_use_id\":\"c2\"", "\"assistant\"", "\"user\""}},
        {"responses",
         "",
         CALLS,
         {"\"function_call\"", "\"function_call\"", "function_call_output", "function_call_output",
          "Done.", "\"user\""}},
        {"gemini",
         "",
         CALLS,
         {"\"model\",\"parts\":[{\"functionCall\"", "functionCall", "functionResponse",
          "functionResponse", "\"model\"", "\"user\""}},
        {"ollama", "", CALLS, {"tool_calls", "\"tool\"", "\"tool\"", "Done.", "\"user\""}},
        {"completions", "", CALLS, {"Hi\\n\\n...\\n\\nHi"}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct buffer body = body_after(cases[i].api, cases[i].answer, cases[i].calls);
        const char *rest = body.data;
        for (const char *const *part = cases[i].in_order; *part; part++) {
            assert_contains(rest, *part);
            rest = strstr(rest, *part) + strlen(*part);
        }
        buffer_fini(&body);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_call_gets_a_result_and_an_answer_comes_before_the_next_question),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
