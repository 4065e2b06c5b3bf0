/* agent/stream/json_outline.h: shrinks one large JSON value, as its bytes come, to an outline that
 * is small enough to hold and to scan.
 *
 * The value of each "embedding" is checked, and its length takes its place. Once the outline has
 * grown, long strings are cut short. The result does not depend on how the bytes were split. No
 * I/O.
 */
#pragma once

#include "agent/stream/vector_scan.h"

enum {
    MAX_OUTLINE_BYTES = 4 * 1024 * 1024
};

enum outline_state {
    OUTLINE_START,
    OUTLINE_IN_VALUE,
    OUTLINE_IN_STRING,
    OUTLINE_IN_VECTOR,

    /* The rest are final. */
    OUTLINE_COMPLETE,
    OUTLINE_NOT_JSON,   /* it opens with neither an object nor a list; nothing more was taken */
    OUTLINE_BAD_VECTOR, /* see `vector` */
    OUTLINE_OVERSIZED,
};

/* Start with {.packs_floats = ...}, which is as in struct vector_scan. */
struct json_outline {
    bool packs_floats;
    enum outline_state state;
    struct buffer text;
    int64_t depth;

    size_t string_start; /* in `text` */
    bool is_cutting_string;
    bool after_backslash;
    int digits_to_keep;    /* of an escape, inside which a string cannot be cut */
    bool after_vector_key; /* the last string was that key */

    struct vector_scan vector; /* the latest */
    int64_t good_vectors;
};

/* Takes bytes off the front until its state is final; false if they run out first. */
bool json_outline_take(struct json_outline *outline, struct span *bytes);

void json_outline_fini(struct json_outline *outline);
