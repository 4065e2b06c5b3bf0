/* What each check calls bad, and what it must not. The texts are model-labelled. */
#include "agent/llm/answer_checks.h"
#include "agent/llm/repetition.h"
#include "agent/llm/response_reader.h"
#include "agent/stream/json_strict.h"
#include "tests/unit/support.h"

TEST(json_is_judged_as_a_strict_parser_would)
{
    static const char *const good[] = {
        "{}",
        " [1, -0.5e+10, 0, true, null]\n",
        "\"\\u00e9\\ud83d \\/\"",
        "1e999",
        "{\"a\":{\"\":[]}}",
    };
    static const char *const bad[] = {
        "",         "{",         "{\"a\":1,}",  "[1,]",        "{'a':1}",
        "{a:1}",    "{}{}",      "[NaN]",       "[-Infinity]", "[01]",
        "[1.]",     "[1e]",      "[0x1]",       "[+1]",        "[True]",
        "\"a\nb\"", "\"\\x41\"", "\"\\u12g4\"", "[1,\f2]",     "```json\n{}\n```",
    };
    struct scanner scanner = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(good); i++) {
        if (!scanner_scan_strictly(&scanner, span_of(good[i])))
            fail_msg("refused %s", good[i]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        if (scanner_scan_strictly(&scanner, span_of(bad[i])))
            fail_msg("took %s", bad[i]);
    }
    scanner_fini(&scanner);
}

/* A piece may hold a %d, for its number. */
struct repeated_text {
    const char *before;
    const char *piece;
    int times;
    const char *after;
};

static struct buffer write_text(const struct repeated_text *parts)
{
    struct buffer text = {0};
    buffer_append_text(&text, parts->before);
    for (int i = 0; i < parts->times; i++)
        buffer_format(&text, parts->piece, i);
    buffer_append_text(&text, parts->after);
    return text;
}

TEST(a_runaway_loop_is_found)
{
    static const struct repeated_text loops[] = {
        {"The ferry leaves at", " the", 60, ""},
        {"The ferry leaves at", " the", 60, "."},
        {"Sure. ", "I need to check the timetable again, and then answer. ", 8, "I need to ch"},
        {"渡轮", "每天早上出发", 20, "\xe6\xaf"},
        {"The answer is", "!", 40, ""},
        {"", "0", 128, ""},
        {"{\"a\": 1,", "\n ", 300, ""},
        {"Rows:\n", "| a | b |\n", 300, ""},
        {"Text ", "\xef\xbf\xbd", 100, ""},
        {"Long ", "and so on ", 20000, ""},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(loops); i++) {
        struct buffer text = write_text(&loops[i]);
        struct buffer end = {0};
        for (size_t at = 0; at < text.length; at++)
            repetition_keep_end(&end, (struct span){text.data + at, 1});
        assert_true(end.length <= 2 * (size_t)REPETITION_WINDOW_BYTES);
        if (!repetition_ends(buffer_span(&text)) || !repetition_ends(buffer_span(&end)))
            fail_msg("missed %d times '%s'", loops[i].times, loops[i].piece);
        buffer_fini(&text);
        buffer_fini(&end);
    }
}

TEST(tables_code_lists_and_rules_are_no_loop_wherever_they_are_cut)
{
    static const struct repeated_text texts[] = {
        {"", "-", 120, "\nTitle"},
        {"Title\n", "=", 300, ""},
        {"┌", "─", 200, "┐"},
        {"| a | b |\n|", "---|", 60, "\n"},
        {"| day | note |\n", "| N/A | N/A |\n", 40, ""},
        {"| n | open |\n", "| %d | yes |\n", 300, ""},
        {"", "%d. Check the timetable.\n", 200, ""},
        {"To do:\n", "- [ ] item\n", 30, ""},
        {"int table[] = {", "0x00, ", 256, "};"},
        {"[", "null, ", 200, "null]"},
        {"grid = [\n", "    [0, 0, 0, 0, 0, 0, 0, 0, 0],\n", 30, "]"},
        {"<tr>", "<td></td>", 100, "</tr>"},
        {"void f(void) {\n", "    step();\n", 40, "}"},
        {"a & ", "0 & ", 100, "\\\\"},
        {"Contents ", ". ", 100, "7"},
        {"name", " ", 200, "|"},
        {"1", "0", 100, ""},
        {"Chorus:\n", "Row the ferry over the water, all the way home\n", 4, ""},
        {"Wow", "!", 10, ""},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        struct buffer text = write_text(&texts[i]);
        for (size_t length = 0; length <= text.length; length++) {
            if (repetition_ends((struct span){text.data, length}))
                fail_msg("took %zu bytes of '%s' for a loop", length, texts[i].piece);
        }
        buffer_fini(&text);
    }
}

/* A single quote stands for a double one. */
static json_t *parse(const char *text)
{
    struct buffer changed = {0};
    buffer_append_text(&changed, text);
    text_replace(&changed, "'", "\"");
    json_t *value = json_loads(changed.data, 0, NULL);
    assert_non_null(value);
    buffer_fini(&changed);
    return value;
}

static struct answer_checks checks_for(const char *extra_body, const char *fields,
                                       const char *expected, bool is_exact)
{
    struct plan plan = {.checks = {true, true, true}, .output.exact = is_exact};
    struct target target = {.api = "chat", .extra_body = parse(extra_body)};
    json_t *given_fields = parse(fields);
    json_t *texts = parse(expected);
    struct answer_checks checks = answer_checks_for(&plan, &target, given_fields, texts, 100);
    json_decref(target.extra_body);
    json_decref(given_fields);
    json_decref(texts);
    return checks;
}

#define JSON_MODE "{'response_format':{'type':'json_object'}}"

TEST(each_apis_request_for_json_is_noticed)
{
    static const struct {
        const char *extra_body;
        const char *fields;
        bool want;
    } cases[] = {
        {"{}", "{}", false},
        {"{}", JSON_MODE, true},
        {JSON_MODE, "{}", true},
        {"{'response_format':{'type':'text'}}", JSON_MODE, false},
        {"{'response_format':null}", JSON_MODE, false},
        {"{'text':{'format':{'type':'json_schema'}}}", "{}", true},
        {"{'text':{'format':{'type':'text'}}}", "{}", false},
        {"{'output_config':{'format':{'type':'json_schema'}}}", "{}", true},
        {"{'generationConfig':{'responseMimeType':'application/json'}}", "{}", true},
        {"{'generationConfig':{'responseMimeType':'text/x.enum'}}", "{}", false},
        {"{'format':'json'}", "{}", true},
        {"{'format':{'type':'object'}}", "{}", true},
        {"{'structured_outputs':{'json':{}}}", "{}", true},
        {"{'structured_outputs':{'regex':'a+'}}", "{}", false},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        if (checks_for(cases[i].extra_body, cases[i].fields, "[]", false).is_structured !=
            cases[i].want)
            fail_msg("%s over %s", cases[i].extra_body, cases[i].fields);
    }
}

TEST(a_model_that_may_not_stop_may_repeat_itself)
{
    assert_true(checks_for("{}", "{}", "[]", false).checks_repetition);
    assert_false(checks_for("{}", "{}", "[]", true).checks_repetition);
    assert_false(checks_for("{'ignore_eos':true}", "{}", "[]", false).checks_repetition);
}

/* "unchecked", "" or the check that it failed. */
static void assert_outcome(const struct answer_checks *checks, const char *event, const char *want)
{
    struct scanner scanner = {0};
    struct response_reader reader;
    struct buffer text = {0};
    struct record record;
    buffer_format(&text, "data: %s\n\n", event);
    text_replace(&text, "'", "\"");
    response_reader_init(&reader, dialect_named("chat"), &scanner, true);
    reader.stats.keeps_reasoning = true;
    response_reader_begin(&reader, 200, "text/event-stream");
    response_reader_feed(&reader, buffer_span(&text), 1);
    record_init(&record);
    record_set_status(&record, response_reader_end(&reader, BODY_COMPLETE, &text));
    response_reader_write_record(&reader, 0, &record);
    answer_checks_run(checks, &reader.stats, &record);
    const char *got = record.checked == 1 ? record.check : "unchecked";
    if (!text_equals(got, want))
        fail_msg("got '%s', and not '%s', for %.200s", got, want, event);
    record_fini(&record);
    response_reader_fini(&reader);
    scanner_fini(&scanner);
    buffer_fini(&text);
}

#define ANSWER(delta, reason) "{'choices':[{'delta':{" delta "},'finish_reason':'" reason "'}]}"
#define CALLS(arguments) "'tool_calls':[{'function':{'name':'f','arguments':'" arguments "'}}]"
#define LOOP "!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!"

TEST(only_a_whole_answer_is_blamed_for_its_json)
{
    static const char *const cases[][2] = {
        {ANSWER("'content':'{}'", "stop"), ""},
        {ANSWER("'content':'<think>so</think>\\n{}'", "stop"), ""},
        {ANSWER("'content':'{'", "stop"), "json"},
        {ANSWER("'reasoning':'so'", "stop"), "json"},
        {ANSWER("'content':'{'", "length"), "unchecked"},
        {ANSWER("'content':'{'", ""), "unchecked"},
        {ANSWER("'content':'{'", "content_filter"), "unchecked"},
        {ANSWER("'refusal':'No.'", "stop"), "unchecked"},
        {ANSWER("'content':'Let me look.'," CALLS("{}"), "tool_calls"), ""},
        {ANSWER(CALLS(""), "tool_calls"), ""},
        {ANSWER(CALLS("{]"), "tool_calls"), "json"},
        {"{'choices':[{'delta':{" CALLS("{") "},'finish_reason':'tool_calls'}],"
                                             "'usage':{'completion_tokens':100}}",
         "unchecked"},
    };
    struct answer_checks checks = checks_for(JSON_MODE, "{}", "[]", true);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_outcome(&checks, cases[i][0], cases[i][1]);
    checks.is_structured = false;
    assert_outcome(&checks, ANSWER("'content':'{'", "stop"), "unchecked");
}

TEST(a_loop_or_a_missing_text_is_found_wherever_it_is)
{
    static const char *const cases[][2] = {
        {ANSWER("'content':'At nine, from Dover.'", "stop"), ""},
        {ANSWER("'content':'At nine.'," CALLS("[\\'Dover\\']"), "tool_calls"), ""},
        {ANSWER("'content':'At nine.'", "stop"), "expect"},
        {ANSWER("'content':'At nine, from'", "length"), "expect"},
        {ANSWER("'reasoning':'Dover','content':'At nine.'", "stop"), "expect"},
        {ANSWER("'content':'" LOOP "'", "length"), "repetition"},
        {ANSWER("'reasoning':'" LOOP "','content':'nine Dover'", "stop"), "repetition"},
        {ANSWER("'content':'<think>" LOOP "'", "length"), "repetition"},
        {ANSWER("'content':'" LOOP "</think>nine Dover'", "stop"), "repetition"},
        {ANSWER(CALLS("{" LOOP), "length"), "repetition"},
        {ANSWER(CALLS("{" LOOP), "tool_calls"), "json"},
    };
    struct answer_checks checks = checks_for("{}", "{}", "['nine','Dover']", false);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_outcome(&checks, cases[i][0], cases[i][1]);
    answer_checks_fini(&checks);
}

TEST(a_spec_with_nothing_to_check_is_refused)
{
    static const char *const cases[][2] = {
        {"checks: [jsno]", "'jsno' is not a check"},
        {"checks: expect", "no prompt has an `expect`"},
        {"slo: ['bad_answers < 1%']", "nothing is checked"},
        {"slo: ['bad_answers < 1%']\nchecks: repetition\noutput: {exact: true}", "output.exact"},
        {"slo: ['bad_answers < 2x usual']\nchecks: json", "as in 'bad_answers < 1%'"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_spec_refused(cases[i][1], "target: {url: localhost}\n%s\n", cases[i][0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_judged_as_a_strict_parser_would),
        cmocka_unit_test(a_runaway_loop_is_found),
        cmocka_unit_test(tables_code_lists_and_rules_are_no_loop_wherever_they_are_cut),
        cmocka_unit_test(each_apis_request_for_json_is_noticed),
        cmocka_unit_test(a_model_that_may_not_stop_may_repeat_itself),
        cmocka_unit_test(only_a_whole_answer_is_blamed_for_its_json),
        cmocka_unit_test(a_loop_or_a_missing_text_is_found_wherever_it_is),
        cmocka_unit_test(a_spec_with_nothing_to_check_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
