/* Compiles what a target adds to each request: `extra_body`, and the raw API's `body`. */
#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "coordinator/spec/compile.h"
#include "coordinator/spec/compile_target.h"

/* Passes a mapping on to agents, and masks it in the spec. */
static bool compile_body_fields(const struct draft *draft, const char *key)
{
    json_t *fields = section_at(draft->section, key).value;
    if (fields && !json_is_object(fields))
        return REFUSE(draft->section, key, "expected a mapping of the request's fields");
    if (fields)
        json_object_set_new(draft->access, key, json_deep_copy(fields));
    secrets_mask_fields(draft->secrets, fields);
    struct error problem;
    return secrets_expand_fields(draft_secret_place(draft, key),
                                 json_object_get(draft->access, key), &problem) ||
           REFUSE(draft->section, key, "%s", problem.text);
}

/* A limit given this way becomes the plan's, so that reports and budgets tell the truth. */
static bool adopt_token_limit(const struct draft *draft, const struct section *extra,
                              const char *field)
{
    if (!section_has(extra, field))
        return true;
    if (section_has(&draft->output, "tokens"))
        return REFUSE(extra, field, "it would override `output.tokens`; give only one");
    struct section limit = section_at(extra, field);
    int64_t tokens = 0;
    if (!section_count(&limit, NULL, 1, MAX_TOKENS, &tokens))
        return false;
    if (*draft->adopted_limit != 0 && *draft->adopted_limit != tokens)
        return REFUSE(extra, field,
                      "it differs from the %lld given above; a run has one output limit",
                      (long long)*draft->adopted_limit);
    *draft->adopted_limit = tokens;
    field_set_text(draft->target, "limit_field", field);
    return compile_distribution(&limit, 1, field_object(draft->plan, "output"), "tokens");
}

static bool check_extra_body(const struct draft *draft)
{
    static const char *const managed[] = {"model", "stream", "messages", "prompt"};
    struct section extra = section_at(draft->section, "extra_body");
    if (field_is(draft->target, "api", "raw"))
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(managed); i++) {
        if (section_has(&extra, managed[i]))
            return REFUSE(&extra, managed[i],
                          "`%s` has a key of its own in the spec, which the report goes by",
                          managed[i]);
    }
    if (field_number(extra.value, "n") > 1)
        return REFUSE(&extra, "n", "ttfleet times one answer at a time");
    return adopt_token_limit(draft, &extra, "max_tokens") &&
           adopt_token_limit(draft, &extra, "max_completion_tokens") &&
           adopt_token_limit(draft, &extra, "max_output_tokens");
}

static bool check_prompt_fields(const struct draft *draft)
{
    bool takes_fields =
        !field_is(draft->target, "api", "gemini") && !field_is(draft->target, "api", "raw");
    return takes_fields || !field_flag(json_object_get(draft->plan, "prompt"), "has_fields") ||
           REFUSE(draft->section, "api",
                  "the prompt file has tools or other fields of OpenAI's, "
                  "which this API does not take");
}

static bool mentions_prompt(const json_t *body)
{
    char *text = json_dumps(body, JSON_COMPACT);
    bool found = text && (strstr(text, "{{prompt}}") || strstr(text, "\"{{messages}}\""));
    free(text);
    return found;
}

static bool compile_body_template(const struct draft *draft)
{
    const struct section *section = draft->section;
    const char *written = field_text(section->value, "body");
    if (!field_is(draft->target, "api", "raw"))
        return !section_has(section, "body") ||
               REFUSE(section, "body", "a body goes with `api: raw`; other APIs take `extra_body`");
    if (!section_has(section, "body"))
        json_object_set_new(section->value, "body", json_pack("{ss}", "prompt", "{{prompt}}"));
    if (written[0] &&
        json_object_set_new(section->value, "body", json_loads(written, 0, NULL)) != 0)
        return REFUSE(section, "body", "not valid JSON; each placeholder goes inside quotes");
    if (!mentions_prompt(json_object_get(section->value, "body")))
        return REFUSE(section, "body", "it holds no \"{{prompt}}\" or \"{{messages}}\"");
    return compile_body_fields(draft, "body");
}

bool draft_compile_extra_body(const struct draft *draft)
{
    return compile_body_fields(draft, "extra_body");
}

bool draft_compile_body(const struct draft *draft)
{
    return compile_body_template(draft) && check_extra_body(draft) && check_prompt_fields(draft);
}
