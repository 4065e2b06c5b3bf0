/* Prompt files and traces, clean and as people save them. */
#include <string.h>

#include "common/json_fields.h"
#include "common/plan/packed_trace.h"
#include "common/text.h"
#include "coordinator/import/block_size.h"
#include "coordinator/import/prompt_file.h"
#include "coordinator/import/trace_file.h"
#include "tests/unit/support.h"

typedef void describer(struct text_file *file, struct buffer *text);

/* Each case is a file, and a part of what comes of it: its content, or the error. */
static void check_files(const char *const (*cases)[2], size_t count, describer *describe)
{
    for (size_t i = 0; i < count; i++) {
        struct text_file *file = text_file_open_bytes("file", span_of(cases[i][0]));
        struct buffer text = {0};
        describe(file, &text);
        text_file_close(file);
        assert_contains(buffer_text(&text), cases[i][1]);
        buffer_fini(&text);
    }
}

/* The same for files that are written here with ' in place of ". */
static void check_files_with_quotes(const char *const (*cases)[2], size_t count,
                                    describer *describe)
{
    for (size_t i = 0; i < count; i++) {
        struct buffer content = {0};
        buffer_append_text(&content, cases[i][0]);
        text_replace(&content, "'", "\"");
        const char *const with_quotes[][2] = {{content.data, cases[i][1]}};
        check_files(with_quotes, 1, describe);
        buffer_fini(&content);
    }
}

/* As "<gap_us:input:output[block,...] ...>". */
static void describe_trace(struct text_file *file, struct buffer *text)
{
    struct buffer packed = {0};
    struct trace_facts facts;
    struct error error;
    struct trace_options options = {.speed = 1, .default_output_tokens = 256};
    bool valid = trace_file_read(file, &options, &packed, &facts, &error);
    buffer_append_text(text, valid ? "<" : error.text);
    reading_fini(&facts.reading);
    struct trace_row row;
    for (struct span rest = buffer_span(&packed); trace_take_row(&rest, &row);) {
        struct block_cursor blocks = {.runs = row.blocks};
        buffer_format(text, "%lld:%lld:%lld", (long long)row.gap_us, (long long)row.input_tokens,
                      (long long)row.output_tokens);
        for (uint64_t id = 0; trace_take_block(&blocks, &id);)
            buffer_format(text, "#%llu", (unsigned long long)id);
        buffer_append_text(text, rest.length ? " " : ">");
    }
    buffer_fini(&packed);
}

#define AZURE "TIMESTAMP,ContextTokens,GeneratedTokens\n"
#define SAME "<0:1313:44 1500000:9:7>"

TEST(a_trace_means_the_same_however_it_was_saved)
{
    static const char *const cases[][2] = {
        {AZURE "2023-11-16 23:59:59.0000000,1313,44\n2023-11-17 00:00:00.5000000,9,7", SAME},
        {AZURE "2023-11-17T01:00:00.5+01:00,9,7\n2023/11/16 23:59:59Z,1313,44", SAME},
        {AZURE "11/16/23 11:59:59 PM,\"1,313\",44.0\n11/17/23 12:00:00.5 AM,9,7", SAME},
        {AZURE "16/11/2023 23:59:59,1313,44\n17-Nov-2023 0:00:00.5,9,7", SAME},
        {AZURE "45246.5,1313,44\n45246.500017361111,9,7", SAME},
        {"timestamp,input_length,output_length\n1700000000,1313,44\n1700000001.5,9,7", SAME},
        {AZURE "01/02/2024 10:00:00,1313,44\n01/02/2024 10:00:01.5,9,7", SAME},
        {"\xef\xbb\xbfsep=;\r\nMy export\r\n\r\n timestamp ;CONTEXT "
         "TOKENS;generated_tokens;\r\n;;\r\n"
         "16.11.2023 23:59:59,0;1.313;44;\r\n17.11.2023 00:00:00,5;9;7;\r\n",
         SAME},
        {"Timestamp\tModel\tRequest tokens\tResponse tokens\r5\tA\t1 313\t44\r6.5\tA\t9\t7\r",
         SAME},
        {"Timestamp;Request tokens;Response tokens\n998,5;1313;44\n1.000;9;7\n", SAME},
        {"Timestamp;Request tokens;Response tokens\n5;1313;44\n6,500;9;7\n", SAME},
        {"{\"timestamp\": 500, \"input_length\": 1313, \"output_length\": 44, \"hash_ids\": [0, 1, "
         "2, 9]}\n\n"
         "{\"Timestamp\": 2000, \"input_length\": 9, \"output_length\": 0}",
         "<0:1313:44#0#1#2#9 1500000:9:1>"},
        {"[{\"due\": 1, \"status\": \"ok\", \"warmup\": true, \"input_tokens\": 5, "
         "\"output_tokens\": 5},\n"
         "{\"due\": 2, \"status\": \"ok\", \"input_tokens\": 1313, \"output_tokens\": 44, "
         "\"asked_output_tokens\": 99},"
         "{\"due\": 3.5, \"status\": \"http\", \"asked_input_tokens\": 9, \"output_tokens\": 0, "
         "\"asked_output_tokens\": 7}]",
         SAME},
    };
    check_files(cases, ARRAY_LENGTH(cases), describe_trace);
}

TEST(a_trace_that_is_wrong_or_ambiguous_says_where_and_why)
{
    static const char *const cases[][2] = {
        {AZURE "01/02/2024 10:00,1,1\n02/02/2024 10:00,1,1", "the day or the month first"},
        {AZURE "2023-02-30 10:00:00,1,1", ":2: timestamp '2023-02-30 10:00:00' is not"},
        {AZURE "1,1,1\n\n2,12x,1", ":4: contexttokens '12x' is not"},
        {AZURE "1,1.000,1", "'1.000' is not plainly"},
        {AZURE "24-01-15 23:59:59,1,1", "'24-01-15 23:59:59' is not"},
        {AZURE "1,-5,1", "'-5' is not"},
        {AZURE "1,1,313,44", ":2: 4 cells under a header of 3"},
        {AZURE "1,,1", ":2: no count of tokens"},
        {AZURE, "holds no request"},
        {"when,size\n1,2", ":1: this is neither a JSON object nor"},
        {"Timestamp;Request tokens;Response tokens\n1.180;1;1", "'1.180' is not plainly"},
        {"[{\"timestamp\": 1, \"input_length\": 1, \"output_length\": 1},", "cut short"},
    };
    check_files(cases, ARRAY_LENGTH(cases), describe_trace);
}

static void describe_prompts(struct text_file *file, struct buffer *text)
{
    struct prompt_facts facts;
    struct error error;
    buffer_append_text(text, "<");
    struct attachment *prompts =
        prompt_file_read(file, &(struct prompt_file_options){0}, &facts, &error);
    attachment_next_chunk(prompts, &(struct attachment_cursor){0}, attachment_wire_bytes(prompts),
                          text);
    buffer_append_text(text, prompts ? ">" : error.text);
    attachment_release(prompts);
    reading_fini(&facts.reading);
    text_replace(text, "{\"role\":\"user\",\"content\":", "U");
    text_replace(text, "\"", "'");
    text_replace(text, "{'turns':", "");
}

#define ONE(text) "<[[U'" text "'}]]}\n>"
#define TWO "<[[U'¿a, b?'}]]}\n[[U'c'}]]}\n>"

TEST(prompts_are_found_by_the_files_content)
{
    static const char *const cases[][2] = {
        {"¿a, b?\r\n\r\n  c", TWO},
        {"\xbf"
         "a, b?\nc\n",
         TWO},
        {"[\"¿a, b?\", \"c\"]", TWO},
        {"{\"prompt\": \"¿a, b?\"}\n{\"Text\": \"c\", \"id\": 2}\n", TWO},
        {"[\n {\n  \"prompt\": \"¿a, b?\"\n },\n {\"turns\": [\"c\"]}\n]", TWO},
        {"{\"prompts\": [\"¿a, b?\", {\"prompt\": \"c\"}]}", TWO},
        {"Title\n\nid;PROMPT\n1;¿a, b?\n;\n2;\"c\"\n", TWO},
        {"prompt\n¿a, b?\nc\n", TWO},
        {"```csv\nprompt,id\n\"¿a, b?\",1\nc,2\n```\n", TWO},
        {"Prompts;;\n\nid;prompt;turns\n1;¿a, b?;3\n2;c;4\n", TWO},
        {"{\"conversation\": \"c-17\", \"prompt\": \"¿a, b?\"}{\"prompt\": \"c\", \"data\": "
         "[\"1\"]}",
         TWO},
        {"a\nText:\n写prompt\n", "<[[U'a'}]]}\n[[U'Text:'}]]}\n[[U'写prompt'}]]}\n>"},
        {"{\"prompts\": [\"a\"], \"system\": [{\"text\": \"s\"}]}", "<[[U'a'}]],'system':'s'}\n>"},
        {"id,prompt\n1,\"say \"\"hi\"\"\r\n\r\nnow\"\n", "U'say \\'hi\\'\\n\\nnow'"},
        {"[INST] Is this, text, or not?\n", "<[[U'[INST] Is this, text, or not?'}]]}\n>"},
        {"{\"turns\": [\"a\", \"b\"]}", "<[[U'a'}],[U'b'}]]}\n>"},
        {"[{\"conversations\": [{\"from\": \"system\", \"value\": \"s\"}, {\"from\": \"human\", "
         "\"value\": \"a\"},"
         "{\"from\": \"gpt\", \"value\": \"x\"}, {\"from\": \"human\", \"value\": \"b\"}]}, "
         "{\"conversations\": []}]",
         "<[[U'a'}],[U'b'}]],'system':'s'}\n>"},
        {"{\"messages\": [{\"role\": \"system\", \"content\": \"s\"}, {\"role\": \"user\", "
         "\"content\": \"a\"},"
         "{\"role\": \"assistant\", \"content\": \"x\"}], \"tools\": [1], \"id\": 7}",
         "<[[U'a'}]],'fields':{'tools':[1]},'system':'s'}\n>"},
        {"{\"custom_id\": \"1\", \"body\": {\"model\": \"x\", \"max_tokens\": 9, \"top_k\": 2,"
         "\"messages\": [{\"role\": \"user\", \"content\": \"a\"}]}}",
         "<[[U'a'}]],'output_tokens':[9],'fields':{'top_k':2}}\n>"},
    };
    check_files(cases, ARRAY_LENGTH(cases), describe_prompts);
}

TEST(a_prompt_file_that_is_wrong_says_where_and_why)
{
    static const char *const cases[][2] = {
        {"", "holds no prompt"},
        {"[[\"a\", \"b\"]]", "a list inside a list"},
        {"{\"conversations\": [{\"from\": \"Human\", \"value\": \"a\"}, {\"from\": \"me\"}]}",
         "entry 2 of the conversation is from 'me'"},
        {"{\"prompt\": \"a\"}\n{\"query\": \"b\"}", ":2: no prompt here"},
        {"{\"prompt\": \"a\"}\n\n{\"prompt\": \"b}\n{\"prompt\": \"c\"}", ":3: not valid JSON"},
        {"{\"prompt\": \" \"}", ":1: the prompt is empty"},
        {"My prompts\n{\"prompt\": \"a\"}", ":2: this line is JSON"},
        {"id,prompt\n1,\"a\n2,b\n", ":2: a quote is not closed"},
        {"id,prompt\n1,a, b\n", ":2: 3 cells"},
        {"{\"a\": [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested deeper than the limit"},
    };
    check_files(cases, ARRAY_LENGTH(cases), describe_prompts);
}

TEST(the_common_data_sets_are_read_as_they_are)
{
    static const char *const cases[][2] = {
        {"{'instruction': 'a', 'input': 'b', 'output': 'x', 'text': 'a b x'}", ONE("a\\n\\nb")},
        {"{'instruction': 'a', 'input': '', 'output': 'x'}", ONE("a")},
        {"{'instruction': 'a', 'context': 'b', 'response': 'x'}", ONE("a\\n\\nb")},
        {"{'question': 'a', 'answer': 'x'}", ONE("a")},
        {"Question,Answer\na,x\n", ONE("a")},
        {"{'input': 'a', 'context': 'b', 'answers': ['x'], 'length': 9}", ONE("b\\n\\na")},
        {"{'input': '', 'context': 'b'}", ONE("b")},
        {"{'question': 'a', 'choice_A': 'y', 'choice_B': 'n', 'answer': 'A', 'context': 'b'}",
         ONE("b\\n\\na\\n(A) y\\n(B) n")},
        {"{'question': 'a', 'choices': ['y', 2]}", ONE("a\\n(A) y\\n(B) 2")},
        {"{'question': ['a', 'b'], 'answer': ['x', 'y']}", "its columns are: question, answer"},
        {"{'role': 'user', 'content': 'a'}", ONE("a")},
        {"{'role': 'assistant', 'content': 'x'}", ":1: this row is one message"},
        {"{'prompt': 'a', 'context': 'b'}", ONE("b\\n\\na")},
        {"{'prompt': 'given b, a', 'context': 'b'}", ONE("given b, a")},
        {"{'prompt': 'a', 'context': 4096}", ONE("a")},
        {"{'texts': [{'name': 'q', 'contents': ['a', 'b']}]}", ONE("a\\n\\nb")},
        {"{'text_input': 'a', 'timestamp': 5}", ONE("a")},
        {"{'prompt': 'cut \\ud83d', 'id': '\\\\ud83d'}", ONE("cut \xef\xbf\xbd")},
        {"{'prompt': '\\ude00\\ud83d\\ude00 \\\\ud83d'}", ONE("\xef\xbf\xbd😀 \\\\ud83d")},
        {"{'prefix': 's', 'prompt_0': 'a', 'prompt_1': 'b', 'output_tokens_count_1': 7}",
         "<[[U'a'}],[U'b'}]],'system':'s','output_tokens':[0,7]}\n>"},
        {"{'session_id': 's', 'turns': [{'role': 'system', 'text': 's'}, {'text': 'a'}]}\n"
         "{'session_id': 't', 'turns': [{'text': 'c'}]}\n"
         "{'session_id': 's', 'turns': [{'text': 'b', 'output_length': 7}]}",
         "<[[U'a'}],[U'b'}]],'system':'s','output_tokens':[0,7]}\n[[U'c'}]]}\n>"},
        {"{'instruction': 'a', 'text': 'b'}", ONE("a\\n\\nb")},
        {"{'question': 'a', 'context': [{'title': 't', 'text': 'b'}]}", ONE("t\\n\\nb\\n\\na")},
        {"question,choices\na,'[''y'', ''n'']'\n", ONE("a\\n(A) y\\n(B) n")},
        {"{'question': 'a', 'choices': {'text': ['y', 'n'], 'label': ['A', 'B']}}",
         ONE("a\\n(A) y\\n(B) n")},
        {"{'question': 'a', 'choices': 'any'}", ONE("a")},
        {"context,prompt\nb,a\nb,\n", ":3: the prompt is empty"},
        {"id,prompt\n1,'[{''role'': ''user'', ''content'': ''a''}]'\n", ONE("a")},
        {"id,prompt\n1,'[''a'']'\n", ONE("[\\'a\\']")},
        {"{'body': {'input': [{'role': 'user', 'content': 'a'}], 'text': {'verbosity': 'low'}}}",
         ONE("a")},
        {"{'session_id': 1, 'text_input': 'a'}{'session_id': 1, 'text_input': 'b'}",
         "<[[U'a'}],[U'b'}]]}\n>"},
        {"{'session_id': 1, 'turns': [{'text': 'a'}]}{'session_id': 1, 'turns': [{'text': 'b'}]}",
         "<[[U'a'}],[U'b'}]]}\n>"},
        {"{'session_id': 1, 'text': '¿a, b?'}{'session_id': 1, 'text': 'c'}", TWO},
        {"{'data': [{'session_id': 's', 'payloads': [{'messages': [{'role': 'user', 'content': "
         "'a'}]}, {'messages': [{'role': 'user', 'content': 'b'}], 'max_tokens': 7}]}]}",
         "<[[U'a'}],[U'b'}]],'output_tokens':[0,7]}\n>"},
        {"{'text': ['a', 'b'], 'output_tokens': [5, 6]}", "one object of equally long lists"},
        {"{'turns': ['a', 'b'], 'reference': ['x', 'y']}", "<[[U'a'}],[U'b'}]]}\n>"},
        {"{'prompt': ['a', 'b'], 'reference': ['x', 'y']}{'prompt': 'c'}", "<[[U'a'}],[U'b'}]]}\n"},
        {"{'turns': ['a', 'b'], 'max_tokens': 7}", "'output_tokens':[7,7]}"},
        {"{'text': 'a', 'extra': {'top_k': 2}}", "<[[U'a'}]],'fields':{'top_k':2}}\n>"},
        {"{'prompt': 'a', 'extra': {'source': 'x'}, 'max_tokens': -1}", ONE("a")},
        {"prompt;output_tokens\na;1.200\n", "'output_tokens':[1200]}"},
        {"prompt,output_tokens\na,1.000\n", ":2: the output length '1.000' is not"},
        {"prompt,output_tokens\na,1.5\n", "`fields: {output_tokens: []}`"},
        {"id,messages\n1,'[{''role'': ''user'', ''content'': ''a''}]'\n", ONE("a")},
    };
    check_files_with_quotes(cases, ARRAY_LENGTH(cases), describe_prompts);
}

#define PNG "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"
#define WITH_IMAGE                                                                                 \
    "<[[U[{'type':'text','text':'a'},"                                                             \
    "{'type':'image_url','image_url':{'url':'data:image/png;base64," PNG "'}}]}]]}\n>"
#define USER_SAYS(parts) "{'messages': [{'role': 'user', 'content': [" parts "]}]}"

TEST(an_image_of_any_api_becomes_a_part_of_the_chat_api)
{
    static const char *const cases[][2] = {
        {"{'text': 'a', 'image': 'data:image/png;base64," PNG "'}", WITH_IMAGE},
        {"{'prompt': 'a', 'images': [{'name': 'n', 'contents': ['" PNG "']}]}", WITH_IMAGE},
        {"{'image': '" PNG "', 'conversations': [{'from': 'human', 'value': 'a'}]}", WITH_IMAGE},
        {"{'messages': [{'role': 'user', 'content': 'a', 'images': ['" PNG "']}]}", WITH_IMAGE},
        {USER_SAYS("{'type': 'text', 'text': 'a'}, {'type': 'image', 'source': "
                   "{'type': 'base64', 'media_type': 'image/png', 'data': '" PNG "'}}"),
         WITH_IMAGE},
        {"{'input': [{'role': 'user', 'content': [{'type': 'input_text', 'text': 'a'}, "
         "{'type': 'input_image', 'image_url': 'data:image/png;base64," PNG "'}]}]}",
         WITH_IMAGE},
        {"{'contents': [{'parts': [{'text': 'a'}, "
         "{'inlineData': {'mimeType': 'image/png', 'data': '" PNG "'}}]}]}",
         WITH_IMAGE},
        {USER_SAYS("{'type': 'image_url', 'image_url': {'url': 'https://a/b', 'detail': 'low'}}"),
         "'image_url':{'url':'https://a/b','detail':'low'}"},
        {"{'text': 'a', 'audio': 'wav,UklG'}", "'input_audio':{'data':'UklG','format':'wav'}"},
        {"{'text': 'a', 'video': 'a.mp4'}", "it has a video"},
        {"{'text': 'a', 'audio': 'https://a/b.wav'}", "it has audio at a URL"},
        {"{'text': 'a', 'image': 'a.png'}", "media:a.png is not among the `files`"},
        {"{'query': 'a', 'image': '" PNG "'}", "its columns are: query, image"},
        {USER_SAYS("{'type': 'search_result'}"), "a part of the kind 'search_result'"},
        {USER_SAYS("{'type': 'input_image', 'file_id': 'f'}"), "neither data nor a URL"},
    };
    check_files_with_quotes(cases, ARRAY_LENGTH(cases), describe_prompts);
}

#define CHAT_TOOLS                                                                                 \
    "'tools':[{'type':'function','function':{'name':'f','parameters':{}}}],"                       \
    "'tool_choice':{'type':'function','function':{'name':'f'}}"
#define CHAT_CALL                                                                                  \
    "{'role':'assistant','content':null,'tool_calls':[{'id':'f','type':'function','function':"     \
    "{'name':'f','arguments':'{}'}}]},{'role':'tool','tool_call_id':'f','content':'r'}]"

TEST(tools_of_any_api_become_those_of_the_chat_api)
{
    static const char *const cases[][2] = {
        {"{'prompt': 'a', " CHAT_TOOLS "}", CHAT_TOOLS},
        {"{'prompt': 'a', 'tools': [{'name': 'f', 'input_schema': {}}], "
         "'tool_choice': {'type': 'tool', 'name': 'f'}}",
         CHAT_TOOLS},
        {"{'prompt': 'a', 'tools': [{'type': 'function', 'name': 'f', 'parameters': {}}], "
         "'tool_choice': {'type': 'function', 'name': 'f'}}",
         CHAT_TOOLS},
        {"{'prompt': 'a', 'tools': [{'functionDeclarations': [{'name': 'f', 'parameters': {'type': "
         "'OBJECT', 'properties': {'type': {'type': 'ARRAY', 'items': {'type': 'STRING', 'enum': "
         "['A']}}}}}]}]}",
         "{'type':'object','properties':{'type':{'type':'array','items':{'type':'string','enum':['"
         "A']}}}}"},
        {"{'prompt': 'a', 'tool_choice': {'type': 'any'}}", "'tool_choice':'required'"},
        {"{'messages': [{'role': 'user', 'content': 'a'}, " CHAT_CALL "}", CHAT_CALL},
        {"{'params': {'messages': [{'role': 'user', 'content': 'a'}, {'role': 'assistant', "
         "'content': [{'type': 'thinking'}, {'type': 'tool_use', 'id': 'f', 'name': 'f', 'input': "
         "{}}]}, {'role': 'user', 'content': [{'type': 'tool_result', 'tool_use_id': 'f', "
         "'content': 'r'}]}]}}",
         CHAT_CALL},
        {"{'input': [{'role': 'user', 'content': 'a'}, {'type': 'function_call', 'call_id': 'f', "
         "'name': 'f', 'arguments': '{}'}, {'type': 'function_call_output', 'call_id': 'f', "
         "'output': 'r'}]}",
         CHAT_CALL},
        {"{'contents': [{'role': 'user', 'parts': [{'text': 'a'}]}, {'role': 'model', 'parts': "
         "[{'functionCall': {'name': 'f', 'args': {}}}]}, {'role': 'user', 'parts': "
         "[{'functionResponse': {'name': 'f', 'response': 'r'}}]}]}",
         CHAT_CALL},
    };
    check_files_with_quotes(cases, ARRAY_LENGTH(cases), describe_prompts);
}

/* Each prompt's history, or "-". */
static void describe_histories(struct text_file *file, struct buffer *text)
{
    struct prompt_facts facts;
    struct error error;
    struct attachment *prompts =
        prompt_file_read(file, &(struct prompt_file_options){0}, &facts, &error);
    assert_non_null(prompts);
    buffer_append_text(text, "<");
    for (size_t i = 0; i < attachment_prompt_count(prompts); i++) {
        json_t *prompt = attachment_prompt(prompts, i);
        if (field_is_set(prompt, "history"))
            buffer_format(text, "%lld", (long long)field_integer(prompt, "history"));
        else
            buffer_append_text(text, "-");
        json_decref(prompt);
    }
    buffer_append_text(text, ">");
    reading_fini(&facts.reading);
    attachment_release(prompts);
}

#define ASKS(text) "{'role': 'user', 'content': '" text "'}"
#define THEN(text) ", {'role': 'assistant', 'content': 'x'}, " ASKS(text)
#define ROW(messages) "{'messages': [" messages "]}\n"

TEST(only_rows_that_extend_each_other_are_one_history)
{
    static const char *const cases[][2] = {
        {ROW(ASKS("a")) ROW(ASKS("z")) ROW(ASKS("a") THEN("b")) ROW(ASKS("a") THEN("b") THEN("c")),
         "<0-00>"},
        {ROW(ASKS("a") THEN("b")) ROW(ASKS("a")), "<11>"},
        {ROW(ASKS("a")) ROW(ASKS("a") THEN("b")) ROW(ASKS("a")) ROW(ASKS("a") THEN("c")), "<0022>"},
        {USER_SAYS("{'type': 'text', 'text': 'a', 'cache_control': {}}") ROW(ASKS("a") THEN("b")),
         "<00>"},
        {ROW(ASKS("a") THEN("b")) ROW(ASKS("a") THEN("b")), "<-->"},
        {ROW(ASKS("a") THEN("b")) ROW(ASKS("a") THEN("c")), "<-->"},
        {ROW(ASKS("a") THEN("b")) ROW(ASKS("a") THEN("b") THEN("c")) ROW(ASKS("a") THEN("d"))
             ROW(ASKS("z") THEN("d")),
         "<000->"},
        {"['a b c', 'z', 'a', 'a b', 'a d']", "<2-222>"},
        {"{'prompt': 'a'}{'prompt': 'a b'}{'prompt': 'a'}{'prompt': 'a c'}", "<0022>"},
        {"{'prompt': 'a 1'}{'prompt': 'a 10'}{'prompt': 'a 2'}{'prompt': 'a 2'}", "<---->"},
        {"{'prompt': 'a', 'system': 's'}{'prompt': 'a b'}", "<-->"},
        {"{'prompt': 'a', 'system': 's'}" ROW(ASKS("a") THEN("b")), "<-->"},
    };
    check_files_with_quotes(cases, ARRAY_LENGTH(cases), describe_histories);
}

#define AT(time, more) "{'timestamp': " #time ", 'input_length': 9, 'output_length': 7" more "}\n"

TEST(a_traces_unit_follows_its_format_and_its_numbers)
{
    static const char *const cases[][2] = {
        {AT(0, "") AT(3, ""), " 3000:"},
        {AT(0, ", 'chat_id': 1") AT(3, ", 'chat_id': 2"), " 3000000:"},
        {AT(0.0, "") AT(0.25, ""), " 250000:"},
        {AT(0.0, "") AT(3.0, ""), " 3000000:"},
        {AT(0.0, "") AT(300.0, ""), " 300000000:"},
        {AT(0, "") AT(250.5, ""), " 250500000:"},
        {AT(0.0, "") AT(2500.5, ""), "time_unit: s"},
        {AT(0.0, ", 'hash_ids': [1]") AT(2500.5, ""), " 2500500:"},
        {"timestamp,input_length,output_length\n0.0,9,7\n3.0,9,7", " 3000000:"},
        {"timestamp;input_length;output_length\n0;9;7\n3,0;9;7", " 3000000:"},
        {"timestamp,input_length,output_length\n0,9.0,7\n3,9.0,7", " 3000:"},
        {AT(1700000000000, "") AT(1700000000003, ""), " 3000:"},
        {AT(1700000000000000, "") AT(1700000000000003, ""), " 3:"},
        {AT(1700000000000000000, "") AT(1700000003000000000, ""), " 3000000:"},
        {AT(0, "") AT(1.5, "") AT(9, "") AT(20, "") AT(40, "") AT(80, "") AT(1100, ""),
         "could be seconds or milliseconds"},
        {"{'timestamp': 0, 'input_length': 9}" AT(3, ""), "<0:9:256 3000:9:7>"},
        {"{'timestamp': 0, 'input_tokens': 9, 'generated': 7}",
         "its columns are: timestamp, input_tokens, generated"},
        {"{'id': 'a', 'requests': [{'t': 0, 'in': 9, 'out': 7}]}", "in a list under `requests`"},
        {"{'timestamp': 0, 'text_input': 'a'}", "this row has text"},
    };
    check_files_with_quotes(cases, ARRAY_LENGTH(cases), describe_trace);
}

TEST(times_with_a_decimal_point_are_seconds_where_milliseconds_would_be_too_dense)
{
    static const struct {
        int gap;
        const char *result;
    } gaps[] = {{4, " 4000000:"}, {6, "seconds or milliseconds"}};
    for (size_t i = 0; i < ARRAY_LENGTH(gaps); i++) {
        struct buffer trace = {0};
        buffer_append_text(&trace, "timestamp,input_length\n");
        for (int row = 0; row < 300; row++)
            buffer_format(&trace, "%d.0,9\n", row * gaps[i].gap);
        const char *const cases[][2] = {{trace.data, gaps[i].result}};
        check_files(cases, 1, describe_trace);
        buffer_fini(&trace);
    }
}

TEST(a_block_size_is_the_one_that_the_counts_of_ids_fit)
{
    static const struct {
        int64_t tokens_and_ids[3][2];
        int64_t size;
    } cases[] = {
        {{{6758, 14}, {90, 1}, {1024, 2}}, 512}, {{{40, 1}, {90, 1}, {600, 1}}, 512},
        {{{800, 50}, {20, 2}, {64, 4}}, 16},     {{{11133, 173}, {200, 3}, {64, 1}}, 64},
        {{{5000, 5}, {1025, 2}, {9, 1}}, 1024},  {{{1950, 20}, {901, 10}, {99, 1}}, 100},
        {{{5000, 1}, {9000, 1}, {7000, 1}}, 0},  {{{5000, 2}, {900, 30}, {70, 1}}, 0},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct block_size_votes votes = {0};
        for (size_t row = 0; row < ARRAY_LENGTH(cases[i].tokens_and_ids); row++)
            block_size_vote(&votes, cases[i].tokens_and_ids[row][0],
                            cases[i].tokens_and_ids[row][1]);
        assert_int_equal(block_size_choose(&votes, 512), cases[i].size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_means_the_same_however_it_was_saved),
        cmocka_unit_test(a_trace_that_is_wrong_or_ambiguous_says_where_and_why),
        cmocka_unit_test(prompts_are_found_by_the_files_content),
        cmocka_unit_test(a_prompt_file_that_is_wrong_says_where_and_why),
        cmocka_unit_test(the_common_data_sets_are_read_as_they_are),
        cmocka_unit_test(an_image_of_any_api_becomes_a_part_of_the_chat_api),
        cmocka_unit_test(tools_of_any_api_become_those_of_the_chat_api),
        cmocka_unit_test(only_rows_that_extend_each_other_are_one_history),
        cmocka_unit_test(a_traces_unit_follows_its_format_and_its_numbers),
        cmocka_unit_test(
            times_with_a_decimal_point_are_seconds_where_milliseconds_would_be_too_dense),
        cmocka_unit_test(a_block_size_is_the_one_that_the_counts_of_ids_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
