/* Compiles `target` or `targets`. */

#include "coordinator/spec/compile_target.h"
#include "common/clock.h"
#include "common/json_fields.h"
#include "common/plan/plan.h"
#include "coordinator/spec/compile.h"

static const int64_t DEFAULT_TIMEOUT_NS = 120 * SECOND_NS;

static bool compile_price(const struct draft *draft)
{
    static const char *const keys[] = {"input", "output", "cached", NULL};
    struct section section = section_at(draft->section, "price");
    struct price price = {0};
    if (!section.value)
        return true;
    if (!section_expect_keys(&section, keys) ||
        !section_number(&section, "input", 0, 1e9, &price.input) ||
        !section_number(&section, "output", 0, 1e9, &price.output) ||
        !section_number(&section, "cached", 0, 1e9, &price.cached))
        return false;
    if (!section_has(&section, "input") || !section_has(&section, "output"))
        return REFUSE(&section, NULL, "a price needs `input` and `output`, per million tokens");
    json_t *fields = field_object(draft->target, "price");
    field_set_number(fields, "input", price.input);
    field_set_number(fields, "cached",
                     section_has(&section, "cached") ? price.cached : price.input);
    field_set_number(fields, "output", price.output);
    return true;
}

static bool compile_manner(const struct draft *draft)
{
    static const char *const connections[] = {"reuse", "fresh", NULL};
    static const char *const versions[] = {"1.1", "2", NULL};
    const struct section *section = draft->section;
    const char *version = "1.1";
    const char *name = "default";
    const char *model = "";
    const char *connection = "reuse";
    int64_t timeout_ns = DEFAULT_TIMEOUT_NS;
    bool stream = true;
    if (!section_name(section, "name", &name) || !section_text(section, "model", &model) ||
        !section_choice(section, "connection", connections, &connection) ||
        !section_duration(section, "timeout", MILLISECOND_NS, &timeout_ns) ||
        !section_choice(section, "http", versions, &version) ||
        !section_flag(section, "stream", &stream))
        return false;
    field_set_text(draft->target, "http", version);
    field_set_flag(draft->target, "uses_proxy", section_has(section, "proxy"));
    field_set_text(draft->target, "name", name);
    field_set_text(draft->target, "model", model);
    field_set_text(draft->target, "connection", connection);
    field_set_integer(draft->target, "timeout_ns", timeout_ns);
    field_set_flag(draft->target, "stream", stream);
    return true;
}

static bool check_keys(const struct section *section)
{
    static const char *const keys[] = {
        "url",        "name",    "api",        "model",       "api_key_env", "headers",
        "extra_body", "timeout", "connection", "price",       "stream",      "ca_file",
        "http",       "proxy",   "body",       "metrics_url", NULL};
    if (section_has(section, "api_key"))
        return REFUSE(section, "api_key",
                      "a spec never holds a key; "
                      "put it in an environment variable, and name that with `api_key_env`");
    return section_expect_keys(section, keys);
}

static bool compile_draft(const struct draft *draft)
{
    return compile_manner(draft) && draft_compile_key(draft) && draft_compile_headers(draft) &&
           draft_compile_extra_body(draft) && draft_compile_side_url(draft, "proxy") &&
           draft_compile_side_url(draft, "metrics_url") && draft_compile_endpoint(draft) &&
           draft_compile_body(draft) && compile_price(draft) && draft_compile_certificates(draft);
}

static bool compile_target(json_t *plan, const struct section *root, const struct section *section,
                           int64_t *adopted_limit)
{
    if (!check_keys(section))
        return false;
    json_t *target = json_object();
    json_array_append_new(json_object_get(plan, "targets"), target);
    struct draft draft = {
        .section = section,
        .output = section_at(root, "output"),
        .written = json_deep_copy(section->value),
        .plan = plan,
        .target = target,
        .access = field_object(target, "access"),
        .secrets = json_array(),
        .borrowed = json_array(),
    };
    draft.adopted_limit = adopted_limit;
    bool valid = compile_draft(&draft);
    json_array_extend(draft.borrowed, draft.secrets);
    json_object_set_new(draft.access, "secrets", draft.borrowed);
    json_decref(draft.secrets);
    json_decref(draft.written);
    return valid;
}

static bool check_name(const json_t *targets, const struct section *section)
{
    size_t last = json_array_size(targets) - 1;
    const char *name = field_text(json_array_get(targets, last), "name");
    if (!section_has(section, "name"))
        return REFUSE(section, NULL, "each of several targets needs a `name`");
    for (size_t i = 0; i < last; i++) {
        if (field_is(json_array_get(targets, i), "name", name))
            return REFUSE(section, "name", "two targets are named %s", name);
    }
    return true;
}

bool compile_targets(struct spec *spec, const struct section *root)
{
    static const char *const rivals[] = {"target", "targets", NULL};
    json_t *targets = json_array();
    json_object_set_new(spec->plan, "targets", targets);
    struct section list = section_at(root, "targets");
    struct section single = section_at(root, "target");
    int64_t adopted_limit = 0;
    if (!section_expect_one_of(root, rivals))
        return false;
    if (!list.value)
        return compile_target(spec->plan, root, &single, &adopted_limit);
    if (json_array_size(list.value) == 0 || json_array_size(list.value) > MAX_TARGETS)
        return REFUSE(&list, NULL, "expected a list of 1 to %d targets", MAX_TARGETS);
    for (size_t i = 0; i < json_array_size(list.value); i++) {
        struct section item = section_item(&list, i);
        if (!compile_target(spec->plan, root, &item, &adopted_limit) || !check_name(targets, &item))
            return false;
    }
    return true;
}
