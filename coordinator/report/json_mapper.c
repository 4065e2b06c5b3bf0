#include "coordinator/report/json_mapper.h"

#include <math.h>

#include "common/clock.h"

/* Integers that are read are clamped to this, so that a few sums of them cannot overflow. */
static const int64_t LARGEST_INTEGER = INT64_C(1) << 61;

struct json_mapper json_mapper_to_write(const char *const *omitted_keys)
{
    return (struct json_mapper){.json = json_object(), .omitted_keys = omitted_keys};
}

struct json_mapper json_mapper_to_read(const json_t *object, struct arena *arena)
{
    return (struct json_mapper){.json = (json_t *)object, .arena = arena};
}

bool json_mapper_is_reading(const struct json_mapper *mapper)
{
    return mapper->arena != NULL;
}

/* NULL if it is not there. */
static json_t *read_value(struct json_mapper *mapper, const char *key)
{
    return key ? json_object_get(mapper->json, key)
               : json_array_get(mapper->json, mapper->next_index++);
}

static bool is_omitted(const struct json_mapper *mapper, const char *key)
{
    return key && mapper->omitted_keys && !mapper->has_names_as_keys &&
           text_index(mapper->omitted_keys, key) >= 0;
}

/* Takes over the value. Returns it, or NULL if it is left out. */
static json_t *write_value(struct json_mapper *mapper, const char *key, json_t *value)
{
    if (!mapper->json || is_omitted(mapper, key)) {
        json_decref(value);
        return NULL;
    }
    int status = key ? json_object_set_new(mapper->json, key, value)
                     : json_array_append_new(mapper->json, value);
    return status == 0 ? value : NULL;
}

void map_integer(struct json_mapper *mapper, const char *key, int64_t *value)
{
    if (!json_mapper_is_reading(mapper)) {
        write_value(mapper, key, json_integer(*value));
        return;
    }
    int64_t read = json_integer_value(read_value(mapper, key));
    *value = greatest(-LARGEST_INTEGER, least(read, LARGEST_INTEGER));
}

void map_flag(struct json_mapper *mapper, const char *key, bool *value)
{
    if (json_mapper_is_reading(mapper)) {
        const json_t *read = read_value(mapper, key);
        *value = json_is_true(read);
    } else {
        write_value(mapper, key, json_boolean(*value));
    }
}

void map_text_or_null(struct json_mapper *mapper, const char *key, const char **value)
{
    if (json_mapper_is_reading(mapper))
        *value = arena_copy_text(mapper->arena, json_string_value(read_value(mapper, key)));
    else
        write_value(mapper, key, *value ? json_string(*value) : json_null());
}

void map_text(struct json_mapper *mapper, const char *key, const char **value)
{
    map_text_or_null(mapper, key, value);
    if (!*value)
        *value = "";
}

void map_number(struct json_mapper *mapper, const char *key, double *value)
{
    if (json_mapper_is_reading(mapper)) {
        const json_t *read = read_value(mapper, key);
        *value = json_is_number(read) ? json_number_value(read) : NAN;
    } else {
        write_value(mapper, key, isfinite(*value) ? json_real(*value) : json_null());
    }
}

void map_integer_or_null(struct json_mapper *mapper, const char *key, int64_t *value,
                         bool *is_known)
{
    *is_known = !map_is_null(mapper, key, !*is_known);
    if (*is_known)
        map_integer(mapper, key, value);
}

void map_bounds(struct json_mapper *mapper, const char *key, struct bounds *bounds)
{
    double ends[] = {bounds->low, bounds->high};
    if (map_is_null(mapper, key, isnan(bounds->low))) {
        *bounds = (struct bounds){NAN, NAN};
        return;
    }
    map_numbers(mapper, key, ends, 2);
    *bounds = (struct bounds){ends[0], ends[1]};
}

void map_optional_number(struct json_mapper *mapper, const char *key, double *value)
{
    if (json_mapper_is_reading(mapper) || !isnan(*value))
        map_number(mapper, key, value);
}

void map_optional_text(struct json_mapper *mapper, const char *key, const char **value)
{
    if (json_mapper_is_reading(mapper) || *value)
        map_text_or_null(mapper, key, value);
}

void map_numbers(struct json_mapper *mapper, const char *key, double *values, size_t count)
{
    size_t length = count;
    struct json_mapper list = map_array(mapper, key, &length);
    for (size_t i = 0; i < count; i++)
        map_number(&list, NULL, &values[i]);
}

void map_json(struct json_mapper *mapper, const char *key, json_t **value)
{
    if (json_mapper_is_reading(mapper))
        *value = arena_adopt_json(mapper->arena, json_incref(read_value(mapper, key)));
    else
        write_value(mapper, key, *value ? json_incref(*value) : json_null());
}

void map_run_state(struct json_mapper *mapper, const char *key, enum stored_run_state *state,
                   const char **name)
{
    map_text(mapper, key, name);
    *state = stored_run_state_named(*name);
}

static struct json_mapper map_container(struct json_mapper *mapper, const char *key,
                                        json_t *(*make_empty)(void))
{
    json_t *json = json_mapper_is_reading(mapper) ? read_value(mapper, key)
                                                  : write_value(mapper, key, make_empty());
    return (struct json_mapper){
        .json = json, .arena = mapper->arena, .omitted_keys = mapper->omitted_keys};
}

struct json_mapper map_object(struct json_mapper *mapper, const char *key)
{
    return map_container(mapper, key, json_object);
}

bool map_is_present(const struct json_mapper *mapper, const char *key, bool is_present)
{
    return json_mapper_is_reading(mapper) ? json_object_get(mapper->json, key) != NULL : is_present;
}

bool map_is_null(struct json_mapper *mapper, const char *key, bool is_null)
{
    if (json_mapper_is_reading(mapper)) {
        const json_t *read = json_object_get(mapper->json, key);
        return !read || json_is_null(read);
    }
    if (is_null)
        write_value(mapper, key, json_null());
    return is_null;
}

struct json_mapper map_array(struct json_mapper *mapper, const char *key, size_t *count)
{
    struct json_mapper list = map_container(mapper, key, json_array);
    if (json_mapper_is_reading(mapper))
        *count = json_array_size(list.json);
    return list;
}

struct json_mapper map_named_items(struct json_mapper *mapper, const char *key, size_t *count)
{
    struct json_mapper list = map_object(mapper, key);
    list.has_names_as_keys = true;
    if (json_mapper_is_reading(mapper)) {
        *count = json_object_size(list.json);
        list.next_member = json_object_iter(list.json);
    }
    return list;
}

void *json_mapper_storage(const struct json_mapper *list, void *items, size_t count,
                          size_t item_bytes)
{
    return json_mapper_is_reading(list) ? arena_allocate(list->arena, count, item_bytes) : items;
}

const char *json_mapper_next_name(struct json_mapper *list, const char **name)
{
    if (json_mapper_is_reading(list)) {
        *name = arena_copy_text(list->arena, json_object_iter_key(list->next_member));
        list->next_member = json_object_iter_next(list->json, list->next_member);
    }
    return *name;
}
