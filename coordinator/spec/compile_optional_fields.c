/* Settles the request fields that stand beside a prompt, such as `reasoning_effort`. Each is sent
 * if every target can carry it, so that all get the same load; otherwise it is listed as not used.
 */
#include "agent/agent.h"
#include "common/json_fields.h"
#include "coordinator/import/prompt_file.h"
#include "coordinator/spec/compile.h"

/* Notes in the plan if agents must translate a field that is carried. */
static bool all_targets_carry(json_t *plan, const char *name, json_t *value)
{
    json_t *fields = json_pack("{sO}", name, value);
    bool is_carried = true;
    bool is_translated = false;
    size_t i = 0;
    const json_t *target = NULL;
    json_array_foreach (json_object_get(plan, "targets"), i, target) {
        const char *refused = NULL;
        json_t *translated =
            api_translate_fields(agent_api_named(field_text(target, "api")), fields, &refused);
        is_carried &= translated != NULL;
        is_translated |= !json_equal(translated, fields);
        json_decref(translated);
    }
    json_decref(fields);
    if (is_carried && is_translated)
        field_set_flag(json_object_get(plan, "prompt"), "is_translated", true);
    return is_carried;
}

static void settle_prompt(json_t *plan, json_t *prompt, struct reading *reading)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(prompt, OPTIONAL_FIELDS_KEY), name, value) {
        bool is_carried = all_targets_carry(plan, name, value);
        if (is_carried)
            json_object_set(field_object(prompt, "fields"), name, value);
        reading_note_field(reading, is_carried ? ROLE_REQUEST_FIELDS : ROLE_UNUSED, name);
    }
    json_object_del(prompt, OPTIONAL_FIELDS_KEY);
}

static json_t *find_prompt_files_account(const json_t *plan)
{
    size_t i = 0;
    json_t *account = NULL;
    json_array_foreach (json_object_get(plan, "files"), i, account) {
        if (field_is_set(account, FIELD_ROLE_NAMES[ROLE_PROMPT]))
            return account;
    }
    return NULL;
}

static void add_to_account(json_t *account, const struct reading *reading)
{
    json_t *additions = reading_to_json(reading);
    const char *role = NULL;
    json_t *names = NULL;
    json_object_foreach (additions, role, names) {
        if (field_is_set(account, role))
            json_array_extend(json_object_get(account, role), names);
        else
            json_object_set(account, role, names);
    }
    json_decref(additions);
}

void compile_optional_fields(struct spec *spec)
{
    struct attachment *settled = attachment_new(ATTACHMENT_PROMPTS);
    struct reading reading = {0};
    for (size_t i = 0; i < attachment_prompt_count(spec->attachment); i++) {
        json_t *prompt = attachment_prompt(spec->attachment, i);
        settle_prompt(spec->plan, prompt, &reading);
        attachment_add_prompt(settled, prompt);
        json_decref(prompt);
    }
    add_to_account(find_prompt_files_account(spec->plan), &reading);
    reading_fini(&reading);
    attachment_release(spec->attachment);
    spec->attachment = settled;
    spec->has_optional_fields = false;
}
