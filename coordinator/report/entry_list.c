#include "coordinator/report/entry_list.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/report/terminal.h"

struct buffer *entry_list_add(struct entry_list *list, const char *label)
{
    list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    list->items[list->count] = (struct text_entry){.label = label};
    return &list->items[list->count++].text;
}

void entry_list_print(FILE *out, const struct entry_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        terminal_wrapped(out, list->items[i].label, ENTRY_COLUMN,
                         buffer_text(&list->items[i].text));
}

void entry_list_fini(struct entry_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        buffer_fini(&list->items[i].text);
    free(list->items);
}
