/* agent/stream/vector_scan.h: checks one embedding as its bytes come, and keeps none of them.
 *
 * An embedding is a JSON list of finite numbers, or of such lists, or else a base64 string. No I/O
 * and no allocation. */
#pragma once

#include "common/buffer.h"

enum vector_state {
    VECTOR_START,
    VECTOR_IN_LIST,
    VECTOR_IN_BASE64,

    /* The rest are final. */
    VECTOR_GOOD,
    VECTOR_NULL,
    VECTOR_EMPTY,
    VECTOR_HOLDS_NULL,
    VECTOR_NOT_FINITE,
    VECTOR_NOT_NUMBERS,
};

/* Start with {.packs_floats = ...}. */
struct vector_scan {
    bool packs_floats; /* base64 holds little-endian 32-bit floats, so each can be checked */
    enum vector_state state;
    int64_t length; /* its numbers, or its last row's; bytes, for base64 of other than floats */

    int64_t depth;
    bool has_value; /* since the last comma or opening bracket */

    char escape[8]; /* the one that is being read */
    size_t escape_bytes;
    uint32_t bits; /* the last `bit_count` of them are not yet a byte */
    int bit_count;
    uint32_t last_four_bytes;
    int64_t byte_count;
};

/* Takes bytes off the front, up to the vector's end or its first fault. True if it met either. */
bool vector_scan_take(struct vector_scan *scan, struct span *bytes);

/* For a state that is a fault: words such as "is empty". */
const char *vector_fault_text(enum vector_state state);
