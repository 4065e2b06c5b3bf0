/* coordinator/import/text_prefixes.h: finds the texts that go on where another one ends. */
#pragma once

#include <glib.h>

#include "common/buffer.h"

/* Texts, one after another, since there may be millions. Together they are under 4 GiB. */
struct text_list {
    struct buffer bytes; /* each text, and its NUL */
    GArray *offsets;     /* a uint32_t for each */
};

void text_list_init(struct text_list *texts);
void text_list_fini(struct text_list *texts);
void text_list_add(struct text_list *texts, const char *text);

/* For each text, the index of the longest other one that it opens with, or else its own. That one
 * must not be empty, nor end inside a word. The caller frees the array. */
uint32_t *text_prefixes_find(const struct text_list *texts);
