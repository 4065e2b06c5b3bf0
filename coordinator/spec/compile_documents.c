#include "coordinator/spec/compile_documents.h"

#include "agent/agent.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "coordinator/import/document_file.h"
#include "coordinator/spec/call_kind.h"
#include "coordinator/spec/slo_rule.h"

enum {
    DEFAULT_RERANK_DOCUMENTS = 20,
    DEFAULT_RERANK_TOKENS = 256, /* with its query, it fits the 512 that many rerankers take */
};

static const char NO_OUTPUT[] = "its answers have no tokens";
static const char NO_CONVERSATION[] = "it holds no conversation";
static const char NO_SYSTEM[] = "it takes no system prompt";
static const char ONLY_TEXT[] = "ttfleet sends it only text";

static const struct {
    enum spec_key key;
    const char *cause;
} GENERATION_KEYS[] = {
    {KEY_PRESET, "presets are workloads for chat"},
    {KEY_CHECKS, "its answers have no text; vectors and scores are always checked"},
    {KEY_OUTPUT_TOKENS, NO_OUTPUT},
    {KEY_OUTPUT_EXACT, NO_OUTPUT},
    {KEY_OUTPUT_HANG_UP, NO_OUTPUT},
    {KEY_PROMPT_FIELD_OUTPUT_TOKENS, NO_OUTPUT},
    {KEY_PROMPT_TURNS, NO_CONVERSATION},
    {KEY_PROMPT_SYSTEM, NO_SYSTEM},
    {KEY_PROMPT_SYSTEM_FILE, NO_SYSTEM},
    {KEY_PROMPT_PREFIX, NO_SYSTEM},
    {KEY_PROMPT_FIELD_SYSTEM, NO_SYSTEM},
    {KEY_PROMPT_IMAGES, ONLY_TEXT},
    {KEY_PROMPT_FIELD_MEDIA, ONLY_TEXT},
    {KEY_TRACE_CONTENT, "a trace gives it only times and lengths"},
};

static struct section section_of_key(const struct section *root, enum spec_key key)
{
    if (key == KEY_ROOT)
        return *root;
    struct section parent = section_of_key(root, key_definition(key)->parent);
    return key_section(&parent, key);
}

bool compile_check_keys_for_kind(const struct section *root)
{
    const struct api *api = spec_first_api(root->document);
    if (!api || api->kind == CALL_GENERATION)
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(GENERATION_KEYS); i++) {
        struct section place = section_of_key(root, GENERATION_KEYS[i].key);
        if (place.value && !json_is_false(place.value))
            return REFUSE(&place, NULL, "it means nothing for the %s API: %s", api->name,
                          GENERATION_KEYS[i].cause);
    }
    return true;
}

static const struct api *api_of_target(const struct spec *spec, size_t index)
{
    const json_t *target = json_array_get(json_object_get(spec->plan, "targets"), index);
    return agent_api_named(field_text(target, "api"));
}

static struct section section_of_target(const struct section *root, size_t index)
{
    struct section list = key_section(root, KEY_TARGETS);
    return list.value ? section_item(&list, index) : key_section(root, KEY_TARGET);
}

static bool check_extra_body(const struct section *target)
{
    static const char *const set_by_ttfleet[] = {"input", "query", "documents", "texts"};
    struct section extra_body = key_section(target, KEY_TARGET_EXTRA_BODY);
    for (size_t i = 0; i < ARRAY_LENGTH(set_by_ttfleet); i++) {
        if (section_has(&extra_body, set_by_ttfleet[i]))
            return REFUSE(&extra_body, set_by_ttfleet[i],
                          "ttfleet writes `%s` itself; give your own texts in a prompt `file`",
                          set_by_ttfleet[i]);
    }
    return true;
}

static bool compile_each_target(struct spec *spec, const struct section *root)
{
    const struct api *first = api_of_target(spec, 0);
    size_t i = 0;
    json_t *target = NULL;
    json_array_foreach (json_object_get(spec->plan, "targets"), i, target) {
        struct section section = section_of_target(root, i);
        const struct api *api = api_of_target(spec, i);
        if (api->kind != first->kind)
            return REFUSE(&section, NULL,
                          "all of a run's targets get the same requests, so the %s API cannot "
                          "share one with the %s API; make a run for each",
                          api->name, first->name);
        if (api->kind == CALL_GENERATION)
            continue;
        if (!check_extra_body(&section))
            return false;
        if (key_is_set(&section, KEY_TARGET_STREAM) && field_flag(target, "stream"))
            return REFUSE_KEY(&section, KEY_TARGET_STREAM, "the %s API has no streamed answers",
                              api->name);
        field_set_flag(target, "stream", false);
    }
    return true;
}

static bool rule_applies(const struct slo_rule *rule, bool sends_documents)
{
    if (rule->subject == SLO_THROUGHPUT)
        return !sends_documents || rule->throughput != THROUGHPUT_OUTPUT_TOKENS;
    if (rule->subject == SLO_ERRORS)
        return true;
    return rule->metric ? metric_applies(rule->metric, sends_documents) : !sends_documents;
}

static bool check_slo(const struct spec *spec, const struct section *root, const struct api *api)
{
    struct section slo = key_section(root, KEY_SLO);
    size_t i = 0;
    const json_t *text = NULL;
    json_array_foreach (json_object_get(spec->plan, "slo"), i, text) {
        struct section place = json_is_array(slo.value) ? section_item(&slo, i) : slo;
        struct slo_rule rule;
        struct error ignored;
        if (slo_parse(&rule, json_string_value(text), &ignored) &&
            !rule_applies(&rule, api->kind != CALL_GENERATION))
            return REFUSE(&place, NULL,
                          "'%s' bounds what is not measured for the %s API; "
                          "a whole answer's time is `e2e`, as in 'e2e p95 < 200ms'",
                          rule.text, api->name);
    }
    return true;
}

static bool has_whole_requests(const struct spec *spec)
{
    if (attachment_prompt_count(spec->attachment) == 0)
        return false;
    json_t *first = attachment_prompt(spec->attachment, 0);
    bool is_whole = field_flag(first, WHOLE_REQUEST_KEY);
    json_decref(first);
    return is_whole;
}

static int64_t mean_documents_in_rows(const struct attachment *prompts)
{
    size_t rows = attachment_prompt_count(prompts);
    size_t documents = 0;
    for (size_t i = 0; i < rows; i++) {
        json_t *prompt = attachment_prompt(prompts, i);
        documents += json_array_size(json_array_get(json_object_get(prompt, "turns"), 0));
        json_decref(prompt);
    }
    return (int64_t)((documents + rows / 2) / (rows ? rows : 1));
}

static bool compile_count(struct spec *spec, const struct section *section, enum call_kind kind)
{
    json_t *prompt = json_object_get(spec->plan, "prompt");
    int64_t documents = kind == CALL_RERANK ? DEFAULT_RERANK_DOCUMENTS : 1;
    if (!key_read_count(section, KEY_PROMPT_DOCUMENTS, &documents))
        return false;
    if (has_whole_requests(spec)) {
        if (key_is_set(section, KEY_PROMPT_DOCUMENTS))
            return REFUSE_KEY(section, KEY_PROMPT_DOCUMENTS,
                              "each row of %s has its own list of texts, and is one request",
                              field_text(prompt, "file"));
        field_set_flag(prompt, "has_whole_requests", true);
        documents = mean_documents_in_rows(spec->attachment);
    }
    field_set_integer(prompt, "documents", documents);
    return true;
}

static bool check_request_size(const struct spec *spec, const struct section *section)
{
    const json_t *prompt = json_object_get(spec->plan, "prompt");
    const json_t *tokens = json_object_get(prompt, "tokens");
    double documents = (double)field_integer(prompt, "documents");
    if (!tokens || documents * distribution_mean(tokens) <= MAX_TOKENS)
        return true;
    return REFUSE_KEY(section, KEY_PROMPT_DOCUMENTS,
                      "so many texts of that length are over the limit of %d tokens for a request",
                      MAX_TOKENS);
}

static bool compile_requests(struct spec *spec, const struct section *root, const struct api *api)
{
    struct section section = key_section(root, KEY_PROMPT);
    struct section trace = section_of_key(root, KEY_LOAD_TRACE);
    json_t *prompt = json_object_get(spec->plan, "prompt");
    if (field_integer(json_object_get(spec->plan, "load"), "conversations") > 0)
        return REFUSE(&trace, NULL, "a trace of conversations means nothing for the %s API",
                      api->name);
    if (api->kind == CALL_RERANK) {
        field_set_flag(prompt, "has_query", true);
        if (field_is_set(prompt, "tokens") && !key_is_set(&section, KEY_PROMPT_TOKENS))
            compile_constant_length(DEFAULT_RERANK_TOKENS, field_object(prompt, "tokens"));
    }
    json_object_set_new(spec->plan, "output", json_object());
    return compile_count(spec, &section, api->kind) && check_request_size(spec, &section);
}

bool compile_documents(struct spec *spec, const struct section *root)
{
    const struct api *api = api_of_target(spec, 0);
    struct section documents = section_of_key(root, KEY_PROMPT_DOCUMENTS);
    if (!compile_each_target(spec, root) || !check_slo(spec, root, api))
        return false;
    if (api->kind != CALL_GENERATION)
        return compile_requests(spec, root, api);
    return !documents.value ||
           REFUSE(&documents, NULL,
                  "it goes with embeddings or rerank, and the target's API is %s; "
                  "give the endpoint's whole URL, or `api` (--api)",
                  api->name);
}
