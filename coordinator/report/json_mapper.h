/* coordinator/report/json_mapper.h: converts between structs and JSON, so that each key is spelt
 * once.
 *
 * One function for each struct lists its members as map_ calls. Run with a writing mapper, that
 * function builds the JSON; run with a reading one, it fills in the struct.
 *
 * A command gets its results from the API as JSON, perhaps from a `serve` of another version. So
 * reading is lenient: unknown keys are ignored, and a missing value reads as NAN, 0, false, empty
 * or NULL.
 *
 * Writing leaves the struct's values as they are, so a const struct may be cast for it.
 * A NULL `key` stands for the next element of an array. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "coordinator/analysis/arena.h"
#include "coordinator/analysis/group_summary.h"
#include "coordinator/store/stored_run.h"

/* One JSON object or array that is being written or read. */
struct json_mapper {
    json_t *json;
    struct arena *arena; /* owns what is read; NULL when writing */
    size_t next_index;
    void *next_member;

    const char *const *omitted_keys; /* these are not written, at any depth; NULL-terminated */
    bool has_names_as_keys;          /* so `omitted_keys` does not apply at this depth */
};

/* Its `json` is a new object, which the caller owns. `omitted_keys` may be NULL. */
struct json_mapper json_mapper_to_write(const char *const *omitted_keys);

struct json_mapper json_mapper_to_read(const json_t *object, struct arena *arena);

bool json_mapper_is_reading(const struct json_mapper *mapper);

void map_integer(struct json_mapper *mapper, const char *key, int64_t *value);
void map_flag(struct json_mapper *mapper, const char *key, bool *value);
void map_text(struct json_mapper *mapper, const char *key, const char **value); /* never NULL */

/* In these, null stands for NAN, for NULL, or for `is_known` being false. */
void map_number(struct json_mapper *mapper, const char *key, double *value);
void map_text_or_null(struct json_mapper *mapper, const char *key, const char **value);
void map_integer_or_null(struct json_mapper *mapper, const char *key, int64_t *value,
                         bool *is_known);
void map_bounds(struct json_mapper *mapper, const char *key, struct bounds *bounds);

/* In these, the key is left out for NAN or NULL. */
void map_optional_number(struct json_mapper *mapper, const char *key, double *value);
void map_optional_text(struct json_mapper *mapper, const char *key, const char **value);

/* An array of a fixed length. */
void map_numbers(struct json_mapper *mapper, const char *key, double *values, size_t count);

/* JSON that is kept as it is. */
void map_json(struct json_mapper *mapper, const char *key, json_t **value);

/* The name is kept as it was read, since a later version may have states that this one lacks. */
void map_run_state(struct json_mapper *mapper, const char *key, enum stored_run_state *state,
                   const char **name);

/* Returns the mapper for the members of a nested object. */
struct json_mapper map_object(struct json_mapper *mapper, const char *key);

/* For a key that may be absent: returns `is_present` when writing, and when reading whether the key
 * is there. */
bool map_is_present(const struct json_mapper *mapper, const char *key, bool is_present);

/* For a value that may be null: returns `is_null` when writing, after writing the null if need be,
 * and when reading whether the value is null. Map the value itself only if it is not. */
bool map_is_null(struct json_mapper *mapper, const char *key, bool is_null);

/* A list as an array. `map_item` is a map_ function for one item. */
#define MAP_ARRAY(mapper, key, items, count, map_item)                                             \
    do {                                                                                           \
        struct json_mapper list = map_array((mapper), (key), &(count));                            \
        (items) = json_mapper_storage(&list, (items), (count), sizeof *(items));                   \
        for (size_t item = 0; item < (count); item++)                                              \
            (map_item)(&list, NULL, &(items)[item]);                                               \
    } while (0)

/* A list as an object, with each item under its `name`. */
#define MAP_BY_NAME(mapper, key, items, count, map_item)                                           \
    do {                                                                                           \
        struct json_mapper list = map_named_items((mapper), (key), &(count));                      \
        (items) = json_mapper_storage(&list, (items), (count), sizeof *(items));                   \
        for (size_t item = 0; item < (count); item++)                                              \
            (map_item)(&list, json_mapper_next_name(&list, &(items)[item].name), &(items)[item]);  \
    } while (0)

/* The parts of those two macros. When reading, they set the count, allocate the items, and set the
 * next item's name. */
struct json_mapper map_array(struct json_mapper *mapper, const char *key, size_t *count);
struct json_mapper map_named_items(struct json_mapper *mapper, const char *key, size_t *count);
void *json_mapper_storage(const struct json_mapper *list, void *items, size_t count,
                          size_t item_bytes);
const char *json_mapper_next_name(struct json_mapper *list, const char **name);
