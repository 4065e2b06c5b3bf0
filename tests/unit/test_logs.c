/* Production logs as traces: their formats, their options, and their way to `serve`. */
#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/plan/packed_trace.h"
#include "common/text.h"
#include "coordinator/import/trace_transfer.h"
#include "tests/unit/support.h"

/* In all three, ' stands for " and ` for \". */
struct log_case {
    const char *options; /* members of a JSON object; a role's name gives its columns */
    const char *file;
    const char *expected; /* a part of the description, or of the error */
};

static struct buffer with_quotes(const char *text)
{
    struct buffer quoted = {0};
    buffer_append_text(&quoted, text);
    text_replace(&quoted, "'", "\"");
    text_replace(&quoted, "`", "\\\"");
    return quoted;
}

static struct trace_options options_of(const json_t *given)
{
    struct error error;
    struct trace_options options = {
        .speed = field_is_set(given, "speed") ? field_number(given, "speed") : 1,
        .default_output_tokens = 256,
        .has_prompt_length = field_flag(given, "has_prompt_length"),
        .max_idle_ns = field_integer(given, "max_idle_s") * SECOND_NS,
        .sends_content = field_flag(given, "content"),
    };
    for (enum field_role role = 0; role < ROLE_COUNT; role++)
        options.named.of_role[role] = json_object_get(given, FIELD_ROLE_NAMES[role]);
    if (field_is_set(given, "from"))
        assert_true(trace_from_parse(field_text(given, "from"), &options.from, &error));
    return options;
}

/* As "MS:INPUT:OUTPUT", then "#FIRST+COUNT" for each run of blocks. */
static void describe_request(struct buffer *text, int64_t due_us, int64_t input, int64_t output,
                             struct span blocks)
{
    buffer_format(text, "%lld:%lld:%lld", (long long)due_us / 1000, (long long)input,
                  (long long)output);
    uint64_t first = 0;
    uint64_t count = 0;
    while (span_take_varint(&blocks, &first) && span_take_varint(&blocks, &count))
        buffer_format(text, "#%llu+%llu", (unsigned long long)first, (unsigned long long)count);
}

static void describe_rows(struct span packed, struct buffer *text)
{
    struct trace_row row;
    for (int64_t due_us = 0; trace_take_row(&packed, &row);) {
        due_us += row.gap_us;
        describe_request(text, due_us, row.input_tokens, row.output_tokens, row.blocks);
        buffer_append_text(text, packed.length > 0 ? " " : "");
    }
}

/* Each is in brackets. A request is followed by "^PLACE" if it continues one, and its content. */
static void describe_scripts(struct span packed, struct buffer *text)
{
    struct conversation_script script;
    struct scripted_request request;
    for (int64_t start_us = 0; script_take(&packed, &script); buffer_append_byte(text, ')')) {
        start_us += script.gap_us;
        for (int64_t place = 0; script_take_request(&script.requests, place, &request); place++) {
            assert_int_equal(request.waits_for.length, 0);
            buffer_append_byte(text, place == 0 ? '(' : ' ');
            describe_request(text, start_us + request.earliest_us, request.input_tokens,
                             request.output_tokens, request.blocks);
            if (request.continues != CONTINUES_NONE)
                buffer_format(text, "^%lld", (long long)request.continues);
            buffer_append(text, request.content.data, request.content.length);
        }
    }
}

/* Gives "<REQUESTS>" and the account, or else the error. `sent` gets what `serve` would. */
static struct buffer describe(struct span bytes, const struct trace_options *options,
                              struct buffer *sent)
{
    struct text_file *file = text_file_open_bytes("log", bytes);
    struct buffer packed = {0};
    struct buffer text = {0};
    struct trace_facts facts;
    struct error error;
    if (trace_file_read(file, options, &packed, &facts, &error)) {
        json_t *account = reading_to_json(&facts.reading);
        buffer_append_byte(&text, '<');
        (facts.scripts.conversations ? describe_scripts : describe_rows)(buffer_span(&packed),
                                                                         &text);
        buffer_format(&text, "> %lld rows of %lld over %lld ms ", (long long)facts.rows,
                      (long long)facts.block_tokens, (long long)(facts.span_ns / MILLISECOND_NS));
        buffer_append_json(&text, account);
        json_decref(account);
        if (sent)
            trace_transfer_write(buffer_span(&packed), &facts, sent);
    } else {
        buffer_append_text(&text, error.text);
    }
    reading_fini(&facts.reading);
    buffer_fini(&packed);
    text_file_close(file);
    return text;
}

static void check_transfer(struct span file, const struct trace_options *options,
                           const char *described)
{
    struct trace_options at_speed_one = *options;
    struct buffer sent = {0};
    at_speed_one.speed = 1;
    struct buffer first = describe(file, &at_speed_one, &sent);
    if (sent.length > 0) {
        struct buffer received = describe(buffer_span(&sent), options, NULL);
        assert_string_equal(buffer_text(&received), described);
        buffer_fini(&received);
    }
    buffer_fini(&first);
    buffer_fini(&sent);
}

/* Each log that can be read must also come out the same at the other end of a transfer. */
static void check_logs(const struct log_case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct buffer members = with_quotes(cases[i].options);
        struct buffer object = {0};
        buffer_format(&object, "{%s}", buffer_text(&members));
        json_t *given = json_loads(object.data, 0, NULL);
        assert_non_null(given);
        struct trace_options options = options_of(given);
        struct buffer file = with_quotes(cases[i].file);
        struct buffer expected = with_quotes(cases[i].expected);
        struct buffer text = describe(buffer_span(&file), &options, NULL);
        assert_contains(buffer_text(&text), buffer_text(&expected));
        check_transfer(buffer_span(&file), &options, buffer_text(&text));
        buffer_fini(&members);
        buffer_fini(&object);
        buffer_fini(&file);
        buffer_fini(&expected);
        buffer_fini(&text);
        json_decref(given);
    }
}

#define CONTENT "'content':true"
#define USER(text) "{'role':'user','content':'" text "'}"
#define ASSISTANT(text) "{'role':'assistant','content':'" text "'}"
#define SYSTEM(text) "{'role':'system','content':'" text "'}"
#define CALL(type, second, input, output, more)                                                    \
    "{'call_type':'" type "','startTime':170000000" #second ",'prompt_tokens':" #input             \
    ",'completion_tokens':" #output more "}\n"
#define CHAT(second, input, output, more) CALL("acompletion", second, input, output, more)
#define MIXED                                                                                      \
    CHAT(1.5, 9, 7, ",'trace_id':'a','cache_hit':null")                                            \
    CALL("aembedding", 2, 5, 0, "")                                                                \
    CHAT(3, 9, 7, ",'cache_hit':true")                                                             \
    CHAT(4, 0, 0, ",'status':'failure'")                                                           \
    CHAT(5, 8, 0, ",'status':'failure'")                                                           \
    CALL("anthropic_messages", 0, 4, 3, ",'trace_id':'b'")

TEST(litellm_gives_the_calls_that_reached_a_chat_model)
{
    static const struct log_case cases[] = {
        {"", MIXED, "<0:4:3 1500:9:7 5000:8:256> 3 rows of 512"},
        {"", MIXED, "'calls that are not chat, left out: 1','answers from the gateway"},
        {"", MIXED, "cache, left out: 1','failures without lengths, left out: 1'"},
        {"", MIXED, "length, given the default: 1"},
        {"",
         "request_id,call_type,prompt_tokens,completion_tokens,startTime,cache_hit,messages\n"
         "a,acompletion,9,7,2025-01-31 09:00:00.25,None,{}\n"
         "b,acompletion,9,7,2025-01-31 09:00:01,True,{}\n"
         "c,aresponses,5,2,2025-01-31 09:00:02,False,{}\n",
         "<0:9:7 1750:5:2>"},
        {CONTENT,
         CHAT(0, 9, 7,
              ",'messages':{},'proxy_server_request':{'system':'S','messages':[" USER("q") "]}"),
         "<(0:9:7{'kept':0,'messages':[" USER("q") "],'system':'S'})>"},
        {"'conversation':['end_user']",
         CHAT(0, 9, 7, ",'trace_id':'a','end_user':'u'")
             CHAT(1, 9, 7, ",'trace_id':'b','end_user':'u'"),
         "<(0:9:7 1000:9:7^0)>"},
        {"", CALL("aembedding", 0, 5, 0, ""),
         "log: it holds no request; a LiteLLM log; calls that are not chat, left out: 1"},
        {CONTENT, CHAT(0, 9, 7, ",'messages':[" USER("redacted-by-litellm") "]"),
         "no row shows a prompt"},
        {CONTENT, CHAT(0, 9, 7, ",'messages':[" USER("a (litellm_truncated 9 chars) z") "]"),
         "prompts whose text LiteLLM cut short: 1"},
        {"",
         "Call Type,Prompt Tokens,Completion Tokens,Start Time\n"
         "ACOMPLETION,9,7,45322.375\nCompletion,9,7,45322.5\n",
         "<0:9:7 10800000:9:7>"},
        {CONTENT, CHAT(0, 9, 7, ",'messages':[" USER("a\\u0000\\\\u0000") "]"),
         USER("a\xef\xbf\xbd\\\\u0000")},
        {"", CHAT(0, 9, 7, "") CHAT(1, -3, 7, ""), "log:2: prompt_tokens"},
        {"", CHAT(0, 9, 7, "") "{'level':'info'}\n", "log:2: no time"},
    };
    check_logs(cases, ARRAY_LENGTH(cases));
}

#define TEXT(key, text) "{'key':'" key "','value':{'stringValue':'" text "'}}"
#define COUNT(key, count) "{'key':'gen_ai.usage." key "','value':{'intValue':'" #count "'}}"
#define OPERATION(name) TEXT("gen_ai.operation.name", name)
#define USAGE(input, output) COUNT("input_tokens", input) "," COUNT("output_tokens", output)
#define CHAT_OF(input, output) OPERATION("chat") "," USAGE(input, output)
#define EXPORT(trace, id, parent, second, attributes)                                              \
    "{'resourceSpans':[{'scopeSpans':[{'spans':[{'traceId':'" trace "','spanId':'" id              \
    "','parentSpanId':'" parent "','startTimeUnixNano':'170000000" #second                         \
    "000000000','attributes':[" attributes "]}]}]}]}\n"
#define GATEWAY                                                                                    \
    EXPORT("t", "model", "http", 2, CHAT_OF(9, 7))                                                 \
    EXPORT("t", "agent", "", 0, OPERATION("invoke_agent") "," USAGE(9, 7))                         \
    EXPORT("t", "http", "client", 1, "")                                                           \
    EXPORT("t", "client", "agent", 1, CHAT_OF(9, 7) "," TEXT("gen_ai.prompt", "q"))                \
    EXPORT("u", "model", "", 5, CHAT_OF(4, 3))                                                     \
    EXPORT("u", "model", "", 5, CHAT_OF(4, 3))

TEST(spans_give_each_model_call_once)
{
    static const struct log_case cases[] = {
        {"", GATEWAY, "<0:9:7 3000:4:3>"},
        {"", GATEWAY,
         "same call, left out: 1','spans that are not chat calls, left out: 2','repeated spans, "
         "left out: 1'"},
        {CONTENT, GATEWAY, "<(0:9:7{'kept':0,'messages':[" USER("q") "]})(3000:4:3)>"},
        {"",
         EXPORT("t", "a", "", 0, COUNT("prompt_tokens", 9) "," COUNT("completion_tokens", 7))
             EXPORT("t", "b", "", 1, OPERATION("embeddings") "," COUNT("input_tokens", 5))
                 EXPORT("t", "c", "", 2, OPERATION("chat") "," TEXT("error.type", "429")),
         "<0:9:7>"},
        {"",
         EXPORT("t", "a", "r", 0, CHAT_OF(9, 7)) EXPORT("u", "a", "r", 1, CHAT_OF(9, 7))
             EXPORT("t", "r", "", 0, TEXT("gen_ai.conversation.id", "c"))
                 EXPORT("u", "r", "", 1, TEXT("gen_ai.conversation.id", "c")),
         "<(0:9:7 1000:9:7^0)>"},
        {"", EXPORT("t", "a", "b", 0, CHAT_OF(9, 7)) EXPORT("t", "b", "a", 0, ""), "<0:9:7>"},
        {"",
         "{'spans':[{'span_id':'a','start_time':'2026-02-25T10:00:00','attributes':{"
         "'gen_ai.input.messages':'[{`role`:`user`,`content`:`twelve bytes`}]',"
         "'gen_ai.output.text':'8 bytes.'}}]}",
         "<0:4:2>"},
        {"", EXPORT("t", "a", "", 0, CHAT_OF(9, 7)) EXPORT("t", "b", "", 0, CHAT_OF(many, 7)),
         "log:2: span b: input_tokens"},
        {"", EXPORT("t", "a", "", 0, CHAT_OF(9, 7)) "{'a':1}\n", "log:2: it has no spans"},
        {"",
         EXPORT("t", "a", "", 0, CHAT_OF(9, 7))
             EXPORT("t", "b", "a", 1, OPERATION("chat") "," TEXT("gen_ai.prompt", "q")),
         "<0:9:7>"},
        {"'time':['ts']", GATEWAY, "does not apply to OpenTelemetry spans"},
    };
    check_logs(cases, ARRAY_LENGTH(cases));
}

#define TOOL_TURN                                                                                  \
    "'tool_calls':[{'id':'1','type':'function','function':{'name':'f','arguments':'{`a`:2}'}}]},"

#define LIST_OF(key, pairs)                                                                        \
    "{'key':'" key "','value':{'arrayValue':{'values':[{'kvlistValue':{'values':[" pairs "]}}]}}}"

TEST(the_messages_of_spans_get_the_form_of_chat)
{
    static const struct log_case cases[] = {
        {CONTENT,
         EXPORT("t", "a", "", 0,
                LIST_OF("gen_ai.input.messages",
                        TEXT("role", "user") "," LIST_OF(
                            "parts", TEXT("type", "text") "," TEXT("content", "q")))),
         "'messages':[" USER("q") "]"},
        {CONTENT,
         EXPORT(
             "t", "a", "", 0,
             CHAT_OF(9, 7) "," TEXT(
                 "gen_ai.system_instructions",
                 "[{`type`:`text`,`content`:`S`"
                 "}]") "," TEXT("gen_ai.tool.definitions",
                                "[{`type`:`function`,`name`:`f`}]") "," TEXT("gen_ai.input."
                                                                             "messages",
                                                                             "[{`role`:`user`,`"
                                                                             "parts`:[{`type`:"
                                                                             "`text`,`content`:`q`}"
                                                                             "]},"
                                                                             "{`role`:`assistant`,`"
                                                                             "parts`:[{`"
                                                                             "type`:`tool_call`,`"
                                                                             "id`:`1`,`name`"
                                                                             ":`f`,"
                                                                             "`arguments`:{`a`:2}}]"
                                                                             "},{`role`:`"
                                                                             "tool`,`parts`:[{`"
                                                                             "type`:`tool_"
                                                                             "call_response`,"
                                                                             "`id`:`1`,`response`:`"
                                                                             "r`}]}]")),
         "[" USER("q") ",{'role':'assistant','content':null," TOOL_TURN
                       "{'role':'tool','tool_call_id':'1','content':'r'}],'system':'S','fields':{'"
                       "tools':["
                       "{'type':'function','function':{'name':'f'}}]}}"},
        {CONTENT,
         "{'span_id':'a','start_time':'2026-02-25T10:00:00','attributes':{"
         "'gen_ai.prompt.0.role':'system','gen_ai.prompt.0.content':'S',"
         "'gen_ai.prompt.1.role':'assistant','gen_ai.prompt.1.tool_calls.0.id':'1',"
         "'gen_ai.prompt.1.tool_calls.0.name':'f','gen_ai.prompt.1.tool_calls.0.arguments':'{`a`:2}"
         "',"
         "'gen_ai.prompt.2.role':'tool','gen_ai.prompt.2.content':'[1]',"
         "'gen_ai.prompt.2.tool_call_id':'1'}}",
         "[{'role':'assistant','content':''," TOOL_TURN
         "{'role':'tool','content':'[1]','tool_call_id':'1'}],'system':'S'}"},
        {CONTENT,
         EXPORT("t", "a", "", 0,
                TEXT("gen_ai.input.messages", "[{`role`:`user`,`parts`:[{`type`:`blob`,"
                                              "`mime_type`:`image/png`,`content`:`AAAA`}]}]")),
         "'image_url':{'url':'data:image/png;base64,AAAA'}"},
        {CONTENT,
         EXPORT("t", "a", "", 0,
                TEXT("gen_ai.input.messages", "[{`role`:`user`,`parts`:[{`type`:`smell`}]}]")),
         "log:1: span a: message 1: it has a part of the kind"},
    };
    check_logs(cases, ARRAY_LENGTH(cases));
}

#define ASKS(second, input, messages) CHAT(second, input, 7, ",'messages':[" messages "]")
#define BYTES_64 "0123456789 123456789 123456789 123456789 123456789 123456789 123"
#define BYTES_256 BYTES_64 BYTES_64 BYTES_64 BYTES_64

TEST(content_is_stored_once_for_a_history)
{
    static const struct log_case cases[] = {
        {CONTENT,
         ASKS(0, 9, SYSTEM("S") "," USER("a")) ASKS(1, 9, SYSTEM("S") "," USER("other"))
             ASKS(2, 9, SYSTEM("S") "," USER("a") "," ASSISTANT("b") "," USER("c"))
                 ASKS(3, 9, USER("a") "," ASSISTANT("b") "," USER("d")),
         "<(0:9:7{'kept':0,'messages':[" USER(
             "a") "],'system':'S'} "
                  "2000:9:7^0{'kept':1,'messages':[" ASSISTANT("b") "," USER(
                      "c") "]} "
                           "3000:9:7^1{'kept':2,'messages':[" USER(
                               "d") "],'system':''})"
                                    "(1000:9:7{'kept':0,'messages':[" USER(
                                        "other") "],'system':'S'})>"},
        {CONTENT ",'time':['t'],'prompt':['doc','q'],'system':['s'],'conversation':['c']",
         "t,doc,q,s,c\n1700000000,D,why?,S,7\n1700000002,,[sic] how?,S,7\n",
         "<(0:0:0{'kept':0,'messages':[" USER(
             "D\\n\\nwhy?") "],'system':'S'} "
                            "2000:0:0^0{'kept':0,'messages':[" USER("[sic] how?") "]})>"},
        {CONTENT ",'time':['t'],'prompt':['m']",
         "t,m\n1700000000,'[{''role'':''user'',''content'':''q''}]'\n",
         "{'kept':0,'messages':[" USER("q") "]}"},
        {CONTENT,
         ASKS(0, 9, "{'role':'user','content':[{'type':'image_url','image_url':'/tmp/a.png'}]}"),
         "log:1: message 1:"},
        {CONTENT, "timestamp,prompt\n0,q\n", "<(0:0:0{'kept':0,'messages':[" USER("q") "]})>"},
        {CONTENT, "timestamp,input_length\n0,9\n", "no row shows a prompt"},
    };
    check_logs(cases, ARRAY_LENGTH(cases));
}

TEST(random_words_share_what_the_text_shared)
{
    static const struct log_case cases[] = {
        /* A history that grows shares every whole block of the prompt before. */
        {"", ASKS(0, 100, USER("a")) ASKS(1, 170, USER("a") "," ASSISTANT("b") "," USER("c")),
         "<0:100:7#0+6 1000:170:7#0+10> 2 rows of 16"},
        /* Half of the text is half of the tokens, also within one message. */
        {"",
         ASKS(0, 130, USER(BYTES_256 "x" BYTES_256)) ASKS(1, 64, USER("alone"))
             ASKS(2, 130, USER(BYTES_256 "y" BYTES_256)),
         "<0:130:7#0+8 1000:64:7#8+4 2000:130:7#0+4#12+4>"},
        /* The log shows only the last message of each. */
        {"", ASKS(0, 5000, USER("yes")) ASKS(1, 7000, USER("yes")),
         "<0:5000:7 1000:7000:7> 2 rows of 512"},
        {"", ASKS(0, 99, USER("redacted-by-litellm")) ASKS(1, 99, USER("redacted-by-litellm")),
         "<0:99:7 1000:99:7>"},
        {"", ASKS(0, 99, USER("a")), "its text is not sent"},
        {"'time':['t'],'prompt':['q']", "t,q\n1700000000,twelve bytes\n", "<0:4:256>"},
        {"'time':['t']",
         "t,prompt,input_length,hash_ids\n1700000000,a,512,\n1700000001,b,512,[0]\n",
         "<0:512:256 1000:512:256#0+1>"},
        {"'time':['t'],'input_tokens':['in'],'output_tokens':['out'],'conversation':['c']",
         "t,in,out,c\n1700000000,32,1,a\n1700000001,,,a\n1700000002,64,,a\n1700000003,16,3,a\n"
         "1700000004,16,4,-\n1700000005,16,5,-\n",
         "<(0:32:1#0+2 2000:64:0#0+4^0 3000:16:3#4+1^1)(4000:16:4#5+1)(5000:16:5#6+1)>"},
    };
    check_logs(cases, ARRAY_LENGTH(cases));
}

#define ACCESS(second, request)                                                                    \
    "10.0.0.7 - - [10/Oct/2024:13:55:" #second " +0200] '" request " HTTP/1.1' 200 5 '-' 'a, b'\n"
#define NGINX                                                                                      \
    ACCESS(36, "POST /v1/chat/completions")                                                        \
    ACCESS(36, "GET /health")                                                                      \
    ACCESS(36, "POST /ask?key=k")                                                                  \
    ACCESS(37, "POST /v1/embeddings?x=1")                                                          \
    ACCESS(38, "POST /v1/messages")

TEST(a_log_with_only_times_needs_a_prompt_length)
{
    static const struct log_case cases[] = {
        {"'has_prompt_length':true", NGINX, "<0:1:256 500:1:256 2000:1:256>"},
        {"'has_prompt_length':true,'from':'13:55:37'", NGINX, "13:55:37 UTC+02:00"},
        {"", NGINX, "log: an access log has only times"},
        {"'has_prompt_length':true", NGINX "oops\n", "log:6: this is not a line"},
        {"'has_prompt_length':true,'time':['time_local']",
         "{'time_local':'10/Oct/2024:13:55:36 +0000'}\n{'time_local':'10/Oct/2024:13:55:39 +0000'}",
         "<0:1:256 3000:1:256>"},
        {"'has_prompt_length':true", "timestamp\n0\n2\n", "<0:1:256 2000:1:256>"},
        {"'time':['t']", "t\n1700000000\n", "log:2: no count of tokens for the prompt"},
    };
    check_logs(cases, ARRAY_LENGTH(cases));
}

#define NAMED "'time':['t'],'input_tokens':['in'],'output_tokens':['out']"
#define WHOLE_ROW "t,in,out,c\n1700000000,9,7,a\n"
#define SPEND_LOG "startTime,call_type,prompt_tokens,completion_tokens\n1700000000,completion,9,7\n"

TEST(a_row_that_lacks_a_column_is_refused_or_counted)
{
    static const struct log_case cases[] = {
        {NAMED, WHOLE_ROW "1700000001\n", "log:3: this line ends before its "},
        {NAMED, WHOLE_ROW "1700000001,12\n", "log:3: this line ends before its "},
        {"", SPEND_LOG "1700000001,comp\n", "log:3: this line ends before its "},
        {"", SPEND_LOG "1700000001,completion,1\n", "log:3: this line ends before its "},
        {NAMED, WHOLE_ROW "1700000001,5,3\n", "<0:9:7 1000:5:3>"},
        {NAMED, WHOLE_ROW "1700000001,,,a\n1700000002,,,a\n",
         "left out: 2 of 3, the first in line 3"},
        {NAMED, "{'t':1700000000,'in':9,'out':7}\n{'t':1700000001,'inn':9,'out':7}\n",
         "left out: 1 of 2, the first in line 2"},
        {NAMED ",'conversation':['c']", WHOLE_ROW "1700000001,5,3,\n",
         "s id: 1 of 2, the first in line 3"},
        {NAMED, "{'time':1700000000,'in':9,'out':7}\n", " names; its columns are: time, in, out"},
    };
    check_logs(cases, ARRAY_LENGTH(cases));
}

TEST(other_fields_do_not_make_a_trace_a_log)
{
    static const struct log_case cases[] = {
        {"", "{'timestamp':0,'input_length':9,'call_type':'a','startTime':0,'prompt_tokens':5}",
         "<0:9:256>"},
        {"", "{'timestamp':0,'input_length':9,'span_id':'a','start_time':0,'attributes':{'n':5}}",
         "<0:9:256>"},
        {"'time':['start_time'],'input_tokens':['attributes.in'],'output_tokens':['attributes.out'"
         "]",
         "{'span_id':'a','start_time':1700000000,'attributes':{'in':9,'out':7}}", "<0:9:7>"},
    };
    check_logs(cases, ARRAY_LENGTH(cases));
}

#define DAY(zone)                                                                                  \
    "timestamp,input_tokens,output_tokens\n2024-01-31 22:00:05" zone ",1,1\n"                      \
    "2024-02-01 09:29:59" zone ",2,1\n2024-02-01 09:30:15" zone ",3,1\n"                           \
    "2024-02-01 09:31:15" zone ",4,1\n"
#define OFFSETS "timestamp,input_length,hash_ids\n5000,1,[7]\n65000,2,[8]\n66000,3,[-9]\n"

TEST(from_and_max_idle_choose_the_times)
{
    static const struct log_case cases[] = {
        {"'from':'9h'", DAY(""), "<0:2:1 16000:3:1 76000:4:1>"},
        {"'from':'09:30'", DAY(""), "from 2024-02-01 09:30:00 UTC (its times name no zone)"},
        {"'from':'9:30:15'", DAY("-05:00"), "<0:3:1 60000:4:1>"},
        {"'from':'9h31m'", DAY("+05:30"), "09:31:00 UTC+05:30 (the zone of its times)"},
        {"'from':'22h'", DAY(""), "> 4 rows"},
        {"'from':'10h'", DAY(""), "from 2024-01-31 22:00:05 to 2024-02-01 09:31:15 UTC"},
        {"'from':'24h'", DAY(""), "an hour of the day, before 24:00"},
        {"'from':'22:13:22'", CHAT(0, 1, 1, "") CHAT(3, 2, 1, ""), "<0:2:1>"},
        {"'from':'1m'", OFFSETS, "<0:2:256#8+1 1000:3:256#"},
        {"'from':'2m'", OFFSETS, "but it lasts only 0:01:01"},
        {"'max_idle_s':20,'speed':2", DAY(""), "<0:1:1 10000:2:1 18000:3:1 28000:4:1>"},
        {"'max_idle_s':20", DAY(""), ": 2']"},
        {"'max_idle_s':2,'speed':2",
         CHAT(0, 9, 7, ",'trace_id':'a'") CHAT(5, 9, 7, "") CHAT(6, 9, 7, ",'trace_id':'a'"),
         "<(0:9:7 1500:9:7^0)(1000:9:7)> 3 rows of 16 over 1500 ms"},
    };
    check_logs(cases, ARRAY_LENGTH(cases));

    static const char *const wrong[] = {"", "9", "9:5", "9:60", "9:30:", "9m1h", "-1h", "9am"};
    for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++) {
        struct trace_from from;
        struct error error;
        assert_false(trace_from_parse(wrong[i], &from, &error));
    }
}

static void check_refused(struct span packed, const struct trace_facts *facts, const char *problem)
{
    struct buffer sent = {0};
    trace_transfer_write(packed, facts, &sent);
    struct buffer text = describe(buffer_span(&sent), &(struct trace_options){.speed = 1}, NULL);
    assert_contains(buffer_text(&text), problem);
    buffer_fini(&text);
    buffer_fini(&sent);
}

TEST(a_packed_trace_is_checked_on_arrival)
{
    static const char *const contents[] = {"", "not JSON", "{}", "{\"kept\":1}",
                                           "{\"messages\":[7]}"};
    struct trace_facts facts = {.block_tokens = 16, .scripts = {.conversations = 1}};
    for (size_t i = 0; i < ARRAY_LENGTH(contents); i++) {
        struct buffer requests = {0};
        struct buffer scripts = {0};
        script_append_request(&requests,
                              &(struct scripted_request){.continues = CONTINUES_NONE,
                                                         .content = span_of(contents[i])});
        script_append(&scripts,
                      &(struct conversation_script){span_of("a"), 0, 1, buffer_span(&requests)});
        check_refused(buffer_span(&scripts), &facts, "a request of conversation 1 is damaged");
        buffer_fini(&requests);
        buffer_fini(&scripts);
    }
    check_refused(span_of("\x7f"), &facts, "conversation 1 is damaged");
    check_refused(span_of(""), &facts, "it is empty");
    facts.scripts.conversations = 0;
    check_refused(span_of("\x01\x01\x01\x01\x01"), &facts, "row 1 is damaged");
    check_refused(span_of("\x01\x01\x01\x05\x01\xff\xff\xff\x7f"), &facts, "row 1 is damaged");
    facts.block_tokens = 0;
    check_refused(span_of("\x01"), &facts, "its block size is out of range");

    static const struct log_case cases[] = {
        {"", "ttfleet-packed-trace \n", "log, a packed trace: it is damaged"},
        /* {"version":1,"bytes":9} */
        {"", "ttfleet-packed-trace eyJ2ZXJzaW9uIjoxLCJieXRlcyI6OX0=\nAAAA\n", "data is damaged"},
    };
    check_logs(cases, ARRAY_LENGTH(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(litellm_gives_the_calls_that_reached_a_chat_model),
        cmocka_unit_test(spans_give_each_model_call_once),
        cmocka_unit_test(the_messages_of_spans_get_the_form_of_chat),
        cmocka_unit_test(content_is_stored_once_for_a_history),
        cmocka_unit_test(random_words_share_what_the_text_shared),
        cmocka_unit_test(a_log_with_only_times_needs_a_prompt_length),
        cmocka_unit_test(a_row_that_lacks_a_column_is_refused_or_counted),
        cmocka_unit_test(other_fields_do_not_make_a_trace_a_log),
        cmocka_unit_test(from_and_max_idle_choose_the_times),
        cmocka_unit_test(a_packed_trace_is_checked_on_arrival),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
