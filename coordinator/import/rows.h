/* coordinator/import/rows.h: a file of entries, whose format is found by its content.
 *
 * A row is an object, or a string: a plain line or a JSON string. Its own keys are reduced to small
 * letters and digits, so "Request tokens" is "requesttokens". Blank rows are passed over, and so is
 * a title above a CSV header. */
#pragma once

#include <jansson.h>

#include "common/input/text_file.h"
#include "common/text.h"

enum rows_format {
    ROWS_JSON,
    ROWS_CSV,
    ROWS_LINES,
};

struct reduced {
    char text[NAME_BYTES];
};

struct reduced rows_reduce(const char *name);

struct rows;

/* A line is a CSV header if it has one of the NULL-terminated `columns`. The file must outlive
 * the rows. */
struct rows *rows_open(struct text_file *file, const char *const *columns, struct error *error);
void rows_close(struct rows *rows);

enum rows_format rows_format(const struct rows *rows);
enum rows_format rows_format_by_name(const char *path); /* only to settle doubts */
char rows_delimiter(const struct rows *rows);

/* The row is borrowed until the next call. */
enum line_result rows_next(struct rows *rows, json_t **row, struct error *error);

/* Puts the file and the last row's line before the message, and returns false. */
bool rows_blame(const struct rows *rows, struct error *error);

/* The first of the NULL-terminated keys that the row has a value for, or NULL. */
const char *rows_first_key(const json_t *row, const char *const *keys);
