/* Compiles what a target puts in each request's body: `extra_body`, or the template in `body`. */
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "coordinator/spec/check_placeholders.h"
#include "coordinator/spec/compile.h"
#include "coordinator/spec/compile_target.h"

const struct api *target_body_template_api(void)
{
    size_t index = 0;
    while (!agent_api_at(index)->uses_body_template)
        index++;
    return agent_api_at(index);
}

/* Copies a mapping into the plan with its variables replaced, and masks it in the spec. */
static bool compile_body_fields(const struct target_draft *draft, enum spec_key key)
{
    json_t *fields = key_section(draft->section, key).value;
    if (!fields)
        return true;
    if (!json_is_object(fields))
        return REFUSE_KEY(draft->section, key, "expected a mapping of the request's fields");
    json_t *planned = json_deep_copy(fields);
    json_object_set_new(draft->access, key_name(key), planned);
    secrets_mask_fields(draft->secrets, fields);
    struct error problem;
    return secrets_expand_fields(target_secret_place(draft, key), planned, &problem) ||
           REFUSE_KEY(draft->section, key, "%s", problem.text);
}

/* An output limit in `extra_body` becomes the plan's, so that reports and budgets go by it. */
static bool adopt_output_limit(const struct target_draft *draft, const struct section *limit)
{
    if (key_is_set(&draft->output, KEY_OUTPUT_TOKENS))
        return REFUSE(limit, NULL, "it would override `output.tokens`; give only one");
    int64_t tokens = 0;
    if (!section_count(limit, NULL, 1, MAX_TOKENS, &tokens))
        return false;
    if (*draft->extra_body_limit != 0 && *draft->extra_body_limit != tokens)
        return REFUSE(limit, NULL,
                      "it differs from the %lld given above; a run has one output limit",
                      (long long)*draft->extra_body_limit);
    *draft->extra_body_limit = tokens;
    compile_constant_length(tokens, field_object(field_object(draft->plan, "output"), "tokens"));
    return true;
}

static struct section section_at_path(struct section section, const char *path)
{
    char key[PATH_KEY_BYTES];
    while (api_path_take_key(&path, key))
        section = section_at(&section, key);
    return section;
}

/* Also removes each object that this leaves empty. */
static void remove_at_path(json_t *object, const char *path)
{
    char key[PATH_KEY_BYTES];
    if (!api_path_take_key(&path, key))
        return;
    remove_at_path(json_object_get(object, key), path);
    if (json_object_size(json_object_get(object, key)) == 0)
        json_object_del(object, key);
}

/* A limit under one of the API's own names is then left to the dialect, or else it would override
 * the preflight's and the API's least. Gateways may take OpenAI's names under any API, so those
 * count too. */
static bool adopt_output_limits(const struct target_draft *draft, const struct section *extra_body)
{
    static const char *const openai_names[] = {"max_tokens", "max_completion_tokens",
                                               "max_output_tokens"};
    for (size_t i = 0; i < ARRAY_LENGTH(openai_names); i++) {
        struct section limit = section_at(extra_body, openai_names[i]);
        if (!limit.value)
            continue;
        if (!adopt_output_limit(draft, &limit))
            return false;
        field_set_text(draft->target, "limit_field", openai_names[i]);
    }
    for (const char *const *path = draft->api->limit_paths; *path; path++) {
        struct section limit = section_at_path(*extra_body, *path);
        if (!limit.value)
            continue;
        if (!adopt_output_limit(draft, &limit))
            return false;
        remove_at_path(json_object_get(draft->access, key_name(KEY_TARGET_EXTRA_BODY)), *path);
    }
    return true;
}

static bool check_extra_body(const struct target_draft *draft)
{
    static const char *const set_by_ttfleet[] = {"model", "stream", "messages", "prompt"};
    struct section extra_body = key_section(draft->section, KEY_TARGET_EXTRA_BODY);
    if (draft->api->uses_body_template)
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(set_by_ttfleet); i++) {
        if (section_has(&extra_body, set_by_ttfleet[i]))
            return REFUSE(&extra_body, set_by_ttfleet[i],
                          "`%s` has a key of its own in the spec, which the report goes by",
                          set_by_ttfleet[i]);
    }
    if (field_number(extra_body.value, "n") > 1)
        return REFUSE(&extra_body, "n", "ttfleet times one answer at a time");
    return adopt_output_limits(draft, &extra_body);
}

static bool body_holds(const struct section *target, const char *placeholder)
{
    char *text = json_dumps(key_section(target, KEY_TARGET_BODY).value, JSON_COMPACT);
    bool found = text && strstr(text, placeholder);
    free(text);
    return found;
}

bool target_body_holds_messages(const struct target_draft *draft)
{
    return body_holds(draft->section, "\"{{messages}}\"");
}

/* Leaves the template in the spec as a tree: it may be absent, or JSON inside a text. */
static bool parse_body_template(const struct section *section)
{
    const char *name = key_name(KEY_TARGET_BODY);
    const char *text = field_text(section->value, name);
    if (!key_is_set(section, KEY_TARGET_BODY))
        json_object_set_new(section->value, name, json_pack("{ss}", "prompt", "{{prompt}}"));
    if (text[0] && json_object_set_new(section->value, name, json_loads(text, 0, NULL)) != 0)
        return REFUSE(section, name, "not valid JSON; each placeholder goes inside quotes");
    return true;
}

static bool compile_body_template(const struct target_draft *draft)
{
    const struct section *section = draft->section;
    if (!draft->api->uses_body_template)
        return !key_is_set(section, KEY_TARGET_BODY) ||
               REFUSE_KEY(section, KEY_TARGET_BODY,
                          "a body goes with `api: %s`; other APIs take `extra_body`",
                          target_body_template_api()->name);
    if (!parse_body_template(section))
        return false;
    if (!body_holds(section, "{{prompt}}") && !target_body_holds_messages(draft))
        return REFUSE_KEY(section, KEY_TARGET_BODY,
                          "it holds no \"{{prompt}}\" or \"{{messages}}\"");
    return compile_body_fields(draft, KEY_TARGET_BODY);
}

bool target_compile_extra_body(const struct target_draft *draft)
{
    return compile_body_fields(draft, KEY_TARGET_EXTRA_BODY);
}

bool target_compile_body(const struct target_draft *draft)
{
    return compile_body_template(draft) && check_extra_body(draft) &&
           target_check_placeholders(draft);
}
