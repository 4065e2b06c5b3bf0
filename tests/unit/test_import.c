/* Prompt files and traces, clean and as people save them. */
#include "common/plan/packed_trace.h"
#include "common/text.h"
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

/* As "<gap_us:input:output[block,...] ...>". */
static void describe_trace(struct text_file *file, struct buffer *text)
{
    struct buffer packed = {0};
    struct trace_facts facts;
    struct error error;
    buffer_append_text(text, trace_file_read(file, 1, &packed, &facts, &error) ? "<" : error.text);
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
    buffer_append_text(text, prompt_file_read(file, text, &facts, &error) ? ">" : error.text);
    text_replace(text, "{\"role\":\"user\",\"content\":", "U");
    text_replace(text, "\"", "'");
    text_replace(text, "{'turns':", "");
}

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
         "<[[U'a'}]],'fields':{'top_k':2}}\n>"},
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
        {"{\"prompt\": \"a\"}\n{\"question\": \"b\"}", ":2: no prompt here"},
        {"{\"prompt\": \"a\"}\n\n{\"prompt\": \"b}\n{\"prompt\": \"c\"}", ":3: not valid JSON"},
        {"{\"prompt\": \" \"}", ":1: the prompt is empty"},
        {"My prompts\n{\"prompt\": \"a\"}", ":2: this line is JSON"},
        {"id,prompt\n1,\"a\n2,b\n", ":2: a quote is not closed"},
        {"id,prompt\n1,a, b\n", ":2: 3 cells"},
        {"{\"a\": [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested deeper than the limit"},
    };
    check_files(cases, ARRAY_LENGTH(cases), describe_prompts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_means_the_same_however_it_was_saved),
        cmocka_unit_test(a_trace_that_is_wrong_or_ambiguous_says_where_and_why),
        cmocka_unit_test(prompts_are_found_by_the_files_content),
        cmocka_unit_test(a_prompt_file_that_is_wrong_says_where_and_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
