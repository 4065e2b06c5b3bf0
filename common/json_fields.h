/* common/json_fields.h: forgiving access to JSON objects that another version may have written.
 *
 * A field that is missing or of another type reads as "", 0 or false. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/buffer.h"

/* Borrowed from the object; never NULL. */
const char *field_text(const json_t *object, const char *key);
bool field_is(const json_t *object, const char *key, const char *text);
bool field_is_set(const json_t *object, const char *key); /* present and not null */
bool field_flag(const json_t *object, const char *key);
double field_number(const json_t *object, const char *key);
double field_or_nan(const json_t *object, const char *key);

/* The first object of the array with that text under the key, or NULL. Borrowed. */
json_t *fields_find(const json_t *array, const char *key, const char *text);

/* Clamped to +-2^61, so that a few sums of values from a peer cannot overflow. */
int64_t field_integer(const json_t *object, const char *key);

void field_set_text(json_t *object, const char *key, const char *text);
void field_set_text_or_null(json_t *object, const char *key, const char *text); /* if empty */
void field_set_flag(json_t *object, const char *key, bool flag);
void field_set_integer(json_t *object, const char *key, int64_t value);
void field_set_number(json_t *object, const char *key, double value); /* null unless finite */

/* The object under `key`, which is made if it is not there. Borrowed. */
json_t *field_object(json_t *object, const char *key);

/* Appends the value as compact JSON. False if a text in it is not UTF-8. */
bool buffer_append_json(struct buffer *buffer, const json_t *value);
