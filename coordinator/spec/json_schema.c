#include "coordinator/spec/json_schema.h"

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/plan.h"
#include "coordinator/spec/keys.h"

/* As common/input/quantity.c reads them. */
#define DECIMAL "([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([eE][+-]?[0-9]+)? *"
#define NUMBER_PATTERN "^" DECIMAL "([kKMB] *)?$"
#define DURATION_FORMS DECIMAL "|(" DECIMAL "(us|ms|s|sec|m|min|h|d) *)+"

#define SCALAR "string", "number", "boolean", "null"

/* `name` is given as "x-type", by which a form picks its control. */
static const struct value_form {
    const char *name;
    const char *json_types[6]; /* NULL-terminated; none allows any */
    const char *pattern;
} FORMS[] = {
    [TYPE_TEXT] = {"text", {SCALAR}, NULL},
    [TYPE_NAME] = {"name", {SCALAR}, NULL},
    [TYPE_CHOICE] = {"choice", {NULL}, NULL},
    [TYPE_URL] = {"url", {"string", "null"}, NULL},
    [TYPE_FILE] = {"file", {SCALAR}, NULL},
    [TYPE_BOOLEAN] = {"boolean", {"boolean", "string", "null"}, "^(true|false|yes|no|on|off)$"},
    [TYPE_NUMBER] = {"number", {"number", "string"}, NUMBER_PATTERN},
    [TYPE_COUNT] = {"count", {"integer", "string"}, NUMBER_PATTERN},
    [TYPE_SHARE] = {"share", {"number", "string"}, "^" DECIMAL "%?$"},
    [TYPE_DURATION] = {"duration", {"number", "string"}, "^(" DURATION_FORMS ")$"},
    [TYPE_LENGTH] = {"length", {"integer", "string", "object", "null"}, NUMBER_PATTERN},
    [TYPE_TEXT_LIST] = {"text_list", {SCALAR, "array"}, NULL},
    [TYPE_HEADERS] = {"headers", {"object", "null"}, NULL},
    [TYPE_LABELS] = {"labels", {"object", "null"}, NULL},
    [TYPE_JSON] = {"json", {"object", "string", "null"}, NULL},
    [TYPE_MAPPING] = {"mapping", {"object", "null"}, NULL},
    [TYPE_MAPPING_LIST] = {"mapping_list", {"array", "null"}, NULL},
    [TYPE_CUSTOM] = {"custom", {NULL}, NULL},
};

static json_t *describe_key(enum spec_key key);

static void add_form(json_t *schema, const struct value_form *form)
{
    json_t *types = json_array();
    for (const char *const *type = form->json_types; *type; type++)
        json_array_append_new(types, json_string(*type));
    if (json_array_size(types) > 0)
        json_object_set(schema, "type", types);
    json_decref(types);
    if (form->pattern)
        field_set_text(schema, "pattern", form->pattern);
    field_set_text(schema, "x-type", form->name);
}

static void set_range(json_t *schema, double lowest, double highest)
{
    field_set_number(schema, "minimum", lowest);
    field_set_number(schema, "maximum", highest);
}

static void add_range(json_t *schema, const struct key_definition *definition)
{
    if (definition->type == TYPE_NUMBER || definition->type == TYPE_COUNT)
        set_range(schema, definition->lowest, definition->highest);
    else if (definition->type == TYPE_DURATION)
        set_range(schema, definition->lowest / SECOND_NS, (double)MAX_DURATION_NS / SECOND_NS);
    else if (definition->type == TYPE_LENGTH)
        set_range(schema, 1, MAX_TOKENS);
    else if (definition->type == TYPE_SHARE)
        set_range(schema, 0, 1);
}

/* A choice such as 1.1 is a number unless it is quoted. */
static json_t *describe_choices(enum spec_key key)
{
    json_t *values = json_array();
    for (const char *const *choice = key_choices(key); *choice; choice++) {
        json_t *unquoted = document_plain_scalar(*choice);
        json_array_append_new(values, json_string(*choice));
        if (!json_is_string(unquoted))
            json_array_append(values, unquoted);
        json_decref(unquoted);
    }
    json_array_append_new(values, json_null());
    return values;
}

static void add_properties(json_t *schema, enum spec_key mapping)
{
    json_t *properties = field_object(schema, "properties");
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        if (key_stands_in(key, mapping))
            json_object_set_new(properties, key_name(key), describe_key(key));
    }
    field_set_flag(schema, "additionalProperties", false);
}

/* A part may have its distribution beside its name, unless that is another mix. */
static void add_inline_distribution(json_t *part)
{
    json_t *properties = field_object(part, "properties");
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        if (key_stands_in(key, KEY_DISTRIBUTION) && key != KEY_DISTRIBUTION_PARTS)
            json_object_set_new(properties, key_name(key), describe_key(key));
    }
}

static void add_inner_keys(json_t *schema, enum spec_key key)
{
    enum key_type type = key_definition(key)->type;
    if (type == TYPE_LENGTH) {
        field_set_text(schema, "$ref", "#/$defs/distribution");
    } else if (type == TYPE_MAPPING_LIST) {
        json_t *item = field_object(schema, "items");
        field_set_text(item, "type", "object");
        add_properties(item, key);
        if (key == KEY_DISTRIBUTION_PARTS)
            add_inline_distribution(item);
    } else if (key_has_keys(key)) {
        add_properties(schema, key);
    }
}

/* For the keys that take more than their type does. */
static void add_further_forms(json_t *schema, enum spec_key key)
{
    json_t *types = json_object_get(schema, "type");
    if (key_definition(key)->short_for != KEY_NONE)
        json_array_append_new(types, json_string("object"));
    if (key == KEY_TARGET_METRICS_URL)
        json_array_append_new(types, json_string("array"));
    if (key == KEY_ALERTS_REMIND)
        field_set_text(schema, "pattern", "^(never|" DURATION_FORMS ")$");
}

static json_t *describe_key(enum spec_key key)
{
    const struct key_definition *definition = key_definition(key);
    json_t *schema = json_object();
    struct buffer help = {0};
    key_append_help(&help, key);
    field_set_text(schema, "description", buffer_text(&help));
    buffer_fini(&help);
    add_form(schema, &FORMS[definition->type]);
    add_range(schema, definition);
    if (definition->type == TYPE_CHOICE)
        json_object_set_new(schema, "enum", describe_choices(key));
    if (definition->default_text)
        json_object_set_new(schema, "default", document_plain_scalar(definition->default_text));
    add_inner_keys(schema, key);
    add_further_forms(schema, key);
    return schema;
}

json_t *json_schema_of_spec(void)
{
    json_t *schema = json_pack("{ss ss}", "$schema", "https://json-schema.org/draft/2020-12/schema",
                               "title", "ttfleet spec");
    json_object_update_new(schema, describe_key(KEY_ROOT));
    add_properties(field_object(field_object(schema, "$defs"), "distribution"), KEY_DISTRIBUTION);
    return schema;
}
