#include "coordinator/spec/editable_spec.h"

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/spec/bundle.h"
#include "coordinator/spec/keys.h"
#include "coordinator/spec/presets.h"
#include "coordinator/spec/secrets.h"
#include "coordinator/spec/yaml_writer.h"

/* A name that was written as 1.10 is stored as the number 1.1, and only the plan has its text. */
static void restore_spelling(json_t *written, const json_t *compiled, const char *name)
{
    const json_t *value = json_object_get(written, name);
    if ((json_is_number(value) || json_is_boolean(value)) && field_is_set(compiled, name))
        field_set_text(written, name, field_text(compiled, name));
}

static void restore_spellings(json_t *root, const json_t *targets, const json_t *plan)
{
    restore_spelling(root, plan, key_name(KEY_NAME));
    const json_t *labels = json_object_get(plan, "labels");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)labels, name, value)
        restore_spelling(json_object_get(root, key_name(KEY_LABELS)), labels, name);
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *compiled = json_array_get(json_object_get(plan, "targets"), i);
        restore_spelling(json_array_get(targets, i), compiled, key_name(KEY_TARGET_NAME));
        restore_spelling(json_array_get(targets, i), compiled, key_name(KEY_TARGET_MODEL));
    }
}

/* Compiling wrote them into the spec, where they would win over any other preset. */
static void remove_sections_of_preset(json_t *root, const json_t *plan)
{
    const struct preset *preset = preset_named(field_text(plan, "preset"));
    if (!preset || field_is_set(plan, "preset_changes"))
        return;
    json_t *sections = preset_read_keys(preset);
    const char *name = NULL;
    json_t *section = NULL;
    json_object_foreach (sections, name, section) {
        if (json_equal(json_object_get(root, name), section))
            json_object_del(root, name);
    }
    json_decref(sections);
}

static bool any_plan_departs_at(const json_t *plans, const char *path)
{
    for (size_t i = 0; i < json_array_size(plans); i++) {
        const json_t *changes = json_object_get(json_array_get(plans, i), "preset_changes");
        for (size_t j = 0; j < json_array_size(changes); j++) {
            if (text_equals(json_string_value(json_array_get(changes, j)), path))
                return true;
        }
    }
    return false;
}

void editable_spec_remove_derived_counts(json_t *written, const json_t *step_plans)
{
    static const enum spec_key counts[] = {KEY_LOAD_REQUESTS, KEY_LOAD_WARMUP};
    const char *load = key_name(KEY_LOAD);
    const struct preset *preset = preset_named(field_text(written, key_name(KEY_PRESET)));
    if (!preset || preset->requests_per_user == 0 || any_plan_departs_at(step_plans, load))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
        char path[PATH_BYTES];
        document_key_path(path, load, key_name(counts[i]));
        if (!any_plan_departs_at(step_plans, path))
            json_object_del(json_object_get(written, load), key_name(counts[i]));
    }
}

static void list_masked_within(json_t *paths, json_t *value, const char *path)
{
    if (json_is_string(value) && secrets_has_mask(json_string_value(value)))
        json_array_append_new(paths, json_string(path));
    char inner[PATH_BYTES];
    const char *name = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach (value, name, member) {
        document_key_path(inner, path, name);
        list_masked_within(paths, member, inner);
    }
    json_array_foreach (value, index, member) {
        document_item_path(inner, path, index);
        list_masked_within(paths, member, inner);
    }
}

static json_t *list_masked(const json_t *root)
{
    json_t *paths = json_array();
    list_masked_within(paths, json_object_get(root, key_name(KEY_TARGET)), key_name(KEY_TARGET));
    list_masked_within(paths, json_object_get(root, key_name(KEY_TARGETS)), key_name(KEY_TARGETS));
    return paths;
}

json_t *editable_spec_describe(const json_t *written, const json_t *plan)
{
    json_t *root = json_is_object(written) ? json_deep_copy(written) : json_object();
    json_t *targets = bundle_targets(&(struct document){.root = root});
    for (size_t i = 0; i < json_array_size(targets); i++)
        secrets_mask_target(json_array_get(targets, i));
    restore_spellings(root, targets, plan);
    json_decref(targets);
    remove_sections_of_preset(root, plan);
    /* --no-preflight travels beside the spec. */
    if (json_is_false(json_object_get(plan, "preflight")))
        field_set_flag(root, key_name(KEY_PREFLIGHT), false);

    struct buffer yaml = {0};
    yaml_writer_append(&yaml, root);
    json_t *fields = json_pack("{so ss so}", "spec", root, "yaml", buffer_text(&yaml), "masked",
                               list_masked(root));
    buffer_fini(&yaml);
    return fields;
}
