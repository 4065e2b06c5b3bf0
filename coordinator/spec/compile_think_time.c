/* Compiles `prompt.think_time`: one duration, a list of them, or a distribution. */
#include "common/json_fields.h"
#include "common/plan/distribution.h"
#include "common/text.h"
#include "coordinator/spec/compile.h"

enum {
    MAX_THINK_TIMES = 1000
};

static bool compile_list(const struct section *list, json_t *prompt)
{
    size_t count = json_array_size(list->value);
    if (count == 0 || count > MAX_THINK_TIMES)
        return REFUSE(list, NULL, "a list needs 1 to %d durations", MAX_THINK_TIMES);
    json_t *times = json_array();
    json_object_set_new(prompt, "think_times", times);
    double sum_ns = 0;
    for (size_t i = 0; i < count; i++) {
        struct section item = section_item(list, i);
        int64_t time_ns = 0;
        if (!item.value)
            return REFUSE(&item, NULL, "it needs a duration, such as 30s");
        if (!section_duration(&item, NULL, 0, &time_ns))
            return false;
        json_array_append_new(times, json_integer(time_ns));
        sum_ns += (double)time_ns;
    }
    field_set_integer(prompt, "think_ns", (int64_t)(sum_ns / (double)count));
    return true;
}

/* A parameter has the same name in the plan as in the spec. */
static bool copy_parameter(const struct section *section, enum spec_key key, bool is_required,
                           json_t *distribution)
{
    int64_t time_ns = 0;
    if (!key_is_set(section, key))
        return !is_required || REFUSE(section, NULL, "a %s distribution needs `%s`",
                                      field_text(distribution, "dist"), key_name(key));
    if (!key_read_duration(section, key, &time_ns))
        return false;
    field_set_integer(distribution, key_name(key), time_ns);
    return true;
}

static bool read_parameters(const struct section *section, json_t *distribution)
{
    static const enum spec_key uniform_keys[] = {KEY_THINK_KIND, KEY_THINK_MIN, KEY_THINK_MAX,
                                                 KEY_NONE};
    bool is_uniform = field_is(distribution, "dist", "uniform");
    if ((is_uniform && !key_check_mapping_of(section, uniform_keys)) ||
        !copy_parameter(section, KEY_THINK_MEAN, !is_uniform, distribution) ||
        !copy_parameter(section, KEY_THINK_STDDEV, !is_uniform, distribution) ||
        !copy_parameter(section, KEY_THINK_MIN, is_uniform, distribution) ||
        !copy_parameter(section, KEY_THINK_MAX, is_uniform, distribution))
        return false;
    if (key_is_set(section, KEY_THINK_MAX) &&
        field_integer(distribution, "max") < field_integer(distribution, "min"))
        return REFUSE_KEY(section, KEY_THINK_MAX, "it is below `min`");
    return true;
}

static bool compile_distribution(const struct section *section, json_t *prompt)
{
    const char *kind = NULL;
    if (!key_check_mapping(section, KEY_PROMPT_THINK_TIME) ||
        !key_read_text(section, KEY_THINK_KIND, &kind))
        return false;
    if (!kind)
        return REFUSE(section, NULL, "a distribution needs `dist`: uniform, normal or lognormal");
    json_t *distribution = field_object(prompt, "think_distribution");
    field_set_text(distribution, "dist", kind);
    if (!read_parameters(section, distribution))
        return false;
    field_set_integer(prompt, "think_ns", distribution_mean_ns(distribution));
    return true;
}

bool compile_think_time(const struct section *parent, json_t *prompt)
{
    struct section section = key_section(parent, KEY_PROMPT_THINK_TIME);
    if (json_is_array(section.value))
        return compile_list(&section, prompt);
    if (json_is_object(section.value))
        return compile_distribution(&section, prompt);
    int64_t time_ns = 0;
    if (!section_duration(&section, NULL, 0, &time_ns))
        return false;
    field_set_integer(prompt, "think_ns", time_ns);
    return true;
}
