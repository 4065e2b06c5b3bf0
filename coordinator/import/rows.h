/* coordinator/import/rows.h: reads a JSON, CSV or plain text file row by row, and detects which it
 * is from its content.
 *
 * A row is an object, or else a string: a plain line or a JSON string. Blank rows are skipped, and
 * so is a title above a CSV header. */
#pragma once

#include "common/input/text_file.h"
#include "coordinator/import/row.h"

enum rows_format {
    ROWS_JSON,
    ROWS_CSV,
    ROWS_LINES,
};

struct rows_options {
    const char *const *known_columns;  /* normalized, and NULL-terminated; a header has one */
    const struct named_columns *named; /* or one of these */
    bool takes_lines;                  /* plain text is of use to the caller */
};

struct rows;

/* The file must outlive the rows. */
struct rows *rows_open(struct text_file *file, const struct rows_options *options,
                       struct error *error);

/* Before the first row: its JSON is read as json_values.h says of a log. */
void rows_treat_as_log(struct rows *rows);

/* Notes the format in the reading, and whatever was skipped or mended. */
void rows_close(struct rows *rows, struct reading *reading);

enum rows_format rows_format(const struct rows *rows);
enum rows_format rows_format_by_extension(const char *path); /* a hint; the content decides */
char rows_delimiter(const struct rows *rows);

/* What the columns of a file that has no known header seem to be called. */
struct column_list rows_guess_columns(const struct rows *rows);

/* The row is borrowed until the next call. */
enum line_result rows_next(struct rows *rows, json_t **row, struct error *error);

/* The same, but the row is left for rows_next to give again. */
enum line_result rows_peek(struct rows *rows, json_t **row, struct error *error);

/* The line where the last row starts. */
size_t rows_line(const struct rows *rows);

/* Fails if the last row is a line of CSV that ends before this column. An empty cell passes. */
bool rows_check_reaches(const struct rows *rows, const char *column, struct error *error);

/* After the last row: fails if no row had a column that the spec names, as after a typing error. */
bool rows_check_named(const struct rows *rows, const struct named_columns *named,
                      const struct reading *reading, struct error *error);

/* Puts the file and the last row's line before the message, and returns false. */
bool rows_fail_at_row(const struct rows *rows, struct error *error);
