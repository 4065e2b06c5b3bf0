/* coordinator/import/rows.h: reads a JSON, CSV or plain text file row by row, and detects which it
 * is from its content.
 *
 * A row is an object, or else a string: a plain line or a JSON string. An object's top-level keys
 * are normalized. Blank rows are skipped, and so is a title above a CSV header. */
#pragma once

#include <jansson.h>

#include "common/input/text_file.h"
#include "common/text.h"

enum rows_format {
    ROWS_JSON,
    ROWS_CSV,
    ROWS_LINES,
};

struct normalized_name {
    char text[NAME_BYTES];
};

/* Keeps only letters and digits, in lower case, so "Request tokens" is "requesttokens". */
struct normalized_name rows_normalize_name(const char *name);

struct rows;

/* A line is a CSV header if it has one of the NULL-terminated `columns`. The file must outlive
 * the rows. */
struct rows *rows_open(struct text_file *file, const char *const *columns, struct error *error);
void rows_close(struct rows *rows);

enum rows_format rows_format(const struct rows *rows);
enum rows_format rows_format_by_extension(const char *path); /* a hint; the content decides */
char rows_delimiter(const struct rows *rows);

/* The row is borrowed until the next call. */
enum line_result rows_next(struct rows *rows, json_t **row, struct error *error);

/* Puts the file and the last row's line before the message, and returns false. */
bool rows_fail_at_row(const struct rows *rows, struct error *error);

/* The first of the NULL-terminated keys that the row has a value for, or NULL. */
const char *rows_first_key(const json_t *row, const char *const *keys);
