#include "coordinator/import/rows.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/import/csv.h"
#include "coordinator/import/json_values.h"

enum {
    MOST_LINES_BEFORE_HEADER = 30,
    LONGEST_HEADER_BYTES = 8192,
    MOST_WORDS_IN_A_NAME = 5
};

struct rows {
    struct text_file *file;
    enum rows_format format;
    struct json_values values;
    json_t *header; /* normalized names */
    char delimiter;

    /* [line number, text] of each line that was read while looking for a header. If there is none,
     * they are the first rows. */
    json_t *skipped;
    size_t next_skipped;

    json_t *row; /* the last one read */
    size_t line; /* where it starts */
};

struct normalized_name rows_normalize_name(const char *name)
{
    struct normalized_name normalized = {""};
    for (size_t length = 0; *name && length + 1 < sizeof normalized.text; name++) {
        bool is_no_break_space = text_starts_with(name, "\xc2\xa0");
        name += is_no_break_space;
        if (isalnum((unsigned char)*name) || (!is_no_break_space && (unsigned char)*name >= 0x80))
            normalized.text[length++] = (char)tolower((unsigned char)*name);
    }
    return normalized;
}

enum rows_format rows_format_by_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (dot && (strcasecmp(dot, ".csv") == 0 || strcasecmp(dot, ".tsv") == 0))
        return ROWS_CSV;
    return dot && strncasecmp(dot, ".json", strlen(".json")) == 0 ? ROWS_JSON : ROWS_LINES;
}

/* "[INST] Hello" and "{name}, hello" are prompts, not JSON. */
static bool opens_json(struct span line)
{
    struct span rest = span_trimmed(span_after(line, 1));
    if (line.data[0] != '{' && line.data[0] != '[')
        return false;
    return rest.length == 0 || strchr(line.data[0] == '{' ? "\"}" : "\"{[]", rest.data[0]);
}

/* False for what looks like a piece of a sentence. */
static bool may_be_column_name(const char *cell)
{
    size_t spaces = 0;
    for (const char *at = cell; *at; at++)
        spaces += *at == ' ';
    return spaces < MOST_WORDS_IN_A_NAME && !strpbrk(cell, "?!") && !text_ends_with(cell, ".");
}

/* The line's normalized names, or NULL if it is no header with this delimiter. */
static json_t *header_from(struct span line, char delimiter, const char *const *columns,
                           bool is_named_csv)
{
    json_t *cells = csv_split_line(line, delimiter);
    bool has_column = false;
    bool all_are_names = true;
    size_t i = 0;
    json_t *cell = NULL;
    json_array_foreach (cells, i, cell) {
        struct normalized_name name = rows_normalize_name(json_string_value(cell));
        has_column |= text_index(columns, name.text) >= 0;
        all_are_names &= is_named_csv || may_be_column_name(json_string_value(cell));
        json_string_set(cell, name.text);
    }
    if (has_column && all_are_names)
        return cells;
    json_decref(cells);
    return NULL;
}

static size_t count_names(const json_t *header)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(header); i++)
        count += json_string_length(json_array_get(header, i)) > 0;
    return count;
}

/* Takes the line as the header if it has more names than the one so far, and at least `fewest`. */
static bool find_header(struct rows *rows, struct span line, const char *const *columns,
                        size_t fewest)
{
    bool is_named_csv = rows_format_by_extension(text_file_name(rows->file)) == ROWS_CSV;
    bool found = false;
    for (const char *delimiter = ",;\t|"; *delimiter && line.length < LONGEST_HEADER_BYTES;
         delimiter++) {
        json_t *header = header_from(line, *delimiter, columns, is_named_csv);
        bool is_wider = json_array_size(header) > json_array_size(rows->header) ||
                        count_names(header) > count_names(rows->header);
        if (is_wider && count_names(header) >= fewest) {
            json_decref(rows->header);
            rows->header = json_incref(header);
            rows->delimiter = (char)(json_array_size(header) > 1 ? *delimiter : '\0');
            found = true;
        }
        json_decref(header);
    }
    return found;
}

/* A lone "Prompts" may be only the title above the real header. */
static bool look_for_wider_header(struct rows *rows, const char *const *columns,
                                  struct error *error)
{
    while (count_names(rows->header) == 1) {
        struct span line;
        enum line_result result = text_file_next(rows->file, &line, error);
        if (result != LINE_READ)
            return result == LINE_END;
        if (line.data[strspn(line.data, " \t,;")] && !find_header(rows, line, columns, 2)) {
            text_file_put_back(rows->file);
            break;
        }
    }
    return true;
}

static bool find_format(struct rows *rows, const char *const *columns, struct error *error)
{
    enum rows_format by_extension = rows_format_by_extension(text_file_name(rows->file));
    rows->format = ROWS_LINES;
    while (json_array_size(rows->skipped) < MOST_LINES_BEFORE_HEADER) {
        struct span line;
        enum line_result result = text_file_next(rows->file, &line, error);
        if (result != LINE_READ)
            return result == LINE_END;
        struct span text = span_trimmed(line);
        if (text.length == 0)
            continue;
        bool is_first = json_array_size(rows->skipped) == 0;
        if (is_first && (opens_json(text) || (by_extension == ROWS_JSON && text.data[0] == '"'))) {
            text_file_put_back(rows->file);
            rows->format = ROWS_JSON;
            return true;
        }
        /* Below the first line, a header needs two names: "Text:" alone may be a prompt. */
        if (find_header(rows, line, columns, is_first || by_extension == ROWS_CSV ? 1 : 2)) {
            rows->format = ROWS_CSV;
            return look_for_wider_header(rows, columns, error);
        }
        json_array_append_new(rows->skipped,
                              json_pack("[Is%]", (json_int_t)text_file_line_number(rows->file),
                                        text.data, text.length));
    }
    return true;
}

struct rows *rows_open(struct text_file *file, const char *const *columns, struct error *error)
{
    struct rows *rows = memory_new(1, sizeof *rows);
    *rows = (struct rows){.file = file, .values = {.file = file}, .skipped = json_array()};
    if (find_format(rows, columns, error))
        return rows;
    rows_close(rows);
    return NULL;
}

void rows_close(struct rows *rows)
{
    json_values_fini(&rows->values);
    json_decref(rows->header);
    json_decref(rows->skipped);
    json_decref(rows->row);
    free(rows);
}

enum rows_format rows_format(const struct rows *rows)
{
    return rows->format;
}

char rows_delimiter(const struct rows *rows)
{
    return rows->delimiter;
}

bool rows_fail_at_row(const struct rows *rows, struct error *error)
{
    return FAIL(error, "%s:%zu: %s", text_file_name(rows->file), rows->line, error->text);
}

static enum line_result read_json_row(struct rows *rows, struct error *error)
{
    json_t *value = NULL;
    enum line_result result = json_values_next(&rows->values, &value, error);
    rows->line = rows->values.first_line;
    rows->row = json_is_object(value) ? json_object() : json_incref(value);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member)
        json_object_set_nocheck(rows->row, rows_normalize_name(key).text, member);
    json_decref(value);
    return result;
}

/* False if there are more cells than columns. A blank line or a repeated header makes no row. */
static bool make_row_of_cells(struct rows *rows, const json_t *cells)
{
    json_t *row = json_object();
    bool fits = true;
    bool repeats_header = true;
    size_t i = 0;
    json_t *cell = NULL;
    json_array_foreach (cells, i, cell) {
        const char *name = json_string_value(json_array_get(rows->header, i));
        if (json_string_length(cell) == 0)
            continue;
        fits &= name != NULL;
        repeats_header = repeats_header && name &&
                         text_equals(name, rows_normalize_name(json_string_value(cell)).text);
        if (name && !json_object_get(row, name))
            json_object_set_nocheck(row, name, cell);
    }
    rows->row = repeats_header ? NULL : json_incref(row);
    json_decref(row);
    return fits;
}

static enum line_result read_csv_row(struct rows *rows, struct error *error)
{
    json_t *cells = NULL;
    enum line_result result = csv_next(rows->file, rows->delimiter, &cells, &rows->line, error);
    if (result == LINE_READ && !make_row_of_cells(rows, cells)) {
        error_set(error, "%zu cells under a header of %zu; put quotes around text that holds '%c'",
                  json_array_size(cells), json_array_size(rows->header), rows->delimiter);
        rows_fail_at_row(rows, error);
        result = LINE_FAILED;
    }
    json_decref(cells);
    return result;
}

static enum line_result read_plain_row(struct rows *rows, struct error *error)
{
    const json_t *skipped = json_array_get(rows->skipped, rows->next_skipped++);
    if (skipped) {
        rows->line = (size_t)json_integer_value(json_array_get(skipped, 0));
        rows->row = json_incref(json_array_get(skipped, 1));
        return LINE_READ;
    }
    struct span line;
    enum line_result result = text_file_next(rows->file, &line, error);
    line = span_trimmed(line);
    rows->line = text_file_line_number(rows->file);
    if (result == LINE_READ && line.length > 0)
        rows->row = json_stringn_nocheck(line.data, line.length);
    return result;
}

enum line_result rows_next(struct rows *rows, json_t **row, struct error *error)
{
    static enum line_result (*const readers[])(struct rows *, struct error *) = {
        [ROWS_JSON] = read_json_row, [ROWS_CSV] = read_csv_row, [ROWS_LINES] = read_plain_row};
    json_decref(rows->row);
    rows->row = NULL;
    enum line_result result = LINE_READ;
    while (result == LINE_READ && !rows->row)
        result = readers[rows->format](rows, error);
    *row = rows->row;
    return result;
}

const char *rows_first_key(const json_t *row, const char *const *keys)
{
    while (*keys && !field_is_set(row, *keys))
        keys++;
    return *keys;
}
