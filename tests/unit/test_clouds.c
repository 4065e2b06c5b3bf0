/* What a target at one of the big clouds compiles to, and the bodies that Bedrock gets. */
#include <stdlib.h>

#include "agent/llm/dialect.h"
#include "common/json_fields.h"
#include "tests/unit/support.h"

#define RUNTIME "bedrock-runtime.eu-west-1.amazonaws.com"
#define LOCATION "us-east5-aiplatform.googleapis.com/v1/projects/p/locations/l"
#define AZURE "r.services.ai.azure.com"

/* Its API, model, shown URL, key header and signing scope; or the error. */
static struct buffer describe_target(const char *keys)
{
    struct buffer text = {0};
    struct spec spec;
    struct error error;
    buffer_format(&text, "target: {%s}", keys);
    bool is_valid = compile_text(&spec, text.data, &error);
    const json_t *target = json_array_get(json_object_get(spec.plan, "targets"), 0);
    const json_t *access = json_object_get(target, "access");
    const json_t *aws = json_object_get(access, "aws");
    buffer_clear(&text);
    if (is_valid)
        buffer_format(&text, "%s [%s] %s <%s> %s/%s", field_text(target, "api"),
                      field_text(target, "model"), field_text(target, "url"),
                      field_text(access, "key_header"), field_text(aws, "region"),
                      field_text(aws, "service"));
    else
        buffer_append_text(&text, error.text);
    spec_fini(&spec);
    return text;
}

TEST(a_pasted_address_gives_its_api_its_key_header_and_its_scope)
{
    static const char *const cases[][2] = {
        {"url: " RUNTIME ", model: m, aws: {}",
         "bedrock [m] https://" RUNTIME "/model/m/converse-stream <> eu-west-1/bedrock"},
        {"url: '" RUNTIME "/model/arn%3Aa%2Fb%3A0/converse-stream', stream: false",
         "bedrock [arn:a/b:0] https://" RUNTIME "/model/arn:a/b:0/converse <>"},
        {"url: '" RUNTIME "/model/arn:a/b:0/converse'", "bedrock [arn:a/b:0]"},
        {"url: " RUNTIME "/openai/v1", "chat [] https://" RUNTIME "/openai/v1/chat/completions"},
        {"url: " RUNTIME ", api: responses", RUNTIME "/openai/v1/responses"},
        {"url: vpce-1.bedrock-runtime.us-east-2.vpce.amazonaws.com, model: m, aws: {}",
         "converse-stream <> us-east-2/bedrock"},
        {"url: bedrock-mantle.us-east-1.api.aws/openai/v1, aws: {}",
         "chat/completions <> us-east-1/bedrock-mantle"},
        {"url: runtime.sagemaker.us-east-1.amazonaws.com/endpoints/e/invocations, api: raw, "
         "aws: {}",
         "invocations <> us-east-1/sagemaker"},
        {"url: " RUNTIME ".example, model: m", "chat [m]"},
        {"url: " RUNTIME, "which model?"},
        {"url: " RUNTIME "/model/m/invoke", "give the host alone"},
        {"url: " RUNTIME ", model: m, aws: {region: us-east-1}", "host is in eu-west-1"},
        {"url: " RUNTIME ", model: m, aws: null", "write `aws: {}`"},
        {"url: " RUNTIME ", model: m, aws: {}, headers: {authorization: a}", "sets this header"},
        {"url: example.com, aws: {region: us-east-1}", "give `aws.service`"},

        {"url: '" LOCATION "/publishers/anthropic/models/c@1:streamRawPredict', stream: false",
         "anthropic_vertex [c@1] https://" LOCATION "/publishers/anthropic/models/c@1:rawPredict"},
        {"url: " LOCATION ", api: anthropic_vertex, model: c",
         LOCATION "/publishers/anthropic/models/c:streamRawPredict"},
        {"url: " LOCATION ", api: gemini, model: g, api_key_env: JWT",
         LOCATION "/publishers/google/models/g:streamGenerateContent?alt=sse <Authorization: "},
        {"url: aiplatform.googleapis.com/v1/publishers/google, model: g, api_key_env: GOOGLE",
         "alt=sse <>"},
        {"url: " LOCATION "/endpoints/openapi", "chat []"},
        {"url: " LOCATION "/publishers/google", "which model?"},
        {"url: " LOCATION ", model: m", "add /publishers/google"},
        {"url: " LOCATION ", api: anthropic", "`api: anthropic_vertex`"},
        {"url: aiplatform.googleapis.com", "goes on with /v1/projects"},

        {"url: " AZURE, AZURE "/openai/v1/chat/completions <api-key: >"},
        {"url: r.cognitiveservices.azure.com/openai/v1/, api_key_env: JWT",
         "azure.com/openai/v1/chat/completions <Authorization: Bearer >"},
        {"url: " AZURE ", api: anthropic", AZURE "/anthropic/v1/messages <x-api-key: >"},
        {"url: " AZURE "/anthropic/v1/messages, api_key_env: JWT", "<Authorization: Bearer >"},
        {"url: " AZURE "/models", AZURE "/models/chat/completions <Authorization: Bearer >"},
        {"url: mine.eastus.cloudapp.azure.com", "azure.com/v1/chat/completions <>"},
    };
    setenv("JWT", "eyJhbGciOiJSUzI1NiJ9.e30.c2ln", 1);
    setenv("GOOGLE", "AIzaNotAKey", 1);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct buffer got = describe_target(cases[i][0]);
        assert_contains(got.data, cases[i][1]);
        buffer_fini(&got);
    }
}

/* JSON with single quotes, which C's strings take as they are. */
static json_t *parse(const char *text)
{
    struct buffer quoted = {0};
    buffer_append_text(&quoted, text);
    text_replace(&quoted, "'", "\"");
    json_t *value = json_loads(quoted.data, 0, NULL);
    buffer_fini(&quoted);
    assert_non_null(value);
    return value;
}

/* Takes over the request's messages and fields. */
static void check_body(struct llm_request request, const char *want)
{
    request.output_tokens = 5;
    json_t *body = dialect_write_body(dialect_named("bedrock"), &request);
    json_t *wanted = parse(want);
    field_set_integer(field_object(wanted, "inferenceConfig"), "maxTokens", 5);
    if (!json_equal(body, wanted))
        fail_msg("got %s", json_dumps(body, JSON_COMPACT));
    json_decref(wanted);
    json_decref(body);
    json_decref(request.messages);
    json_decref(request.fields);
}

#define CALL(id) "{'id':'" id "','function':{'name':'f','arguments':'{\\'a\\':1}'}}"
#define USE(id) "{'toolUse':{'toolUseId':'" id "','name':'f','input':{'a':1}}}"
#define RESULT(id) "{'toolResult':{'toolUseId':'" id "','content':[{'text':'7'}]}}"
#define MARKED(text) "{'type':'text','text':'" text "','cache_control':{'type':'ephemeral'}}"
#define POINT "{'cachePoint':{'type':'default'}}"

TEST(messages_of_one_role_are_merged_and_called_tools_declared)
{
    json_t *messages = parse(
        "[{'role':'user','content':'a'},{'role':'assistant','content':''},"
        "{'role':'system','content':'late'},{'role':'user','content':'b'},"
        "{'role':'assistant','content':null,'tool_calls':[" CALL("1") "," CALL(
            "2") "]},"
                 "{'role':'tool','tool_call_id':'1','content':'7'},"
                 "{'role':'tool','tool_call_id':'2','content':'7'},{'role':'user','content':'c'}]");
    check_body((struct llm_request){.system = "s", .messages = messages},
               "{'system':[{'text':'s'},{'text':'late'}],'messages':["
               "{'role':'user','content':[{'text':'a'},{'text':'b'}]},"
               "{'role':'assistant','content':[" USE("1") "," USE(
                   "2") "]},"
                        "{'role':'user','content':[" RESULT("1") "," RESULT(
                            "2") ",{'text':'c'}]}],"
                                 "'toolConfig':{'tools':[{'toolSpec':{'name':'f',"
                                 "'inputSchema':{'json':{'type':'object'}}}}]}}");
}

TEST(media_tools_and_fields_are_translated)
{
    json_t *messages =
        parse("[{'role':'user','content':[{'image_url':{'url':'data:image/png;base64,AA'}},"
              "{'file':{'file_data':'data:application/pdf;base64,BB'}},"
              "{'file':{'file_data':'data:text/plain;base64,CC'}}]}]");
    json_t *fields =
        parse("{'tools':[{'function':{'name':'f','description':'d','parameters':{'required':[]}}}],"
              "'tool_choice':'required','stop':'x','temperature':0,'top_p':1,"
              "'response_format':{'json_schema':{'name':'n','schema':{'type':'object'}}}}");
    check_body((struct llm_request){.system = "", .messages = messages, .fields = fields},
               "{'messages':[{'role':'user','content':["
               "{'image':{'format':'png','source':{'bytes':'AA'}}},"
               "{'document':{'format':'pdf','name':'document-1','source':{'bytes':'BB'}}},"
               "{'document':{'format':'txt','name':'document-2','source':{'bytes':'CC'}}}]}],"
               "'inferenceConfig':{'stopSequences':['x'],'temperature':0,'topP':1},"
               "'toolConfig':{'toolChoice':{'any':{}},'tools':[{'toolSpec':{'name':'f',"
               "'description':'d','inputSchema':{'json':{'type':'object','required':[]}}}}]},"
               "'outputConfig':{'textFormat':{'type':'json_schema','structure':{'jsonSchema':"
               "{'name':'n','schema':'{\\'type\\':\\'object\\'}'}}}}}");
}

TEST(the_last_cache_marks_are_kept_unless_the_model_refuses_them)
{
    static const char messages[] = "[{'role':'user','content':[" MARKED("a") "," MARKED(
        "b") "," MARKED("c") "," MARKED("d") "]}]";
    struct llm_request request = {
        .system = "s", .messages = parse(messages), .caches_system = true, .caches_messages = true};
    check_body(request, "{'system':[{'text':'s'}," POINT "],'messages':[{'role':'user','content':["
                        "{'text':'a'},{'text':'b'}," POINT ",{'text':'c'}," POINT
                        ",{'text':'d'}," POINT "]}]}");
    request.messages = parse(messages);
    request.quirks.rejects_cache_marks = true;
    check_body(request, "{'system':[{'text':'s'}],'messages':[{'role':'user','content':["
                        "{'text':'a'},{'text':'b'},{'text':'c'},{'text':'d'}]}]}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pasted_address_gives_its_api_its_key_header_and_its_scope),
        cmocka_unit_test(messages_of_one_role_are_merged_and_called_tools_declared),
        cmocka_unit_test(media_tools_and_fields_are_translated),
        cmocka_unit_test(the_last_cache_marks_are_kept_unless_the_model_refuses_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
