/* Compiles a length: a number of tokens, a distribution, or a weighted mix of those. */
#include "common/json_fields.h"
#include "common/plan/distribution.h"
#include "common/text.h"
#include "coordinator/spec/compile.h"

enum {
    MAX_PARTS = 64
};

void compile_constant_length(int64_t tokens, json_t *distribution)
{
    field_set_text(distribution, "dist", "constant");
    field_set_integer(distribution, "mean", tokens);
}

/* A parameter has the same name in the plan as in the spec. */
static bool copy_parameter(const struct section *section, enum spec_key key, bool is_required,
                           json_t *distribution)
{
    double number = 0;
    if (!key_is_set(section, key))
        return !is_required || REFUSE(section, NULL, "a %s distribution needs `%s`",
                                      field_text(distribution, "dist"), key_name(key));
    if (!key_read_number(section, key, &number))
        return false;
    field_set_number(distribution, key_name(key), number);
    return true;
}

static bool read_parameters(const struct section *section, json_t *distribution)
{
    static const enum spec_key uniform_keys[] = {KEY_DISTRIBUTION_KIND, KEY_DISTRIBUTION_MIN,
                                                 KEY_DISTRIBUTION_MAX, KEY_NONE};
    static const enum spec_key normal_keys[] = {KEY_DISTRIBUTION_KIND,   KEY_DISTRIBUTION_MEAN,
                                                KEY_DISTRIBUTION_STDDEV, KEY_DISTRIBUTION_MIN,
                                                KEY_DISTRIBUTION_MAX,    KEY_NONE};
    bool is_uniform = field_is(distribution, "dist", "uniform");
    if (!key_check_mapping_of(section, is_uniform ? uniform_keys : normal_keys) ||
        !copy_parameter(section, KEY_DISTRIBUTION_MEAN, !is_uniform, distribution) ||
        !copy_parameter(section, KEY_DISTRIBUTION_STDDEV, !is_uniform, distribution) ||
        !copy_parameter(section, KEY_DISTRIBUTION_MIN, is_uniform, distribution) ||
        !copy_parameter(section, KEY_DISTRIBUTION_MAX, is_uniform, distribution))
        return false;
    if (key_is_set(section, KEY_DISTRIBUTION_MAX) &&
        field_number(distribution, "max") < field_number(distribution, "min"))
        return REFUSE_KEY(section, KEY_DISTRIBUTION_MAX, "it is below `min`");
    return true;
}

static bool read_mix(const struct section *section, json_t *distribution);

static bool read_distribution(const struct section *section, bool may_be_mix, json_t *distribution)
{
    const char *kind = NULL;
    if (!key_check_mapping(section, KEY_DISTRIBUTION) ||
        !key_read_text(section, KEY_DISTRIBUTION_KIND, &kind))
        return false;
    if (!kind)
        return REFUSE(section, NULL,
                      "a distribution needs `dist`: uniform, normal, lognormal or mix");
    field_set_text(distribution, "dist", kind);
    if (!text_equals(kind, "mix"))
        return read_parameters(section, distribution);
    if (!may_be_mix)
        return REFUSE_KEY(section, KEY_DISTRIBUTION_KIND, "a mix cannot hold another mix");
    return read_mix(section, distribution);
}

bool compile_length(const struct section *parent, enum spec_key key, json_t *distribution)
{
    struct section length = key_section(parent, key);
    if (json_is_object(length.value))
        return read_distribution(&length, key != KEY_PART_TOKENS, distribution);
    int64_t tokens = key_default_count(key);
    if (!section_count(&length, NULL, 1, MAX_TOKENS, &tokens))
        return false;
    compile_constant_length(tokens, distribution);
    return true;
}

/* For a part whose distribution stands beside its name and weight, and not under `tokens`. */
static bool read_inline_distribution(const struct section *section, json_t *part)
{
    struct section without_part_keys = *section;
    without_part_keys.value = json_copy(section->value);
    json_object_del(without_part_keys.value, key_name(KEY_PART_NAME));
    json_object_del(without_part_keys.value, key_name(KEY_PART_WEIGHT));
    bool valid = read_distribution(&without_part_keys, false, part);
    json_decref(without_part_keys.value);
    return valid;
}

static bool read_part_length(const struct section *section, json_t *part)
{
    if (key_is_set(section, KEY_DISTRIBUTION_KIND))
        return read_inline_distribution(section, part);
    if (!key_check_mapping(section, KEY_DISTRIBUTION_PARTS))
        return false;
    if (!key_is_set(section, KEY_PART_TOKENS))
        return REFUSE(section, NULL, "a part needs `tokens`");
    return compile_length(section, KEY_PART_TOKENS, part);
}

static bool read_part(const struct section *section, json_t *parts)
{
    const char *name = "";
    double weight = 0;
    json_t *part = json_object();
    json_array_append_new(parts, part);
    if (!read_part_length(section, part) || !key_read_text(section, KEY_PART_NAME, &name) ||
        !key_read_number(section, KEY_PART_WEIGHT, &weight))
        return false;
    field_set_text(part, "name", name);
    field_set_number(part, "weight", weight);
    return true;
}

static bool read_mix(const struct section *section, json_t *distribution)
{
    static const enum spec_key keys[] = {KEY_DISTRIBUTION_KIND, KEY_DISTRIBUTION_PARTS, KEY_NONE};
    struct section list = key_section(section, KEY_DISTRIBUTION_PARTS);
    if (!key_check_mapping_of(section, keys))
        return false;
    if (json_array_size(list.value) == 0 || json_array_size(list.value) > MAX_PARTS)
        return REFUSE(&list, NULL, "a mix needs a list of 1 to %d parts", MAX_PARTS);
    json_t *parts = json_array();
    json_object_set_new(distribution, "parts", parts);
    for (size_t i = 0; i < json_array_size(list.value); i++) {
        struct section item = section_item(&list, i);
        if (!read_part(&item, parts))
            return false;
    }
    return true;
}
