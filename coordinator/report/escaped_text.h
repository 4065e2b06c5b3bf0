/* coordinator/report/escaped_text.h: writes text from users and servers so that it stays text. */
#pragma once

#include <stdio.h>

/* One line with no markup, link or mention, which is safe inside a table too. */
void print_markdown_text(FILE *out, const char *text);

/* One quoted field, which no spreadsheet takes for a formula. */
void print_csv_text(FILE *out, const char *text);
