/* coordinator/import/json_values.h: the objects and strings of a JSON file, one at a time.
 *
 * JSON Lines, one large array, and indented objects one after another all read alike, so no file
 * has to be parsed whole. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/input/text_file.h"
#include "coordinator/import/id_lists.h"

/* Start with {.file = ...}. */
struct json_values {
    struct text_file *file;
    struct id_lists *id_lists; /* if set, it takes the `hash_ids` out of each value */
    bool is_log;      /* nobody can mend one, so it may nest deeper, and \u0000 becomes U+FFFD */
    struct span rest; /* of the current line */
    int open_arrays;
    size_t first_line;  /* of the last value */
    struct buffer text; /* of the last value */
    bool is_json_lines; /* the last value had a line to itself, outside any array */
    int64_t lone_surrogates;
    int64_t nuls;
};

/* The caller owns the value. */
enum line_result json_values_next(struct json_values *values, json_t **value, struct error *error);
void json_values_fini(struct json_values *values);

/* The keys of the objects in `start`, the beginning of a file, but not those of objects within
 * them. They are the keys of the result, which the caller owns. It checks nothing. */
json_t *json_values_peek_keys(struct span start, size_t most_objects);

/* Text that was cut inside an emoji has half a surrogate pair, which jansson refuses. This turns
 * each such escape in JSON text into that of U+FFFD, and counts them. */
int64_t json_values_mend_surrogates(struct buffer *text);
