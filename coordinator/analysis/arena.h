/* coordinator/analysis/arena.h: owns the many small parts of a result, such as a summary, and frees
 * them all at once. A zeroed struct is empty. Allocation never fails. */
#pragma once

#include <glib.h>
#include <jansson.h>

struct arena {
    GPtrArray *blocks;
    GPtrArray *documents;
};

/* Zeroed memory for `count` items. */
void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes)
    __attribute__((returns_nonnull));

/* Gives `items`, or a copy of them, with room for one more. The list must have started as NULL and
 * grown only through this function. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_bytes)
    __attribute__((returns_nonnull));

/* NULL stays NULL. */
const char *arena_copy_text(struct arena *arena, const char *text);

const char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Takes over one reference to `value`, which may be NULL, and returns it. */
json_t *arena_adopt_json(struct arena *arena, json_t *value);

void arena_fini(struct arena *arena);
