/* Compiles a length: a number, or one of the distributions of common/plan/distribution.h. */
#include "common/json_fields.h"
#include "common/plan/distribution.h"
#include "common/text.h"
#include "coordinator/spec/compile.h"

enum {
    MAX_PARTS = 64
};

static bool copy_number(const struct section *section, const char *key, double lowest,
                        bool required, json_t *distribution)
{
    double number = 0;
    if (!section_has(section, key))
        return !required || REFUSE(section, NULL, "a %s distribution needs `%s`",
                                   field_text(distribution, "dist"), key);
    if (!section_number(section, key, lowest, MAX_TOKENS, &number))
        return false;
    field_set_number(distribution, key, number);
    return true;
}

static bool read_constant(const struct section *section, int64_t tokens, json_t *distribution)
{
    if (!section_count(section, NULL, 1, MAX_TOKENS, &tokens))
        return false;
    field_set_text(distribution, "dist", "constant");
    field_set_integer(distribution, "mean", tokens);
    return true;
}

static bool read_parameters(const struct section *section, json_t *distribution)
{
    static const char *const uniform_keys[] = {"dist", "min", "max", NULL};
    static const char *const bell_keys[] = {"dist", "mean", "stddev", "min", "max", NULL};
    bool uniform = field_is(distribution, "dist", "uniform");
    if (!section_expect_keys(section, uniform ? uniform_keys : bell_keys) ||
        !copy_number(section, "mean", 1, !uniform, distribution) ||
        !copy_number(section, "stddev", 0, !uniform, distribution) ||
        !copy_number(section, "min", 1, uniform, distribution) ||
        !copy_number(section, "max", 1, uniform, distribution))
        return false;
    if (section_has(section, "max") &&
        field_number(distribution, "max") < field_number(distribution, "min"))
        return REFUSE(section, "max", "it is below `min`");
    return true;
}

static bool read_mix(const struct section *section, json_t *distribution);

static bool read_distribution(const struct section *section, int64_t fallback, bool may_mix,
                              json_t *distribution)
{
    static const char *const kinds[] = {"uniform", "normal", "lognormal", "mix", NULL};
    static const char *const keys[] = {"dist", "mean", "stddev", "min", "max", "parts", NULL};
    const char *kind = NULL;
    if (!json_is_object(section->value))
        return read_constant(section, fallback, distribution);
    if (!section_expect_keys(section, keys) || !section_choice(section, "dist", kinds, &kind))
        return false;
    if (!kind)
        return REFUSE(section, NULL,
                      "a distribution needs `dist`: uniform, normal, lognormal or mix");
    field_set_text(distribution, "dist", kind);
    if (!text_equals(kind, "mix"))
        return read_parameters(section, distribution);
    return may_mix ? read_mix(section, distribution)
                   : REFUSE(section, "dist", "a mix cannot hold another mix");
}

/* A part's length stands under `tokens`, or beside its name and weight. */
static bool read_part_length(const struct section *section, json_t *part)
{
    static const char *const keys[] = {"tokens", "weight", "name", NULL};
    if (!section_has(section, "dist")) {
        struct section tokens = section_at(section, "tokens");
        return section_expect_keys(section, keys) &&
               (tokens.value ? read_distribution(&tokens, 1, false, part)
                             : REFUSE(section, NULL, "a part needs `tokens`"));
    }
    struct section inline_length = *section;
    inline_length.value = json_copy(section->value);
    json_object_del(inline_length.value, "name");
    json_object_del(inline_length.value, "weight");
    bool valid = read_distribution(&inline_length, 1, false, part);
    json_decref(inline_length.value);
    return valid;
}

static bool read_part(const struct section *section, json_t *parts)
{
    const char *name = "";
    double weight = 1;
    json_t *part = json_object();
    json_array_append_new(parts, part);
    if (!read_part_length(section, part) || !section_name(section, "name", &name) ||
        !section_number(section, "weight", 1e-9, 1e9, &weight))
        return false;
    field_set_text(part, "name", name);
    field_set_number(part, "weight", weight);
    return true;
}

static bool read_mix(const struct section *section, json_t *distribution)
{
    static const char *const keys[] = {"dist", "parts", NULL};
    struct section list = section_at(section, "parts");
    if (!section_expect_keys(section, keys))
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

bool compile_distribution(const struct section *section, int64_t fallback, json_t *object,
                          const char *key)
{
    return read_distribution(section, fallback, true, field_object(object, key));
}
