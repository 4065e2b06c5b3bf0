/* coordinator/import/csv.h: the cells of a CSV record, as RFC 4180 and spreadsheets write them. */
#pragma once

#include <jansson.h>

#include "common/input/text_file.h"

/* Splits one line into an array of strings, to look for a header; NULL if its quotes are wrong. */
json_t *csv_split_line(struct span line, char delimiter);

/* The next record, which may span lines inside quotes. Cells that are not quoted lose the
 * space around them. With a `delimiter` of 0, a record is one cell. */
enum line_result csv_next(struct text_file *file, char delimiter, json_t **cells,
                          size_t *first_line, struct error *error);

/* How one file writes numbers. Set its delimiter; csv_number learns the decimal mark. */
struct number_style {
    char delimiter;
    char decimal_mark;
};

/* A number as a spreadsheet may write it: "1,234", "1.234,5", "1 234". False if it is no number,
 * or could be read in two ways. `is_count` rules out a fraction, which resolves most such cases. */
bool csv_number(const char *cell, struct number_style *style, bool is_count, double *number);
