#include "common/json_fields.h"

#include <math.h>

#include "common/text.h"

const char *field_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool field_is(const json_t *object, const char *key, const char *text)
{
    return text_equals(field_text(object, key), text);
}

bool field_is_set(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

bool field_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

double field_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

double field_or_nan(const json_t *object, const char *key)
{
    return field_is_set(object, key) ? field_number(object, key) : NAN;
}

json_t *fields_find(const json_t *array, const char *key, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (field_is(json_array_get(array, i), key, text))
            return json_array_get(array, i);
    }
    return NULL;
}

int64_t field_integer(const json_t *object, const char *key)
{
    const int64_t bound = INT64_C(1) << 61;
    int64_t value = json_integer_value(json_object_get(object, key));
    if (value > bound)
        return bound;
    return value < -bound ? -bound : value;
}

void field_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_string(text));
}

void field_set_text_or_null(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text[0] ? json_string(text) : json_null());
}

void field_set_flag(json_t *object, const char *key, bool flag)
{
    json_object_set_new(object, key, json_boolean(flag));
}

void field_set_integer(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

void field_set_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

json_t *field_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static int append_piece(const char *bytes, size_t length, void *buffer)
{
    buffer_append(buffer, bytes, length);
    return 0;
}

bool buffer_append_json(struct buffer *buffer, const json_t *value)
{
    return json_dump_callback(value, append_piece, buffer, JSON_COMPACT) == 0;
}
