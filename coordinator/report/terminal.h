/* coordinator/report/terminal.h: text for a terminal, within 100 columns.
 *
 * Whatever passes through here is cleaned of control characters. */
#pragma once

#include <stdio.h>

#include "common/buffer.h"

enum {
    PAGE_COLUMNS = 100,
    ENTRY_COLUMN = 10
};

/* The columns that valid UTF-8 takes: two for a wide character, none for a combining mark. */
size_t terminal_width(const char *text);

/* "Label    text", wrapped under itself. It empties the text, ready for the next entry. */
void terminal_entry(FILE *out, const char *label, struct buffer *text);

/* The same with the text starting at `column`. */
void terminal_wrapped(FILE *out, const char *label, size_t column, const char *text);

/* Pads to `width`; a longer label gets a line of its own. */
void terminal_label(FILE *out, const char *label, size_t width);

/* Pads to `width`; a longer text pushes the rest of its line along. */
void terminal_column(FILE *out, const char *text, size_t width);
