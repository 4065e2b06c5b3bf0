#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 16
};

void *memory_checked(void *allocated)
{
    if (!allocated) {
        fputs("ttfleet: out of memory\n", stderr);
        abort();
    }
    return allocated;
}

void *memory_new(size_t count, size_t item_bytes)
{
    return memory_checked(calloc(count ? count : 1, item_bytes));
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
    if (items && needed <= *capacity)
        return items;
    size_t grown = *capacity ? *capacity * 2 : FIRST_CAPACITY;
    *capacity = grown > needed ? grown : needed;
    return memory_checked(reallocarray(items, *capacity, item_bytes));
}

char *memory_copy_text(const char *text)
{
    return memory_checked(strdup(text));
}
