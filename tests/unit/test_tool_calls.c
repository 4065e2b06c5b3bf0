/* The tool calls of an answer, from each dialect's events to the next request. In the cases, a
 * single quote stands for a double one. */
#include "agent/llm/response_reader.h"
#include "common/json_fields.h"
#include "tests/unit/support.h"

#define CHAT(calls) "{'choices':[{'delta':{'tool_calls':[" calls "]}}]}\n"
#define CALL(id, name, arguments)                                                                  \
    "{'id':'" id "','type':'function','function':{'name':'" name "','arguments':'" arguments "'}}"
#define BLOCK(index, block)                                                                        \
    "{'type':'content_block_start','index':" index ",'content_block':" block "}\n"
#define PARTIAL(index, text)                                                                       \
    "{'type':'content_block_delta','index':" index ",'delta':{'partial_json':'" text "'}}\n"
#define FUNCTION_ITEM                                                                              \
    "{'type':'function_call','id':'fc','call_id':'a','name':'f','arguments':'{\\'x\\':1}'}"
#define CALL_A CALL("a", "f", "{\\'x\\':1}")
#define CALL_B CALL("b", "g", "{}")

static struct buffer with_double_quotes(const char *text)
{
    struct buffer changed = {0};
    buffer_append_text(&changed, text);
    text_replace(&changed, "'", "\"");
    return changed;
}

/* Each line is one event. The caller owns the result. */
static struct buffer calls_in(const char *api, const char *lines, bool keeps_answer)
{
    struct scanner scanner = {0};
    struct response_reader reader;
    struct buffer events = with_double_quotes(lines);
    struct buffer written = {0};
    response_reader_init(&reader, dialect_named(api), &scanner, keeps_answer);
    response_reader_begin(&reader, 200, "application/x-ndjson");
    response_reader_feed(&reader, buffer_span(&events), 1);
    assert_false(reader.is_garbled);
    tool_calls_write(&reader.stats.calls, &scanner, "r", &written);
    response_reader_fini(&reader);
    scanner_fini(&scanner);
    buffer_fini(&events);
    return written;
}

static const struct {
    const char *name;
    const char *api;
    const char *events;
    const char *want;
} CASES[] = {
    {"interleaved calls", "chat",
     CHAT("{'index':0,'id':'a','function':{'name':'f','arguments':''}}") CHAT(
         "{'index':1,'id':'b','function':{'name':'g','arguments':'{'}}")
         CHAT("{'index':0,'function':{'arguments':'{\\'x\\''}}") CHAT(
             "{'index':1,'function':{'arguments':'}'}},{'index':0,'function':{'arguments':':1}'}}"),
     "[" CALL_A "," CALL_B "]"},
    {"one index for every call", "chat",
     CHAT("{'index':0,'id':'a','function':{'name':'f','arguments':'{\\'x\\':1}'}}")
         CHAT("{'index':0,'id':'b','function':{'name':'g','arguments':'{}'}}"),
     "[" CALL_A "," CALL_B "]"},
    {"the id and the name in every piece", "chat",
     CHAT(CALL("a", "f", "{\\'x\\'")) CHAT(CALL_B) CHAT(CALL("a", "f", ":1}")),
     "[" CALL_A "," CALL_B "]"},
    {"an id before the rest", "chat",
     CHAT("{'index':0,'id':'a','type':'function'}")
         CHAT("{'index':0,'function':{'name':'f','arguments':'{\\'x\\':1}'}}"),
     "[" CALL_A "]"},
    {"neither an id nor an index", "chat", CHAT(CALL("", "f", "{}") "," CALL("", "f", "{}")),
     "[" CALL("call_r_0", "f", "{}") "," CALL("call_r_1", "f", "{}") "]"},
    {"not streamed", "chat", "{'choices':[{'message':{'tool_calls':[" CALL_A "," CALL_B "]}}]}\n",
     "[" CALL_A "," CALL_B "]"},
    {"streamed, and then repeated whole", "chat",
     CHAT(CALL_A) "{'choices':[{'message':{'tool_calls':[" CALL_A "]}}]}\n", "[" CALL_A "]"},
    {"the older function_call", "chat",
     "{'choices':[{'delta':{'function_call':{'name':'f','arguments':'{'}}}]}\n"
     "{'choices':[{'delta':{'function_call':{'arguments':'}'}}}]}\n",
     "[" CALL("call_r_0", "f", "{}") "]"},
    {"arguments that a server would refuse", "chat",
     CHAT(CALL("a", "f", "{\\'x\\':") "," CALL("b", "g", "[1]")),
     "[" CALL("a", "f", "{}") "," CALL_B "]"},
    {"a call that the server ran", "chat", CHAT("{'id':'s','type':'web_search','web_search':{}}"),
     ""},
    {"a search between two calls", "anthropic",
     BLOCK("0", "{'type':'tool_use','id':'a','name':'f','input':{}}") PARTIAL("0", "{\\'x\\'")
         BLOCK("1", "{'type':'server_tool_use','id':'s','name':'web_search','input':{}}")
             PARTIAL("1", "{\\'query\\':1}") PARTIAL("0", ":1}")
                 BLOCK("2", "{'type':'tool_use','id':'b','name':'g','input':{}}") PARTIAL("2", ""),
     "[" CALL_A "," CALL_B "]"},
    {"not streamed", "anthropic",
     "{'type':'message','content':[{'type':'tool_use','id':'a','name':'f','input':{'x':1}}]}\n",
     "[" CALL_A "]"},
    {"streamed, and repeated at the end", "responses",
     "{'type':'response.function_call_arguments.delta','delta':'{\\'x\\':1}'}\n"
     "{'type':'response.output_item.done','item':" FUNCTION_ITEM "}\n"
     "{'type':'response.completed','response':{'output':[" FUNCTION_ITEM "]}}\n",
     "[" CALL_A "]"},
    {"not streamed, beside calls that the server ran", "responses",
     "{'output':[{'type':'mcp_call','name':'m','arguments':'{}'},{'type':'web_search_call'}"
     "," FUNCTION_ITEM "]}\n",
     "[" CALL_A "]"},
    {"beside code that the server ran", "gemini",
     "{'candidates':[{'content':{'parts':[{'executableCode':{'code':'1'}},"
     "{'functionCall':{'name':'f','args':{'x':1}}},{'functionCall':{'name':'g'}}]}}]}\n",
     "[" CALL("call_r_0", "f", "{\\'x\\':1}") "," CALL("call_r_1", "g", "{}") "]"},
    {"in two events", "ollama",
     "{'done':false,'message':{'tool_calls':[{'id':'a','function':{'name':'f','arguments':{'x':1}}}"
     "]}}\n"
     "{'done':true,'message':{'tool_calls':[{'function':{'name':'f','arguments':{}}}]}}\n",
     "[" CALL_A "," CALL("call_r_1", "f", "{}") "]"},
};

TEST(each_dialect_gives_the_clients_calls_in_the_chat_form)
{
    for (size_t i = 0; i < ARRAY_LENGTH(CASES); i++) {
        struct buffer got = calls_in(CASES[i].api, CASES[i].events, true);
        struct buffer want = with_double_quotes(CASES[i].want);
        if (!text_equals(buffer_text(&got), buffer_text(&want)))
            fail_msg("%s, %s: got %s", CASES[i].api, CASES[i].name, buffer_text(&got));
        buffer_fini(&got);
        buffer_fini(&want);
        assert_int_equal(calls_in(CASES[i].api, CASES[i].events, false).length, 0);
    }
}

/* The request that follows the answer of these events. The caller owns it. */
static json_t *next_body(const char *api, const char *events)
{
    struct buffer calls = calls_in(api, events, true);
    json_t *messages =
        json_pack("[{ss ss} {ss ss so}]", "role", "user", "content", "hi", "role", "assistant",
                  "content", "", "tool_calls", json_loads(buffer_text(&calls), 0, NULL));
    assert_non_null(messages);
    struct llm_request request = {.model = "m", .system = "", .messages = messages};
    json_t *body = dialect_write_body(dialect_named(api), &request);
    json_decref(messages);
    buffer_fini(&calls);
    return body;
}

static void assert_second_message(json_t *body, const char *list, const char *want)
{
    struct buffer text = with_double_quotes(want);
    json_t *wanted = json_loads(text.data, 0, NULL);
    json_t *got = json_array_get(json_object_get(body, list), 1);
    if (!json_equal(got, wanted))
        fail_msg("got %s", json_dumps(got, 0));
    json_decref(wanted);
    json_decref(body);
    buffer_fini(&text);
}

TEST(gemini_gets_its_signature_back_on_the_call_that_had_it)
{
#define SIGNED_PARTS                                                                               \
    "'parts':[{'functionCall':{'name':'f','args':{}},'thoughtSignature':'c2ln'},"                  \
    "{'functionCall':{'name':'g','args':{}}}]"
    assert_second_message(next_body("gemini", "{'candidates':[{'content':{" SIGNED_PARTS "}}]}\n"),
                          "contents", "{'role':'model'," SIGNED_PARTS "}");
#define SIGNED_CALL                                                                                \
    "{'id':'a','type':'function','function':{'name':'f','arguments':'{}'},"                        \
    "'extra_content':{'google':{'thought_signature':'c2ln'}}}"
    assert_second_message(next_body("chat", CHAT(SIGNED_CALL)), "messages",
                          "{'role':'assistant','content':'','tool_calls':[" SIGNED_CALL "]}");
}

TEST(endless_calls_take_bounded_memory)
{
    struct scanner scanner = {0};
    const struct node *text = scanner_scan(&scanner, span_of("\"0123456789\""));
    struct tool_calls many = {0};
    struct tool_calls long_one = {0};
    for (int i = 0; i < MAX_TOOL_CALL_BYTES / 5; i++) {
        tool_calls_add(&many, &scanner, &(struct call_piece){.kind = CALL_OPENS, .name = text});
        tool_calls_add(&long_one, &scanner,
                       &(struct call_piece){.kind = CALL_EITHER, .arguments = text});
    }
    assert_true(many.is_incomplete && long_one.is_incomplete);
    assert_int_equal(many.count, MAX_TOOL_CALLS);
    assert_int_equal(long_one.items[0].arguments.length, MAX_TOOL_CALL_BYTES / 10 * 10);
    tool_calls_fini(&many);
    tool_calls_fini(&long_one);
    scanner_fini(&scanner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_dialect_gives_the_clients_calls_in_the_chat_form),
        cmocka_unit_test(gemini_gets_its_signature_back_on_the_call_that_had_it),
        cmocka_unit_test(endless_calls_take_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
