/* Compiles `preset`, by writing its keys into the document where the spec has none of its own. The
 * stored spec thus has both the preset's name and what it stood for. */
#include <math.h>

#include "common/json_fields.h"
#include "common/text.h"
#include "coordinator/spec/bundle.h"
#include "coordinator/spec/compile.h"
#include "coordinator/spec/edit.h"
#include "coordinator/spec/presets.h"

struct expansion {
    struct spec *spec;
    const struct section *root;
    const struct preset *preset;
    json_t *keys; /* the preset's, as a spec's root */
    char origin[NAME_BYTES];
};

/* False if the spec has no preset. */
static bool expansion_init(struct expansion *expansion, struct spec *spec,
                           const struct section *root)
{
    const struct preset *preset = preset_named(field_text(spec->plan, "preset"));
    if (!preset)
        return false;
    *expansion = (struct expansion){.spec = spec, .root = root, .preset = preset};
    snprintf(expansion->origin, sizeof expansion->origin, "preset %s", preset->name);
    expansion->keys = preset_read_keys(preset);
    return true;
}

/* Lists the key in the plan as one where the run departs from its preset. */
static void note_change(const struct expansion *expansion, const char *path)
{
    json_t *plan = expansion->spec->plan;
    if (!field_is_set(plan, "preset_changes"))
        json_object_set_new(plan, "preset_changes", json_array());
    json_t *changes = json_object_get(plan, "preset_changes");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        if (text_equals(json_string_value(json_array_get(changes, i)), path))
            return;
    }
    json_array_append_new(changes, json_string(path));
}

/* A key that the preset lacks, such as `cache: full`, changes the workload too. */
static void note_additions(const struct expansion *expansion, const struct section *own,
                           const json_t *of_preset)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (own->value, name, value) {
        if (!json_object_get(of_preset, name))
            note_change(expansion, section_at(own, name).path);
    }
}

/* A mapping is completed from the preset's, so `tokens: {mean: 200}` changes only the mean. A
 * distribution that names its own kind stands alone. */
static void fill(const struct expansion *expansion, const struct section *mapping, const char *name,
                 json_t *value)
{
    json_t *own = json_object_get(mapping->value, name);
    struct section place = section_at(mapping, name);
    const char *inner_name = NULL;
    json_t *inner_value = NULL;
    if (!own) {
        edit_put(mapping, name, json_deep_copy(value), expansion->origin, NULL);
    } else if (json_is_object(own) && json_is_object(value) &&
               !key_is_set(&place, KEY_DISTRIBUTION_KIND)) {
        note_additions(expansion, &place, value);
        json_object_foreach (value, inner_name, inner_value)
            fill(expansion, &place, inner_name, inner_value);
    } else if (!json_equal(own, value)) {
        note_change(expansion, place.path);
    }
}

static void fill_section(const struct expansion *expansion, enum spec_key key)
{
    json_t *value = json_object_get(expansion->keys, key_name(key));
    if (!value)
        return;
    /* `prompt:` with nothing under it says nothing. */
    if (!key_is_set(expansion->root, key))
        json_object_del(expansion->root->value, key_name(key));
    fill(expansion, expansion->root, key_name(key), value);
}

/* Takes a key of `prompt` or `output` out of the preset, since the spec settles it another way. */
static void give_way(const struct expansion *expansion, enum spec_key key)
{
    const char *parent = key_name(key_definition(key)->parent);
    char path[PATH_BYTES];
    document_key_path(path, parent, key_name(key));
    if (json_object_del(json_object_get(expansion->keys, parent), key_name(key)) == 0)
        note_change(expansion, path);
}

static void fill_prompt(const struct expansion *expansion)
{
    static const enum spec_key sources[] = {KEY_PROMPT_TEXT, KEY_PROMPT_FILE, KEY_NONE};
    static const enum spec_key systems[] = {KEY_PROMPT_SYSTEM, KEY_PROMPT_SYSTEM_FILE, KEY_NONE};
    struct section prompt = key_section(expansion->root, KEY_PROMPT);
    struct section load = key_section(expansion->root, KEY_LOAD);
    struct section prefix = key_section(&prompt, KEY_PROMPT_PREFIX);
    if (key_first_set(&prompt, sources) != KEY_NONE || key_is_set(&load, KEY_LOAD_TRACE)) {
        note_change(expansion, prompt.path);
        return;
    }
    /* `file:` without its path is refused only where there are no `tokens`. */
    if (json_object_get(prompt.value, key_name(KEY_PROMPT_FILE)) ||
        json_object_get(prompt.value, key_name(KEY_PROMPT_TEXT)))
        give_way(expansion, KEY_PROMPT_TOKENS);
    /* These keys have the same names under `prefix`. */
    if (key_first_set(&prompt, systems) != KEY_NONE || key_first_set(&prefix, systems) != KEY_NONE)
        give_way(expansion, KEY_PROMPT_PREFIX);
    fill_section(expansion, KEY_PROMPT);
}

/* Draws are kept within the preset's bounds, so a mean beyond them would be stated but never sent.
 */
static bool check_mean(const struct section *root, enum spec_key key)
{
    struct section parent = key_section(root, key_definition(key)->parent);
    struct section length = key_section(&parent, key);
    if (!json_is_object(length.value) || !key_is_set(&length, KEY_DISTRIBUTION_MEAN))
        return true;
    double mean = 0;
    double lowest = 0;
    double highest = INFINITY;
    if (!key_read_number(&length, KEY_DISTRIBUTION_MEAN, &mean) ||
        !key_read_number(&length, KEY_DISTRIBUTION_MIN, &lowest) ||
        !key_read_number(&length, KEY_DISTRIBUTION_MAX, &highest))
        return false;
    return (mean >= lowest && mean <= highest) ||
           FAIL(root->error, "%s: a mean of %g is %s, %g; change both", length.path, mean,
                mean < lowest ? "below the `min`" : "above the `max`",
                mean < lowest ? lowest : highest);
}

static void fill_timeout(const struct expansion *expansion, const struct section *target)
{
    const char *name = key_name(KEY_TARGET_TIMEOUT);
    json_t *timeout = json_object_get(json_object_get(expansion->keys, key_name(KEY_TARGET)), name);
    if (timeout && json_is_object(target->value) && !key_is_set(target, KEY_TARGET_TIMEOUT))
        edit_put(target, name, json_deep_copy(timeout), expansion->origin, NULL);
}

static void fill_targets(const struct expansion *expansion)
{
    struct section target = key_section(expansion->root, KEY_TARGET);
    struct section targets = key_section(expansion->root, KEY_TARGETS);
    fill_timeout(expansion, &target);
    for (size_t i = 0; i < json_array_size(targets.value); i++) {
        target = section_item(&targets, i);
        fill_timeout(expansion, &target);
    }
}

static void fill_count(const struct expansion *expansion, const struct section *load,
                       enum spec_key key, int64_t count)
{
    json_t *value = json_integer(count);
    fill(expansion, load, key_name(key), value);
    json_decref(value);
}

static bool fill_load(const struct expansion *expansion)
{
    static const enum spec_key other_loads[] = {KEY_LOAD_RATE, KEY_LOAD_STAGES, KEY_LOAD_TRACE,
                                                KEY_NONE};
    const struct preset *preset = expansion->preset;
    struct section load = key_section(expansion->root, KEY_LOAD);
    int64_t users = 0;
    if (preset->requests_per_user == 0)
        return true;
    if (!key_read_count(&load, KEY_LOAD_CONCURRENCY, &users))
        return false;
    if (key_first_set(&load, other_loads) != KEY_NONE) {
        note_change(expansion, load.path);
    } else if (users > 0) {
        if (key_is_set(&load, KEY_LOAD_DURATION))
            note_change(expansion, key_section(&load, KEY_LOAD_DURATION).path);
        else
            fill_count(expansion, &load, KEY_LOAD_REQUESTS, users * preset->requests_per_user);
        fill_count(expansion, &load, KEY_LOAD_WARMUP, users * preset->warmups_per_user);
    }
    return true;
}

bool compile_preset(struct spec *spec, const struct section *root)
{
    const char *name = NULL;
    if (!section_expect_value(root, key_name(KEY_PRESET)) ||
        !key_read_text(root, KEY_PRESET, &name))
        return false;
    if (name)
        field_set_text(spec->plan, "preset", name);
    struct expansion expansion;
    if (!expansion_init(&expansion, spec, root))
        return true;
    fill_prompt(&expansion);
    fill_section(&expansion, KEY_SLO);
    fill_targets(&expansion);
    bool valid = check_mean(root, KEY_PROMPT_TOKENS) && fill_load(&expansion);
    json_decref(expansion.keys);
    return valid;
}

bool compile_preset_output(struct spec *spec, const struct section *root)
{
    struct expansion expansion;
    if (!expansion_init(&expansion, spec, root))
        return true;
    struct section output = key_section(root, KEY_OUTPUT);
    bool has_other_lengths =
        spec->file_lengths.given > 0 || bundle_has_output_limit(root->document);
    if (has_other_lengths && !key_is_set(&output, KEY_OUTPUT_TOKENS))
        give_way(&expansion, KEY_OUTPUT_TOKENS);
    fill_section(&expansion, KEY_OUTPUT);
    json_decref(expansion.keys);
    return check_mean(root, KEY_OUTPUT_TOKENS);
}
