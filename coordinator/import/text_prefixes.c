#include "coordinator/import/text_prefixes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

struct entry {
    const char *text;
    size_t length;
    uint32_t index;
};

void text_list_init(struct text_list *texts)
{
    *texts = (struct text_list){.offsets = g_array_new(false, false, sizeof(uint32_t))};
}

void text_list_fini(struct text_list *texts)
{
    buffer_fini(&texts->bytes);
    g_array_unref(texts->offsets);
}

void text_list_add(struct text_list *texts, const char *text)
{
    uint32_t offset = (uint32_t)texts->bytes.length;
    g_array_append_val(texts->offsets, offset);
    buffer_append(&texts->bytes, text, strlen(text) + 1);
}

static const char *text_at(const struct text_list *texts, uint32_t index)
{
    return texts->bytes.data + g_array_index(texts->offsets, uint32_t, index);
}

static int compare_texts(const void *left, const void *right, void *texts)
{
    return strcmp(text_at(texts, *(const uint32_t *)left),
                  text_at(texts, *(const uint32_t *)right));
}

/* "Prompt 10" does not go on from "Prompt 1". */
static bool goes_on_from(const struct entry *entry, const struct entry *prefix)
{
    const unsigned char *rest = (const unsigned char *)entry->text + prefix->length;
    return prefix->length > 0 && rest[0] && !(isalnum(rest[-1]) && isalnum(rest[0]));
}

/* In sorted order a text comes after its prefixes, so a stack can hold those of the current one. */
static void find_in_order(const struct text_list *texts, const uint32_t *order, uint32_t *prefixes)
{
    struct entry *stack = NULL;
    size_t capacity = 0;
    size_t depth = 0;
    for (size_t i = 0; i < texts->offsets->len; i++) {
        const char *text = text_at(texts, order[i]);
        struct entry entry = {text, strlen(text), order[i]};
        stack = memory_grow(stack, &capacity, depth + 1, sizeof *stack);
        while (depth > 0 && (stack[depth - 1].length >= entry.length ||
                             !text_starts_with(text, stack[depth - 1].text)))
            depth--;
        size_t longest = depth;
        while (longest > 0 && !goes_on_from(&entry, &stack[longest - 1]))
            longest--;
        prefixes[entry.index] = longest > 0 ? stack[longest - 1].index : entry.index;
        stack[depth++] = entry;
    }
    free(stack);
}

uint32_t *text_prefixes_find(const struct text_list *texts)
{
    uint32_t count = texts->offsets->len;
    uint32_t *order = memory_new(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_texts, (void *)texts);
    uint32_t *prefixes = memory_new(count, sizeof *prefixes);
    find_in_order(texts, order, prefixes);
    free(order);
    return prefixes;
}
