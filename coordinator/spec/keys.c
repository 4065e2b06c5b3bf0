#include "coordinator/spec/keys.h"

#include <glib.h>
#include <math.h>

#include "agent/agent.h"
#include "common/clock.h"
#include "common/input/options.h"
#include "common/input/quantity.h"
#include "common/plan/distribution.h"
#include "common/plan/plan.h"
#include "common/plan/share.h"
#include "common/suggestion.h"
#include "common/text.h"
#include "coordinator/import/trace_times.h"
#include "coordinator/spec/presets.h"

static const struct key_definition DEFINITIONS[KEY_COUNT] = {
#define KEY(identifier, parent_key, written, value_type, ...)                                      \
    [identifier] = {.parent = (parent_key), .name = (written), .type = (value_type), __VA_ARGS__},
#include "coordinator/spec/key_table.h"
#undef KEY
};

const struct key_definition *key_definition(enum spec_key key)
{
    return &DEFINITIONS[key];
}

const char *key_name(enum spec_key key)
{
    return DEFINITIONS[key].name;
}

bool key_stands_in(enum spec_key key, enum spec_key mapping)
{
    const struct key_definition *outer = &DEFINITIONS[mapping];
    if (outer->type == TYPE_LENGTH)
        return DEFINITIONS[key].parent == KEY_DISTRIBUTION;
    return DEFINITIONS[key].parent ==
           (outer->has_keys_of != KEY_NONE ? outer->has_keys_of : mapping);
}

struct name_list {
    const char *names[KEY_COUNT]; /* NULL-terminated */
};

static struct name_list names_within(enum spec_key mapping)
{
    struct name_list list = {0};
    size_t count = 0;
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        if (key_stands_in(key, mapping))
            list.names[count++] = key_name(key);
    }
    return list;
}

enum spec_key key_named(enum spec_key mapping, const char *name)
{
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        if (key_stands_in(key, mapping) && text_equals(key_name(key), name))
            return key;
    }
    /* A part of a mix may have its distribution beside its name. */
    return mapping == KEY_DISTRIBUTION_PARTS ? key_named(KEY_DISTRIBUTION, name) : KEY_NONE;
}

bool key_has_keys(enum spec_key key)
{
    return names_within(key).names[0] != NULL;
}

void key_describe_unknown(enum spec_key mapping, const char *typed, struct error *error)
{
    error_set_unknown(error, "key", typed, names_within(mapping).names);
}

const char *const *key_choices(enum spec_key key)
{
    const struct key_definition *definition = &DEFINITIONS[key];
    return definition->list_choices ? definition->list_choices() : definition->choices;
}

static enum spec_key first_alternative(enum spec_key key)
{
    return DEFINITIONS[key].instead_of != KEY_NONE ? DEFINITIONS[key].instead_of : key;
}

bool key_is_alternative_to(enum spec_key key, enum spec_key other)
{
    return key != other && first_alternative(key) == first_alternative(other);
}

/* "poisson (default), constant or gamma" */
static void append_choices(struct buffer *out, enum spec_key key)
{
    const char *const *choices = key_choices(key);
    const char *default_text = DEFINITIONS[key].default_text;
    for (size_t i = 0; choices && choices[i]; i++) {
        if (i > 0)
            buffer_append_text(out, choices[i + 1] ? ", " : " or ");
        buffer_append_text(out, choices[i]);
        if (default_text && text_equals(choices[i], default_text))
            buffer_append_text(out, " (default)");
    }
}

void key_append_help(struct buffer *out, enum spec_key key)
{
    const struct key_definition *definition = &DEFINITIONS[key];
    struct buffer choices = {0};
    struct buffer help = {0};
    append_choices(&choices, key);
    buffer_append_text(&help, definition->help);
    text_replace(&help, "{choices}", buffer_text(&choices));
    if (definition->default_text)
        text_replace(&help, "{default}", definition->default_text);
    buffer_append_text(out, buffer_text(&help));
    buffer_fini(&help);
    buffer_fini(&choices);
}

struct section key_section(const struct section *parent, enum spec_key key)
{
    return section_at(parent, key_name(key));
}

bool key_is_set(const struct section *parent, enum spec_key key)
{
    return section_has(parent, key_name(key));
}

enum spec_key key_first_set(const struct section *parent, const enum spec_key *keys)
{
    while (*keys != KEY_NONE && !key_is_set(parent, *keys))
        keys++;
    return *keys;
}

bool key_check_mapping(const struct section *section, enum spec_key mapping)
{
    return section_expect_keys(section, names_within(mapping).names);
}

bool key_check_mapping_of(const struct section *section, const enum spec_key *keys)
{
    const char *names[KEY_COUNT] = {0};
    for (size_t i = 0; keys[i] != KEY_NONE; i++)
        names[i] = key_name(keys[i]);
    return section_expect_keys(section, names);
}

bool key_check_alternatives(const struct section *parent, enum spec_key key)
{
    const char *names[KEY_COUNT] = {0};
    size_t count = 0;
    for (enum spec_key other = FIRST_KEY; other < KEY_COUNT; other++) {
        if (other == key || key_is_alternative_to(other, key))
            names[count++] = key_name(other);
    }
    return section_expect_one_of(parent, names);
}

/* To read a key as another type than its row has is a bug. */
static const struct key_definition *definition_of_type(enum spec_key key, enum key_type type)
{
    g_assert(DEFINITIONS[key].type == type);
    return &DEFINITIONS[key];
}

bool key_read_text(const struct section *parent, enum spec_key key, const char **text)
{
    const struct key_definition *definition = &DEFINITIONS[key];
    if (definition->default_text)
        *text = definition->default_text;
    if (definition->type == TYPE_NAME)
        return section_name(parent, definition->name, text);
    if (definition->type == TYPE_CHOICE)
        return section_choice(parent, definition->name, key_choices(key), text);
    return section_text(parent, definition->name, text);
}

bool key_read_boolean(const struct section *parent, enum spec_key key, bool *value)
{
    const struct key_definition *definition = definition_of_type(key, TYPE_BOOLEAN);
    if (definition->default_text)
        *value = text_equals(definition->default_text, "true");
    return section_flag(parent, definition->name, value);
}

bool key_read_number(const struct section *parent, enum spec_key key, double *number)
{
    const struct key_definition *definition = definition_of_type(key, TYPE_NUMBER);
    const char *default_text = definition->default_text;
    if (default_text && !quantity_number(default_text, number, parent->error))
        return false;
    return section_number(parent, definition->name, definition->lowest, definition->highest,
                          number);
}

int64_t key_default_count(enum spec_key key)
{
    const char *default_text = DEFINITIONS[key].default_text;
    double number = 0;
    struct error error;
    return default_text && quantity_number(default_text, &number, &error) ? llround(number) : 0;
}

bool key_read_count(const struct section *parent, enum spec_key key, int64_t *count)
{
    const struct key_definition *definition = definition_of_type(key, TYPE_COUNT);
    if (definition->default_text)
        *count = key_default_count(key);
    return section_count(parent, definition->name, (int64_t)definition->lowest,
                         (int64_t)definition->highest, count);
}

bool key_read_share(const struct section *parent, enum spec_key key, double *share)
{
    const struct key_definition *definition = definition_of_type(key, TYPE_SHARE);
    const char *default_text = definition->default_text;
    if (default_text && !quantity_share(default_text, share, parent->error))
        return false;
    return section_share(parent, definition->name, share);
}

bool key_read_duration(const struct section *parent, enum spec_key key, int64_t *duration_ns)
{
    const struct key_definition *definition = definition_of_type(key, TYPE_DURATION);
    const char *default_text = definition->default_text;
    if (default_text && !quantity_duration(default_text, duration_ns, parent->error))
        return false;
    return section_duration(parent, definition->name, (int64_t)definition->lowest, duration_ns);
}
