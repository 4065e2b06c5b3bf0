/* coordinator/import/id_lists.h: reads a trace's `hash_ids` into packed blocks.
 *
 * An agentic trace is nearly all ids, and a JSON value for each would take most of the time to read
 * it. So they can be taken out of the text before that is parsed. No I/O. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"

/* A zeroed struct is ready. */
struct id_lists {
    struct buffer packed; /* each list: its count of ids, then its blocks as bytes */
    struct buffer blocks; /* of one list */
    struct buffer text;
};

struct id_list {
    struct span blocks; /* as in struct trace_row */
    int64_t count;
};

/* Puts a short reference in the place of each `hash_ids` that is a list of plain digits. All else
 * stays, on its line. The references in earlier texts become invalid. */
void id_lists_extract(struct id_lists *lists, struct buffer *text);

/* `value` is such a reference, a list, or NULL for no ids. The blocks are valid until the next
 * call. False unless they are whole numbers. */
bool id_lists_read(struct id_lists *lists, const json_t *value, struct id_list *list);

void id_lists_fini(struct id_lists *lists);

/* How many leading ids two packed lists have in common. */
uint64_t id_lists_count_shared(struct span first, struct span second);
