#include "coordinator/import/reading.h"

#include <stdarg.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/text.h"

enum {
    MOST_NAMES = 200,
    REMARK_BYTES = 256
};

const char *const FIELD_ROLE_NAMES[ROLE_COUNT] = {
    [ROLE_TIME] = "time",
    [ROLE_PROMPT] = "prompt",
    [ROLE_SYSTEM] = "system",
    [ROLE_MEDIA] = "media",
    [ROLE_REQUEST_FIELDS] = "request_fields",
    [ROLE_INPUT_TOKENS] = "input_tokens",
    [ROLE_OUTPUT_TOKENS] = "output_tokens",
    [ROLE_HASH_IDS] = "hash_ids",
    [ROLE_CONVERSATION] = "conversation",
    [ROLE_EXPECT] = "expect",
    [ROLE_UNUSED] = "unused",
};

void reading_fini(struct reading *reading)
{
    for (enum field_role role = 0; role < ROLE_COUNT; role++)
        json_decref(reading->names[role]);
    json_decref(reading->remarks);
    json_decref(reading->own_format);
    *reading = (struct reading){0};
}

void reading_note_field(struct reading *reading, enum field_role role, const char *name)
{
    if (role == ROLE_STRUCTURE)
        return;
    if (!reading->names[role])
        reading->names[role] = json_object();
    json_t *names = reading->names[role];
    if (json_object_size(names) < MOST_NAMES && !json_object_get(names, name))
        json_object_set_new_nocheck(names, name, json_true());
}

bool reading_has_role(const struct reading *reading, enum field_role role)
{
    return reading->names[role] != NULL;
}

void reading_remark(struct reading *reading, const char *format, ...)
{
    char text[REMARK_BYTES];
    va_list arguments;
    va_start(arguments, format);
    text_format_line(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!reading->remarks)
        reading->remarks = json_array();
    json_array_append_new(reading->remarks, json_string(text));
}

void reading_remark_count(struct reading *reading, const char *what, int64_t count)
{
    if (count > 0)
        reading_remark(reading, "%s: %s", what, label_count((double)count).text);
}

static json_t *list_names(json_t *names)
{
    json_t *list = json_array();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (names, name, value) {
        char clean[NAME_BYTES];
        text_clean(clean, sizeof clean, name);
        json_array_append_new(list, json_string(clean));
    }
    return list;
}

json_t *reading_to_json(const struct reading *reading)
{
    json_t *fields = json_pack("{ss* so*}", "format", reading->format, "remarks",
                               json_deep_copy(reading->remarks));
    for (enum field_role role = 0; role < ROLE_COUNT; role++) {
        if (reading_has_role(reading, role))
            json_object_set_new(fields, FIELD_ROLE_NAMES[role], list_names(reading->names[role]));
    }
    return fields;
}

void reading_from_json(struct reading *reading, const json_t *fields)
{
    char format[NAME_BYTES];
    text_clean(format, sizeof format, field_text(fields, "format"));
    *reading = (struct reading){.own_format = json_string(format)};
    reading->format = json_string_value(reading->own_format);
    size_t i = 0;
    const json_t *text = NULL;
    json_array_foreach (json_object_get(fields, "remarks"), i, text) {
        if (i < MOST_NAMES && json_is_string(text))
            reading_remark(reading, "%s", json_string_value(text));
    }
    for (enum field_role role = 0; role < ROLE_COUNT; role++) {
        json_array_foreach (json_object_get(fields, FIELD_ROLE_NAMES[role]), i, text) {
            if (json_is_string(text))
                reading_note_field(reading, role, json_string_value(text));
        }
    }
}
