/* Recorded conversations, from a file's text to the scripts that agents get. */
#include "tests/unit/support.h"

#include <string.h>

#include "common/plan/packing.h"
#include "common/text.h"
#include "coordinator/import/conversation_trace.h"

/* In texts here, ' stands for ". */
struct trace_case {
    const char *name;
    const char *text;
    const char *want; /* the scripts as described below, or a part of the error */
    const struct trace_options *options; /* NULL for the defaults */
};

static void describe_blocks(struct buffer *text, struct span blocks)
{
    uint64_t first = 0;
    uint64_t count = 0;
    while (span_take_varint(&blocks, &first) && span_take_varint(&blocks, &count))
        buffer_format(text, " #%llu-%llu", (unsigned long long)first,
                      (unsigned long long)(first + count - 1));
}

/* "(40/2 after 0 +1.5 at 3 from 0 sub 1 #1-4)": the lengths, what it waits for, its pause and
 * earliest time in seconds, what it continues, its subagent, and its blocks. */
static void describe_request(struct buffer *text, struct scripted_request request)
{
    int64_t place = 0;
    buffer_format(text, "(%lld/%lld", (long long)request.input_tokens,
                  (long long)request.output_tokens);
    while (packing_take_number(&request.waits_for, INT64_MAX, &place))
        buffer_format(text, " after %lld", (long long)place);
    if (request.pause_us > 0)
        buffer_format(text, " +%g", (double)request.pause_us / 1e6);
    if (request.earliest_us > 0)
        buffer_format(text, " at %g", (double)request.earliest_us / 1e6);
    if (request.continues != CONTINUES_NONE)
        buffer_format(text, " from %lld", (long long)request.continues);
    if (request.subagent > 0)
        buffer_format(text, " sub %lld", (long long)request.subagent);
    describe_blocks(text, request.blocks);
    if (request.content.length > 0)
        buffer_format(text, " %.*s", (int)request.content.length, request.content.data);
    buffer_append_text(text, ")");
}

static void describe_scripts(struct buffer *text, struct span scripts)
{
    struct conversation_script script;
    struct scripted_request request;
    while (script_take(&scripts, &script)) {
        buffer_format(text, "%s%.*s", text->length ? " " : "", (int)script.name.length,
                      script.name.data);
        if (script.gap_us > 0)
            buffer_format(text, "+%g", (double)script.gap_us / 1e6);
        buffer_append_text(text, ":");
        for (int64_t place = 0; place < script.request_count; place++) {
            assert_true(script_take_request(&script.requests, place, &request));
            describe_request(text, request);
        }
    }
    assert_int_equal(scripts.length, 0);
}

/* `result` gets the scripts, the error, or "another kind". */
static bool read_case(const struct trace_case *given, struct buffer *result)
{
    struct trace_options options = given->options ? *given->options : (struct trace_options){0};
    struct buffer text = {0};
    struct buffer packed = {0};
    struct trace_facts facts = {0};
    struct error error;
    const struct conversation_format *format = NULL;
    options.speed = options.speed > 0 ? options.speed : 1;
    buffer_append_text(&text, given->text);
    text_replace(&text, "'", "\"");
    struct text_file *file = text_file_open_bytes("t.json", buffer_span(&text));
    assert_true(conversation_trace_detect(file, &format, &error));
    bool valid = format && conversation_trace_read(format, file, &options, &packed, &facts, &error);
    if (valid)
        describe_scripts(result, buffer_span(&packed));
    else
        buffer_append_text(result, format ? error.text : "another kind");
    text_replace(result, "\"", "'");
    text_file_close(file);
    reading_fini(&facts.reading);
    buffer_fini(&packed);
    buffer_fini(&text);
    return valid;
}

static void check_cases(const struct trace_case *cases, size_t count, bool are_valid)
{
    for (size_t i = 0; i < count; i++) {
        struct buffer got = {0};
        bool valid = read_case(&cases[i], &got);
        bool matches = are_valid ? text_equals(got.data, cases[i].want)
                                 : strstr(got.data, cases[i].want) != NULL;
        if (valid != are_valid || !matches)
            fail_msg("%s:\n got %s\nwant %s", cases[i].name, got.data, cases[i].want);
        buffer_fini(&got);
    }
}

#define OPTIONS(...) (&(struct trace_options){__VA_ARGS__})
#define WEKA(requests) "{'id': 's', 'block_size': 4, 'requests': [" requests "]}\n"
#define CALL(t, more) "{'t': " #t ", 'in': 40, 'out': 2" more "}"
#define SUBAGENT(t, more, requests)                                                                \
    "{'type': 'subagent', 't': " #t more ", 'requests': [" requests "]}"
#define TAKES(seconds) ", 'api_time': " #seconds
#define THINKS(seconds) ", 'think_time': " #seconds
#define IDS(...) ", 'hash_ids': [" #__VA_ARGS__ "]"

TEST(weka_requests_wait_for_what_they_followed)
{
    const struct trace_case cases[] = {
        {"a think time wins over the times",
         WEKA(CALL(7, TAKES(2) THINKS(5)) "," CALL(20, THINKS(3))),
         "s:(40/2)(40/2 after 0 +3 from 0)", NULL},
        {"without it, the pause is from the answer's end",
         WEKA(CALL(0, TAKES(2.5)) "," CALL(9, "")), "s:(40/2)(40/2 after 0 +6.5 from 0)", NULL},
        {"whole seconds may seem to overlap", WEKA(CALL(0, TAKES(2.6)) "," CALL(2, THINKS(0))),
         "s:(40/2)(40/2 after 0 from 0)", NULL},
        {"max_idle cuts before speed divides",
         WEKA(CALL(0, "") "," CALL(90, THINKS(90)) "," CALL(94, THINKS(4))),
         "s:(40/2)(40/2 after 0 +5 from 0)(40/2 after 1 +2 from 1)",
         OPTIONS(.speed = 2, .max_idle_ns = 10 * SECOND_NS)},
        {"overlapping requests run beside each other, each with its own history",
         WEKA(CALL(0, TAKES(9) IDS(1, 2)) "," CALL(3, TAKES(1) IDS(7)) "," CALL(11, IDS(1, 2, 3))),
         "s:(40/2 #1-2)(40/2 +3 #7-7)(40/2 after 0 after 1 +2 from 0 #1-3)", NULL},
        {"the parent waits for both subagents, and its think time includes theirs",
         WEKA(CALL(0, TAKES(1)) "," SUBAGENT(
             2, "",
             CALL(0, TAKES(1)) "," CALL(
                 4, THINKS(3))) "," SUBAGENT(3, "", CALL(0, TAKES(7))) "," CALL(12, THINKS(11))),
         "s:(40/2)(40/2 after 0 +1 sub 1)(40/2 after 1 +3 from 1 sub 1)(40/2 after 0 +2 sub 2)"
         "(40/2 after 0 after 2 after 3 +2 from 0)",
         NULL},
        {"a subagent's times may be the session's",
         WEKA(CALL(0, TAKES(1)) "," SUBAGENT(30, "", CALL(30.5, ""))),
         "s:(40/2)(40/2 after 0 +29.5 sub 1)", NULL},
        {"a subagent's t may be its end",
         WEKA(CALL(0, TAKES(1)) "," SUBAGENT(41.5, ", 'duration_ms': 40000", CALL(0, ""))),
         "s:(40/2)(40/2 after 0 +0.5 sub 1)", NULL},
        {"one in the background is waited for only once it had ended",
         WEKA(CALL(0, TAKES(1)) "," SUBAGENT(1, ", 'status': 'async_launched'",
                                             CALL(0, TAKES(9))) "," CALL(4, "") "," CALL(15, "")),
         "s:(40/2)(40/2 after 0 sub 1)(40/2 after 0 +3 from 0)(40/2 after 1 after 2 +5 from 2)",
         NULL},
        {"subagents within subagents, and before the parent's first request",
         WEKA(SUBAGENT(0, "", CALL(0, "") "," SUBAGENT(2, "", CALL(0, ""))) "," CALL(5, "")),
         "s:(40/2 sub 1)(40/2 after 0 +2 sub 2)(40/2 after 0 after 1 +3)", NULL},
        {"lines of sessions, of which one is empty and one has no id",
         WEKA(CALL(0, "")) WEKA("") "{'block_size': 4, 'requests': [{'t': 0, 'in': 9}]}",
         "s:(40/2) t.json:3:(9/0)", NULL},
    };
    check_cases(cases, ARRAY_LENGTH(cases), true);
}

TEST(ids_read_alike_however_they_are_written)
{
    const struct trace_case cases[] = {
        {"runs", WEKA(CALL(0, IDS(0, 1, 2, 9, 10, 4))), "s:(40/2 #0-2 #9-10 #4-4)", NULL},
        {"indented", WEKA(CALL(0, ", 'hash_ids' :\n [\n\t1 ,\n 2\n]")), "s:(40/2 #1-2)", NULL},
        {"as reals or texts", WEKA(CALL(0, IDS(1, 2.0, "3"))), "s:(40/2 #1-3)", NULL},
        {"none", WEKA(CALL(0, IDS())), "s:(40/2)", NULL},
        {"unsigned hashes", WEKA(CALL(0, IDS(18446744073709551615))),
         "s:(40/2 #18446744073709551615-18446744073709551615)", NULL},
        {"the key within a text", WEKA(CALL(0, ", 'stop': '\\'hash_ids\\': [7]'" IDS(5))),
         "s:(40/2 #5-5)", NULL},
    };
    check_cases(cases, ARRAY_LENGTH(cases), true);
}

#define EVENT(type, time) "{'event_type': '" type "', 'timestamp': '2026-06-01T05:" time "Z'}"
#define ROUND(session, index, total, prefix, sent, answered)                                       \
    "{'session_id': '" session "', 'round_index': " #index ", 'input_tokens_total': " #total       \
    ", 'prefix_tokens': " #prefix ", 'output_tokens': 2, 'timing_events': [" EVENT(                \
        "tool_result", "00:00") "," EVENT("user_message", sent) "," EVENT("text", answered) "]}\n"

TEST(tracelab_prompts_share_what_the_provider_had_cached)
{
    const struct trace_case cases[] = {
        {"interleaved and out of order",
         ROUND("a", 1, 400, 260, "00:07.5", "00:09") ROUND("b", 0, 64, 0, "00:01", "00:02")
             ROUND("a", 0, 256, 200, "00:01", "00:05"),
         "a:(256/2 #0-3)(400/2 after 0 +2.5 from 0 #0-5) b:(64/2 #0-0)", NULL},
        {"a part of the history changed",
         ROUND("a", 0, 256, 0, "00:01", "00:05") ROUND("a", 1, 320, 130, "00:06", "00:09"),
         "a:(256/2 #0-3)(320/2 after 0 +1 from 0 #0-1 #4-6)", NULL},
        {"the cache had expired",
         ROUND("a", 0, 256, 0, "00:01", "00:05") ROUND("a", 1, 320, 0, "10:05", "10:09"),
         "a:(256/2 #0-3)(320/2 after 0 +600 from 0 #0-4)", NULL},
        {"the context shrank",
         ROUND("a", 0, 640, 0, "00:01", "00:05") ROUND("a", 1, 130, 64, "10:05", "10:09"),
         "a:(640/2 #0-9)(130/2 after 0 +600 from 0 #0-0 #10-10)", NULL},
    };
    check_cases(cases, ARRAY_LENGTH(cases), true);
}

#define CHAT(id, parent, time)                                                                     \
    "{'chat_id': " #id ", 'parent_chat_id': " #parent ", 'timestamp': " #time                      \
    ", 'input_length': 32, 'output_length': 2, 'hash_ids': [7, 8]}\n"

TEST(bailian_chats_follow_their_parents)
{
    const struct trace_case cases[] = {
        {"a branch, out of order", CHAT(4, 1, 19) CHAT(1, -1, 10) CHAT(2, -1, 11.5) CHAT(3, 1, 14),
         "1:(32/2 #7-8)(32/2 after 0 at 4 from 0 #7-8)(32/2 after 0 at 9 from 0 #7-8) "
         "2+1.5:(32/2 #7-8)",
         NULL},
        {"a parent that is not in the file", CHAT(5, 99, 0) CHAT(6, 5, 2),
         "5:(32/2 #7-8)(32/2 after 0 at 2 from 0 #7-8)", NULL},
        {"what follows a cut moves up",
         CHAT(1, -1, 0) CHAT(2, 1, 90) CHAT(3, 2, 92) CHAT(4, -1, 50),
         "1:(32/2 #7-8)(32/2 after 0 at 5 from 0 #7-8)(32/2 after 1 at 7 from 1 #7-8) "
         "4+5:(32/2 #7-8)",
         OPTIONS(.max_idle_ns = 5 * SECOND_NS)},
        {"from a later time", CHAT(1, -1, 0) CHAT(2, 1, 90), "2:(32/2 #7-8)",
         OPTIONS(.from = {true, 60 * SECOND_US})},
        {"as a table",
         "chat_id;parent_chat_id;timestamp;input_length;hash_ids\n1;-1;0;16;[3]\n2;1;0,5;32;[3, "
         "4]\n",
         "1:(16/0 #3-3)(32/0 after 0 at 0.5 from 0 #3-4)", NULL},
    };
    check_cases(cases, ARRAY_LENGTH(cases), true);
}

#define TURN(id, number, role, more)                                                               \
    "{'conversation_id': '" id "', 'turn': " #number ", 'role': '" role "'" more "}\n"
#define SAYS(text) ", 'content': '" text "'"

TEST(mlperf_requests_hold_the_recorded_history)
{
    const struct trace_case cases[] = {
        {"a tool's call and its results",
         "{'_type': 'dataset_metadata'}\n" TURN(
             "a", 1, "user", SAYS("Go") ", 'system': 'Be brief', 'max_new_tokens': 9")
             TURN("a", 2, "assistant",
                  ", 'tool_calls': [{'function': {'name': 'f', 'arguments': {}}}]")
                 TURN("a", 3, "tool",
                      ", 'delay_seconds': 1.5, 'system': 'Be brief', "
                      "'tool_results': [{'tool_call_id': 'c', 'content': 'x'}]")
                     TURN("a", 4, "assistant", SAYS("Done")),
         "a:(0/9 {'kept':0,'messages':[{'role':'user','content':'Go'}],'system':'Be brief'})"
         "(0/0 after 0 +1.5 from 0 {'kept':1,'messages':[{'role':'assistant','content':null,"
         "'tool_calls':[{'function':{'name':'f','arguments':'{}'}}]},"
         "{'role':'tool','tool_call_id':'c','content':'x'}]})",
         NULL},
        {"turns out of order, and a second conversation",
         TURN("a", 2, "assistant", SAYS("No")) TURN("a", 1, "user", SAYS("A"))
             TURN("b", 1, "user", SAYS("B")),
         "a:(0/0 {'kept':0,'messages':[{'role':'user','content':'A'}]}) "
         "b:(0/0 {'kept':0,'messages':[{'role':'user','content':'B'}]})",
         NULL},
    };
    check_cases(cases, ARRAY_LENGTH(cases), true);
}

TEST(a_broken_trace_names_its_place)
{
    const struct trace_case cases[] = {
        {"a subagent's request",
         WEKA(CALL(0, "")) WEKA(CALL(0, "") "," SUBAGENT(1, "", "{'t': 0}")),
         "t.json:2: requests[1].requests[0]: it has no `in`", NULL},
        {"a line below indented ids", WEKA(CALL(0, ", 'hash_ids': [\n1,\n2\n],\n oops")),
         "t.json:5: not valid JSON", NULL},
        {"cut within the ids", "{'block_size': 4, 'requests': [{'hash_ids': [1, 2",
         "not valid JSON", NULL},
        {"ids that are text", WEKA(CALL(0, IDS("a"))), "hash_ids is not a list", NULL},
        {"a time that is text", WEKA(CALL("soon", "")), "t 'soon' is not a number of seconds",
         NULL},
        {"too long a prompt", WEKA("{'t': 0, 'in': 10000001}"), "from 0 to 10,000,000", NULL},
        {"too long a pause", WEKA(CALL(0, "") "," CALL(1, THINKS(1e9))), "limit of 366 days", NULL},
        {"two block sizes", WEKA(CALL(0, "")) "{'requests': []}", "t.json:2: its block_size", NULL},
        {"two scopes",
         WEKA(CALL(0, "")) "{'block_size': 4, 'hash_id_scope': 'global', 'requests': []}",
         "t.json:2: its hash_id_scope", NULL},
        {"no request at all", WEKA(""), "t.json: it holds no request", NULL},
        {"from", WEKA(CALL(0, "")), "`from` needs", OPTIONS(.from = {.is_set = true})},
        {"content", WEKA(CALL(0, "")), "leave `content` out", OPTIONS(.sends_content = true)},
        {"time_unit", WEKA(CALL(0, "")), "leave `time_unit` out", OPTIONS(.time_unit = "s")},
        {"block_size", TURN("a", 1, "user", SAYS("A")), "leave `block_size` out",
         OPTIONS(.block_tokens = 4)},
        {"a timed trace with MLPerf's keys",
         "{'timestamp': 0, 'input_length': 9, 'conversation_id': 1, 'turn': 1, 'role': 'user'}",
         "another kind", NULL},
        {"a timed trace with WEKA's key",
         "{'timestamp': 0, 'input_length': 9, 'hash_id_scope': 'global'}", "another kind", NULL},
        {"a bad date",
         ROUND("a", 0, 64, 0, "00:01", "00:02") ROUND("a", 1, 64, 0, "later", "00:02"),
         "t.json:2: the timestamp", NULL},
        {"a comment", "# From May\n" CHAT(1, -1, 0), "t.json:1: expected a JSON object", NULL},
        {"a chat twice", CHAT(1, -1, 0) CHAT(1, -1, 1), "t.json:2: line 1 has the chat_id 1 too",
         NULL},
        {"a cycle", CHAT(1, 2, 0) CHAT(2, 1, 1), "t.json:1: it does not come after its parent",
         NULL},
        {"its own parent", CHAT(1, 1, 0), "does not come after its parent", NULL},
        {"a conversation in two places",
         TURN("a", 1, "user", SAYS("A")) TURN("b", 1, "user", SAYS("B"))
             TURN("a", 2, "user", SAYS("C")),
         "t.json:3: its conversation began in line 1", NULL},
        {"a turn twice",
         TURN("a", 1, "user", SAYS("A")) TURN("a", 1, "user", SAYS("B"))
             TURN("b", 1, "user", SAYS("C")),
         "t.json:2: line 1 has turn 1", NULL},
        {"an unknown role", TURN("a", 1, "judge", ""), "t.json:1: role 'judge'", NULL},
        {"a result without its call", TURN("a", 1, "tool", ", 'tool_results': [{'content': 'x'}]"),
         "tool_results[0] needs", NULL},
    };
    check_cases(cases, ARRAY_LENGTH(cases), false);
}

TEST(other_traces_are_left_to_their_own_reader)
{
    const struct trace_case cases[] = {
        {"Mooncake", "{'timestamp': 0, 'input_length': 9, 'hash_ids': [1]}", "another kind", NULL},
        {"a log with these keys further in",
         "{'conversation_id': 1, 'turn': 1, 'messages': [{'role': 'user', 'requests': [{'in': "
         "1}]}]}",
         "another kind", NULL},
        {"a table", "time,in,requests\n0,1,2\n", "another kind", NULL},
    };
    check_cases(cases, ARRAY_LENGTH(cases), false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weka_requests_wait_for_what_they_followed),
        cmocka_unit_test(ids_read_alike_however_they_are_written),
        cmocka_unit_test(tracelab_prompts_share_what_the_provider_had_cached),
        cmocka_unit_test(bailian_chats_follow_their_parents),
        cmocka_unit_test(mlperf_requests_hold_the_recorded_history),
        cmocka_unit_test(a_broken_trace_names_its_place),
        cmocka_unit_test(other_traces_are_left_to_their_own_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
