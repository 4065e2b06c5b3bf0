/* Compiles `checks`, and refuses an SLO rule on bad answers that would have nothing to go by. */
#include "agent/agent.h"
#include "common/json_fields.h"
#include "common/plan/checks.h"
#include "coordinator/import/reading.h"
#include "coordinator/spec/compile.h"
#include "coordinator/spec/slo_rule.h"

static bool prompts_expect_texts(const json_t *plan)
{
    size_t i = 0;
    const json_t *account = NULL;
    json_array_foreach (json_object_get(plan, "files"), i, account) {
        if (field_is_set(account, FIELD_ROLE_NAMES[ROLE_EXPECT]))
            return true;
    }
    return false;
}

/* The API of the first target whose answers cannot be checked, or NULL. */
static const char *find_unchecked_api(const json_t *plan)
{
    size_t i = 0;
    const json_t *target = NULL;
    json_array_foreach (json_object_get(plan, "targets"), i, target) {
        const struct api *api = agent_api_named(field_text(target, "api"));
        if (!checks_apply_to(api))
            return api->name;
    }
    return NULL;
}

static bool add_check(const struct section *place, const json_t *plan, bool checks[CHECK_COUNT])
{
    const char *name = "";
    if (!section_text(place, NULL, &name))
        return false;
    int check = text_index(CHECK_NAMES, name);
    if (check < 0)
        return REFUSE(place, NULL, "'%.80s' is not a check; expected json, repetition or expect",
                      name);
    if (check == CHECK_EXPECT && !checks[CHECK_EXPECT])
        return REFUSE(place, NULL,
                      "no prompt has an `expect`; give the rows of a prompt file that field, or "
                      "name its column with `fields: {expect: COLUMN}` under `prompt`");
    if (find_unchecked_api(plan))
        return REFUSE(place, NULL, "answers of the %s API cannot be checked",
                      find_unchecked_api(plan));
    checks[check] = true;
    return true;
}

/* One name, or a list of them. */
static bool read_checks(const struct section *names, const json_t *plan, bool checks[CHECK_COUNT])
{
    if (!json_is_array(names->value))
        return !names->value || add_check(names, plan, checks);
    for (size_t i = 0; i < json_array_size(names->value); i++) {
        struct section item = section_item(names, i);
        if (!add_check(&item, plan, checks))
            return false;
    }
    return true;
}

static bool bounds_bad_answers(const json_t *plan)
{
    size_t i = 0;
    const json_t *text = NULL;
    json_array_foreach (json_object_get(plan, "slo"), i, text) {
        struct slo_rule rule;
        struct error problem;
        if (slo_parse(&rule, json_string_value(text), &problem) && rule.subject == SLO_BAD_ANSWERS)
            return true;
    }
    return false;
}

static bool require_something_to_check(const struct section *root, const json_t *plan,
                                       const bool checks[CHECK_COUNT])
{
    bool is_exact = field_flag(json_object_get(plan, "output"), "exact");
    if (find_unchecked_api(plan))
        return REFUSE_KEY(root, KEY_SLO,
                          "it bounds bad_answers, but answers of the %s API cannot be checked",
                          find_unchecked_api(plan));
    if (!checks_any(checks))
        return REFUSE_KEY(root, KEY_SLO,
                          "it bounds bad_answers, but nothing is checked; add `checks: [json, "
                          "repetition]` (--check), or give the prompts an `expect`");
    if (is_exact && !checks[CHECK_JSON] && !checks[CHECK_EXPECT])
        return REFUSE_KEY(root, KEY_SLO,
                          "it bounds bad_answers, but repetition is the only check, and is off "
                          "under output.exact");
    return true;
}

bool compile_checks(struct spec *spec, const struct section *root)
{
    struct section names = key_section(root, KEY_CHECKS);
    bool checks[CHECK_COUNT] = {[CHECK_EXPECT] = prompts_expect_texts(spec->plan)};
    if (!read_checks(&names, spec->plan, checks))
        return false;
    for (size_t check = 0; check < CHECK_COUNT; check++) {
        if (checks[check])
            field_set_flag(field_object(spec->plan, "checks"), CHECK_NAMES[check], true);
    }
    return !bounds_bad_answers(spec->plan) || require_something_to_check(root, spec->plan, checks);
}
