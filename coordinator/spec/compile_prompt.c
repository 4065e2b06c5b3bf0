/* Compiles `prompt` and `output`. */
#include <string.h>

#include "common/json_fields.h"
#include "common/plan/distribution.h"
#include "common/plan/plan.h"
#include "coordinator/import/prompt_file.h"
#include "coordinator/spec/compile.h"

enum {
    DEFAULT_PROMPT_TOKENS = 512,
    DEFAULT_OUTPUT_TOKENS = 256,
    MAX_PREFIX_GROUPS = 1000 * 1000
};

static bool replays_trace(const struct spec *spec)
{
    return field_is(json_object_get(spec->plan, "load"), "arrival", "trace");
}

static bool compile_text(struct spec *spec, const struct section *section, json_t *prompt)
{
    const char *text = "";
    if (!section_text(section, "text", &text))
        return false;
    if (span_trimmed(span_of(text)).length == 0)
        return REFUSE(section, "text", "the prompt is empty");
    prompt_file_append_text(&spec->attachment, text);
    field_set_integer(prompt, "given", 1);
    return true;
}

static bool compile_file(struct spec *spec, const struct section *section, json_t *prompt)
{
    struct text_file *file = section_open_file(section, "file", MAX_PROMPT_FILE_BYTES);
    struct prompt_facts facts;
    bool valid = file && prompt_file_read(file, &spec->attachment, &facts, section->error);
    if (valid) {
        field_set_text(prompt, "file", basename(text_file_name(file)));
        field_set_integer(prompt, "given", facts.prompts);
        field_set_flag(prompt, "has_fields", facts.has_fields);
        field_set_integer(prompt, "skipped", facts.skipped);
    }
    text_file_close(file);
    return valid;
}

static bool compile_source(struct spec *spec, const struct section *section, json_t *prompt)
{
    static const char *const sources[] = {"tokens", "text", "file", NULL};
    static const char *const not_with_trace[] = {"text", "file", "turns", "prefix", NULL};
    struct section tokens = section_at(section, "tokens");
    if (!section_expect_one_of(section, sources))
        return false;
    for (const char *const *key = not_with_trace; *key && replays_trace(spec); key++) {
        if (section_has(section, *key))
            return REFUSE(section, *key, "a trace gives each request's whole prompt, as a length");
    }
    if (section_has(section, "text"))
        return compile_text(spec, section, prompt);
    if (section_has(section, "file"))
        return compile_file(spec, section, prompt);
    return (replays_trace(spec) && !tokens.value) ||
           compile_distribution(&tokens, DEFAULT_PROMPT_TOKENS, prompt, "tokens");
}

/* `system` or `system_file`, which may stand under `prompt` or under its `prefix`. */
static bool compile_system(const struct section *section, json_t *prompt)
{
    static const char *const sources[] = {"system", "system_file", NULL};
    const char *text = "";
    struct buffer content = {0};
    bool valid = section_expect_one_of(section, sources) && section_text(section, "system", &text);
    if (valid && section_has(section, "system_file"))
        valid = section_read_file(section, "system_file", MAX_SPEC_BYTES, &content);
    struct span system = content.data ? span_trimmed(buffer_span(&content)) : span_of(text);
    if (system.length > 0 && field_is_set(prompt, "system"))
        valid = REFUSE(section, NULL, "the system prompt is given twice");
    if (system.length > 0)
        json_object_set_new(prompt, "system", json_stringn(system.data, system.length));
    buffer_fini(&content);
    return valid;
}

static bool compile_prefix(const struct section *section, json_t *prompt)
{
    static const char *const keys[] = {"tokens", "groups", "system", "system_file", NULL};
    int64_t tokens = 0;
    int64_t groups = 1;
    if (!json_is_object(section->value)) {
        if (!section_count(section, NULL, 0, MAX_TOKENS, &tokens))
            return false;
    } else if (!section_expect_keys(section, keys) || !compile_system(section, prompt) ||
               !section_count(section, "tokens", 1, MAX_TOKENS, &tokens) ||
               !section_count(section, "groups", 1, MAX_PREFIX_GROUPS, &groups)) {
        return false;
    }
    field_set_integer(prompt, "prefix_tokens", tokens);
    field_set_integer(prompt, "prefix_groups", groups);
    return tokens > 0 || groups == 1 ||
           REFUSE(section, "groups", "groups need `tokens`, each one's length");
}

bool compile_prompt(struct spec *spec, const struct section *root)
{
    static const char *const keys[] = {"tokens",      "text",  "file",  "prefix",     "system",
                                       "system_file", "cache", "turns", "think_time", NULL};
    struct section section = section_at(root, "prompt");
    struct section prefix = section_at(&section, "prefix");
    json_t *prompt = field_object(spec->plan, "prompt");
    const char *cache = "prefix";
    int64_t turns = section_has(&section, "file") ? 0 : 1;
    int64_t think_ns = 0;
    if (!section_expect_keys(&section, keys) ||
        !section_choice(&section, "cache", CACHE_MODE_NAMES, &cache) ||
        !section_count(&section, "turns", 1, MAX_TURNS, &turns) ||
        !section_duration(&section, "think_time", 0, &think_ns))
        return false;
    field_set_text(prompt, "cache", cache);
    field_set_integer(prompt, "turns", turns);
    field_set_integer(prompt, "think_ns", think_ns);
    return compile_system(&section, prompt) && compile_prefix(&prefix, prompt) &&
           compile_source(spec, &section, prompt);
}

static bool compile_hang_up(const struct section *section, json_t *output)
{
    static const char *const keys[] = {"share", "after", NULL};
    struct section after = section_at(section, "after");
    double share = 0;
    if (!section->value)
        return true;
    if (!section_expect_keys(section, keys) || !section_share(section, "share", &share))
        return false;
    if (!section_has(section, "share") || !after.value)
        return REFUSE(section, NULL,
                      "it needs the `share` of users who hang up, and `after` how many tokens");
    field_set_number(output, "hang_up_share", share);
    return compile_distribution(&after, 1, output, "hang_up_after");
}

bool compile_output(struct spec *spec, const struct section *root)
{
    static const char *const keys[] = {"tokens", "exact", "hang_up", NULL};
    struct section section = section_at(root, "output");
    struct section tokens = section_at(&section, "tokens");
    struct section hang_up = section_at(&section, "hang_up");
    json_t *output = field_object(spec->plan, "output");
    bool exact = false;
    if (!section_expect_keys(&section, keys) || !section_flag(&section, "exact", &exact) ||
        !compile_hang_up(&hang_up, output))
        return false;
    field_set_flag(output, "exact", exact);
    return (replays_trace(spec) && !tokens.value) ||
           compile_distribution(&tokens, DEFAULT_OUTPUT_TOKENS, output, "tokens");
}
