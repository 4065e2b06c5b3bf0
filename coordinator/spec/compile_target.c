/* Compiles `target` or `targets`. */
#include "coordinator/spec/compile_target.h"

#include "common/json_fields.h"
#include "common/plan/plan.h"
#include "coordinator/spec/compile.h"

struct secret_place target_secret_place(const struct target_draft *draft, enum spec_key key)
{
    return (struct secret_place){
        .secrets = draft->secrets,
        .serve_secrets = draft->serve_secrets,
        .document = draft->section->document,
        .target = draft->unmasked_section,
        .key = key_name(key),
    };
}

/* The keys that go into the plan just as they are. */
static bool compile_settings(const struct target_draft *draft)
{
    const struct section *section = draft->section;
    const char *name = "";
    const char *model = "";
    const char *connection = "";
    const char *http_version = "";
    int64_t timeout_ns = 0;
    bool preconnects = true;
    bool stream = false;
    if (!key_read_text(section, KEY_TARGET_NAME, &name) ||
        !key_read_text(section, KEY_TARGET_MODEL, &model) ||
        !key_read_text(section, KEY_TARGET_CONNECTION, &connection) ||
        !key_read_duration(section, KEY_TARGET_TIMEOUT, &timeout_ns) ||
        !key_read_text(section, KEY_TARGET_HTTP, &http_version) ||
        !key_read_boolean(section, KEY_TARGET_PRECONNECT, &preconnects) ||
        !key_read_boolean(section, KEY_TARGET_STREAM, &stream))
        return false;
    field_set_text(draft->target, "http", http_version);
    field_set_flag(draft->target, "uses_proxy", key_is_set(section, KEY_TARGET_PROXY));
    field_set_text(draft->target, "name", name);
    field_set_text(draft->target, "model", model);
    field_set_text(draft->target, "connection", connection);
    field_set_integer(draft->target, "timeout_ns", timeout_ns);
    if (!preconnects)
        field_set_flag(draft->target, "preconnect", false);
    field_set_flag(draft->target, "stream", stream);
    return true;
}

static bool check_keys(const struct section *section)
{
    if (section_has(section, "api_key"))
        return REFUSE(section, "api_key",
                      "a spec never holds a key; "
                      "put it in an environment variable, and name that with `api_key_env`");
    return key_check_mapping(section, KEY_TARGET);
}

static bool compile_draft(struct target_draft *draft)
{
    return compile_settings(draft) && target_compile_keys(draft) && target_compile_headers(draft) &&
           target_compile_extra_body(draft) &&
           target_compile_optional_url(draft, KEY_TARGET_PROXY) &&
           target_compile_metrics_urls(draft) && target_compile_endpoint(draft) &&
           target_check_key_header(draft) && target_compile_body(draft) &&
           target_compile_price(draft) && target_compile_backend_header(draft) &&
           target_compile_certificates(draft) && target_compile_client_certificate(draft);
}

static bool compile_target(const struct spec *spec, const struct section *root,
                           const struct section *section, int64_t *extra_body_limit)
{
    if (!check_keys(section))
        return false;
    json_t *target = json_object();
    json_array_append_new(json_object_get(spec->plan, "targets"), target);
    struct target_draft draft = {
        .section = section,
        .unmasked_section = json_deep_copy(section->value),
        .output = key_section(root, KEY_OUTPUT),
        .plan = spec->plan,
        .target = target,
        .access = field_object(target, "access"),
        .key_sources = spec->key_sources,
        .secrets = json_array(),
        .serve_secrets = json_array(),
    };
    draft.extra_body_limit = extra_body_limit;
    bool valid = compile_draft(&draft) && target_check_prompts(&draft, spec->attachment);

    /* Agents mask secrets in this order, and serve's must go first. */
    json_t *all_secrets = draft.serve_secrets;
    json_array_extend(all_secrets, draft.secrets);
    json_object_set_new(draft.access, "secrets", all_secrets);
    json_decref(draft.secrets);
    json_decref(draft.unmasked_section);
    return valid;
}

/* For the last of the targets that are compiled so far. */
static bool check_name_is_unique(const json_t *targets, const struct section *section)
{
    size_t last = json_array_size(targets) - 1;
    const char *name = field_text(json_array_get(targets, last), "name");
    if (!key_is_set(section, KEY_TARGET_NAME))
        return REFUSE(section, NULL, "each of several targets needs a `name`");
    for (size_t i = 0; i < last; i++) {
        if (field_is(json_array_get(targets, i), "name", name))
            return REFUSE_KEY(section, KEY_TARGET_NAME, "two targets are named %s", name);
    }
    return true;
}

static bool compile_each_target(struct spec *spec, const struct section *root)
{
    json_t *targets = json_array();
    json_object_set_new(spec->plan, "targets", targets);
    struct section list = key_section(root, KEY_TARGETS);
    struct section single = key_section(root, KEY_TARGET);
    int64_t extra_body_limit = 0;
    if (!key_check_alternatives(root, KEY_TARGET))
        return false;
    if (!list.value)
        return compile_target(spec, root, &single, &extra_body_limit);
    if (json_array_size(list.value) == 0 || json_array_size(list.value) > MAX_TARGETS)
        return REFUSE(&list, NULL, "expected a list of 1 to %d targets", MAX_TARGETS);
    for (size_t i = 0; i < json_array_size(list.value); i++) {
        struct section item = section_item(&list, i);
        if (!compile_target(spec, root, &item, &extra_body_limit) ||
            !check_name_is_unique(targets, &item))
            return false;
    }
    return true;
}

bool compile_targets(struct spec *spec, const struct section *root)
{
    spec->key_sources = json_object();
    if (!compile_each_target(spec, root))
        return false;
    if (spec->has_optional_fields)
        compile_optional_fields(spec);
    return true;
}
