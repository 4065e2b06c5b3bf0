/* common/memory.h: allocation that never returns NULL.
 *
 * Input is bounded before it is stored, so running out of memory ends the process. */
#pragma once

#include <stddef.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed memory for count items; release it with free(). */
void *memory_new(size_t count, size_t item_bytes) __attribute__((returns_nonnull));

/* Makes room for `needed` items, doubling *capacity. New items are not initialized. */
void *memory_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
    __attribute__((returns_nonnull));

char *memory_copy_text(const char *text) __attribute__((returns_nonnull));

/* Passes on what a library allocated, or ends the process if that is NULL. */
void *memory_checked(void *allocated) __attribute__((returns_nonnull));

/* Asks the processor to load it into its cache. It need not be valid memory. */
static inline void memory_prefetch(const void *start, size_t bytes)
{
    const size_t cache_line_bytes = 64;
    for (size_t offset = 0; offset < bytes; offset += cache_line_bytes)
        __builtin_prefetch((const char *)start + offset);
}
