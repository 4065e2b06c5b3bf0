#include "coordinator/analysis/arena.h"

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

static void *adopt_block(struct arena *arena, void *block)
{
    if (!arena->blocks)
        arena->blocks = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(arena->blocks, block);
    return block;
}

void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes)
{
    return adopt_block(arena, g_malloc0_n(MAX(count, 1), item_bytes));
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_bytes)
{
    /* The capacity is always the count rounded up to a power of two. */
    bool is_full = (count & (count - 1)) == 0;
    if (!is_full)
        return items;
    void *larger = arena_allocate(arena, 2 * count, item_bytes);
    if (count > 0)
        memcpy(larger, items, count * item_bytes);
    return larger;
}

const char *arena_copy_text(struct arena *arena, const char *text)
{
    return text ? adopt_block(arena, g_strdup(text)) : NULL;
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return adopt_block(arena, text);
}

static void release_json(void *value)
{
    json_decref(value);
}

json_t *arena_adopt_json(struct arena *arena, json_t *value)
{
    if (!arena->documents)
        arena->documents = g_ptr_array_new_with_free_func(release_json);
    g_ptr_array_add(arena->documents, value);
    return value;
}

void arena_fini(struct arena *arena)
{
    g_clear_pointer(&arena->blocks, g_ptr_array_unref);
    g_clear_pointer(&arena->documents, g_ptr_array_unref);
}
