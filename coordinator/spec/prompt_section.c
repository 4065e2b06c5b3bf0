/* Compiles `prompt` and `output`. */
#include <stdlib.h>

#include "common/fields.h"
#include "common/plan/plan.h"
#include "coordinator/spec/parts.h"

enum {
    DEFAULT_PROMPT_TOKENS = 512,
    DEFAULT_OUTPUT_TOKENS = 256
};

static bool compile_text(struct spec *spec, const struct section *section, json_t *prompt)
{
    const char *text = "";
    if (!section_text(section, "text", &text))
        return false;
    if (span_trimmed(span_of(text)).length == 0)
        return REFUSE(section, "text", "the prompt is empty");
    json_t *given = json_pack("{s[[{ss ss}]]}", "turns", "role", "user", "content", text);
    char *line = json_dumps(given, JSON_COMPACT);
    buffer_format(&spec->attachment, "%s\n", line);
    free(line);
    json_decref(given);
    field_set_integer(prompt, "given", 1);
    return true;
}

static bool compile_source(struct spec *spec, const struct section *section, json_t *prompt)
{
    static const char *const sources[] = {"tokens", "text", NULL};
    struct section tokens = section_at(section, "tokens");
    if (!section_expect_one_of(section, sources))
        return false;
    if (section_has(section, "text"))
        return compile_text(spec, section, prompt);
    return compile_distribution(&tokens, DEFAULT_PROMPT_TOKENS, prompt, "tokens");
}

bool compile_prompt(struct spec *spec, const struct section *root)
{
    static const char *const keys[] = {"tokens", "text", "cache", NULL};
    struct section section = section_at(root, "prompt");
    json_t *prompt = field_object(spec->plan, "prompt");
    const char *cache = "prefix";
    if (!section_expect_keys(&section, keys) ||
        !section_choice(&section, "cache", CACHE_MODE_NAMES, &cache))
        return false;
    field_set_text(prompt, "cache", cache);
    field_set_integer(prompt, "turns", 1);
    return compile_source(spec, &section, prompt);
}

bool compile_output(struct spec *spec, const struct section *root)
{
    static const char *const keys[] = {"tokens", "exact", NULL};
    struct section section = section_at(root, "output");
    struct section tokens = section_at(&section, "tokens");
    json_t *output = field_object(spec->plan, "output");
    bool exact = false;
    if (!section_expect_keys(&section, keys) || !section_flag(&section, "exact", &exact))
        return false;
    json_object_set_new(output, "exact", json_boolean(exact));
    return compile_distribution(&tokens, DEFAULT_OUTPUT_TOKENS, output, "tokens");
}
