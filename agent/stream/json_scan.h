/* agent/stream/json_scan.h: reads JSON in one pass, and allocates only for a text with more nodes
 * than any before it.
 *
 * This is the per-token path, where a general parser costs a third of the CPU. It also takes what
 * real servers send and strict parsers refuse: lone surrogates, half a character, NaN. Nodes point
 * into the text, and are valid until the scanner's next scan. Any node argument may be NULL. */
#pragma once

#include "common/buffer.h"

enum node_kind {
    NODE_NULL,
    NODE_FALSE,
    NODE_TRUE,
    NODE_NUMBER,
    NODE_STRING,
    NODE_ARRAY,
    NODE_OBJECT,
};

/* Children follow their parent; an object's alternate between key and value. */
struct node {
    enum node_kind kind;
    bool escaped;
    size_t descendants;
    struct span text; /* as written; a string's without its quotes */
};

/* A zeroed struct is ready. One serves any number of streams on a thread. */
struct scanner {
    struct node *nodes;
    size_t count;
    size_t capacity;
    struct buffer decoded;
};

/* The root, or NULL if the text is not one JSON value. */
const struct node *scanner_scan(struct scanner *scanner, struct span text);
void scanner_fini(struct scanner *scanner);

/* A string without its escapes, or a number as written; else empty. Valid until the next call. */
struct span scanner_text(struct scanner *scanner, const struct node *node);

const struct node *node_member(const struct node *object, const char *key);
const struct node *node_first(const struct node *array);
const struct node *node_next(const struct node *array, const struct node *item);

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here. */
#define JSON_EACH(item, array)                                                                     \
    for (const struct node *item = node_first(array); (item); (item) = node_next((array), (item)))
/* NOLINTEND(bugprone-macro-parentheses) */

bool node_is(const struct node *node, enum node_kind kind);
bool node_equals(const struct node *node, const char *text);

/* A string that is not empty, or a number. */
bool node_has_text(const struct node *node);

/* Anything but null, false, zero and what is empty. */
bool node_is_truthy(const struct node *node);

/* The value of a number from 0 to 10^15; -1 for anything else. */
double node_amount(const struct node *node);
