#include "coordinator/import/rows.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "coordinator/import/csv.h"
#include "coordinator/import/json_values.h"
#include "coordinator/import/table_header.h"

enum {
    MOST_FIRST_LINES = 200,
    LEAST_PEEKED_BYTES = 16 * 1024, /* of a file that does not end there */
    MOST_PEEKED_BYTES = 1024 * 1024
};

struct rows {
    struct text_file *file;
    json_t *first_lines;
    bool has_more_lines; /* or may have, beyond those */
    enum rows_format format;
    struct json_values values;
    struct table_header header;
    json_t *keys; /* one for each of the header's cells, and no two alike */

    json_t *first_row;
    json_t *row; /* the last one read */
    size_t line; /* where it starts */
    bool was_peeked;
};

/* "day.csv.gz" has the extension ".csv". */
static bool has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path);
    if (length > strlen(".gz") && strcasecmp(path + length - strlen(".gz"), ".gz") == 0)
        length -= strlen(".gz");
    return length >= strlen(extension) &&
           strncasecmp(path + length - strlen(extension), extension, strlen(extension)) == 0;
}

enum rows_format rows_format_by_extension(const char *path)
{
    if (has_extension(path, ".csv") || has_extension(path, ".tsv"))
        return ROWS_CSV;
    if (has_extension(path, ".json") || has_extension(path, ".jsonl") ||
        has_extension(path, ".ndjson"))
        return ROWS_JSON;
    return ROWS_LINES;
}

static bool peek_first_lines(struct rows *rows, struct error *error)
{
    struct span start;
    if (!text_file_peek(rows->file, &start, error))
        return false;
    if (start.length > MOST_PEEKED_BYTES)
        start.length = MOST_PEEKED_BYTES;
    struct buffer valid = {0};
    text_append_valid(&valid, start);
    struct text_file *copy = text_file_open_bytes("", buffer_span(&valid));
    struct span line;
    while (json_array_size(rows->first_lines) < MOST_FIRST_LINES &&
           text_file_next(copy, &line, error) == LINE_READ)
        json_array_append_new(rows->first_lines, json_stringn_nocheck(line.data, line.length));
    rows->has_more_lines = start.length >= LEAST_PEEKED_BYTES ||
                           json_array_size(rows->first_lines) == MOST_FIRST_LINES;
    text_file_close(copy);
    buffer_fini(&valid);
    return true;
}

/* "[INST] Hello" and "{name}, hello" are prompts, not JSON. */
static bool opens_json(struct span line)
{
    struct span rest = span_trimmed(span_after(line, 1));
    if (line.data[0] != '{' && line.data[0] != '[')
        return false;
    return rest.length == 0 || strchr(line.data[0] == '{' ? "\"}" : "\"{[]", rest.data[0]);
}

static bool is_json(const struct rows *rows)
{
    bool is_named_json = rows_format_by_extension(text_file_name(rows->file)) == ROWS_JSON;
    for (size_t i = 0; i < json_array_size(rows->first_lines); i++) {
        const char *line = json_string_value(json_array_get(rows->first_lines, i));
        struct span text = span_trimmed(span_of(line));
        if (text.length > 0)
            return opens_json(text) || (is_named_json && text.data[0] == '"');
    }
    return false;
}

/* Adds the columns that the spec names, and says whether there are any. */
static bool add_named_columns(json_t *columns, const struct named_columns *named)
{
    for (enum field_role role = 0; role < ROLE_COUNT; role++) {
        for (size_t i = 0; i < json_array_size(named->of_role[role]); i++) {
            const char *name = json_string_value(json_array_get(named->of_role[role], i));
            json_object_set_new_nocheck(columns, row_normalize_name(name).text, json_true());
        }
    }
    return json_object_size(columns) > 0;
}

static bool find_header(struct rows *rows, const struct rows_options *options, struct error *error)
{
    const char *path = text_file_name(rows->file);
    json_t *columns = json_object();
    struct table_search search = {TABLE_IS_POSSIBLE, columns, rows->first_lines,
                                  rows->has_more_lines};
    if (add_named_columns(columns, options->named) || !options->takes_lines ||
        rows_format_by_extension(path) == ROWS_CSV)
        search.odds = TABLE_IS_EXPECTED;
    else if (has_extension(path, ".txt") || has_extension(path, ".md"))
        search.odds = TABLE_IS_UNLIKELY;
    for (const char *const *name = options->known_columns; *name; name++)
        json_object_set_new(columns, *name, json_true());
    rows->header = table_header_find(&search);
    json_decref(columns);
    if (rows->header.is_ambiguous)
        return FAIL(error,
                    "%s:%zu: this line could be a prompt or the header of a table; name the file "
                    ".csv if it is a table, or else end the line with a full stop",
                    path, rows->header.line_number);
    return true;
}

/* A column without a name, or with the name of an earlier one, goes by its number. */
static json_t *keys_for(const json_t *names)
{
    json_t *keys = json_array();
    json_t *seen = json_object();
    size_t i = 0;
    json_t *name = NULL;
    json_array_foreach (names, i, name) {
        const char *text = json_string_value(name);
        if (text[0] && !json_object_get(seen, text))
            json_array_append(keys, name);
        else
            json_array_append_new(keys, json_sprintf("column %zu", i + 1));
        json_object_set_new(seen, text, json_true());
    }
    json_decref(seen);
    return keys;
}

static bool find_format(struct rows *rows, const struct rows_options *options, struct error *error)
{
    if (!peek_first_lines(rows, error))
        return false;
    rows->format = ROWS_JSON;
    if (is_json(rows))
        return true;
    if (!find_header(rows, options, error))
        return false;
    rows->format = rows->header.names ? ROWS_CSV : ROWS_LINES;
    rows->keys = keys_for(rows->header.names);
    struct span line;
    while (text_file_line_number(rows->file) < rows->header.line_number) {
        if (text_file_next(rows->file, &line, error) != LINE_READ)
            return false;
    }
    return true;
}

static void rows_free(struct rows *rows)
{
    json_values_fini(&rows->values);
    json_decref(rows->first_lines);
    json_decref(rows->header.names);
    json_decref(rows->keys);
    json_decref(rows->first_row);
    json_decref(rows->row);
    free(rows);
}

struct rows *rows_open(struct text_file *file, const struct rows_options *options,
                       struct error *error)
{
    struct rows *rows = memory_new(1, sizeof *rows);
    *rows = (struct rows){.file = file, .values = {.file = file}, .first_lines = json_array()};
    if (find_format(rows, options, error))
        return rows;
    rows_free(rows);
    return NULL;
}

void rows_close(struct rows *rows, struct reading *reading)
{
    static const char *const formats[] = {
        [ROWS_JSON] = "JSON", [ROWS_CSV] = "CSV", [ROWS_LINES] = "plain text, a prompt a line"};
    bool is_json_lines = rows->format == ROWS_JSON && rows->values.is_json_lines;
    reading->format = is_json_lines ? "JSON Lines" : formats[rows->format];
    reading_remark_count(reading, "lines skipped above the header",
                         (int64_t)rows->header.title_lines);
    reading_remark_count(reading, "halves of a surrogate pair, sent as U+FFFD",
                         rows->values.lone_surrogates);
    reading_remark_count(reading, "NUL characters, read as U+FFFD", rows->values.nuls);
    rows_free(rows);
}

void rows_treat_as_log(struct rows *rows)
{
    rows->values.is_log = true;
}

enum rows_format rows_format(const struct rows *rows)
{
    return rows->format;
}

char rows_delimiter(const struct rows *rows)
{
    return rows->header.delimiter;
}

static struct column_list columns_of(json_t *object)
{
    struct row row;
    row_init(&row, object, NULL);
    struct column_list list = row_list_columns(&row);
    row_discard(&row);
    return list;
}

struct column_list rows_guess_columns(const struct rows *rows)
{
    json_t *names = table_header_guess(rows->first_lines);
    json_t *object = json_object();
    for (size_t i = 0; i < json_array_size(names); i++)
        json_object_set_new(object, json_string_value(json_array_get(names, i)), json_null());
    struct column_list list = columns_of(object);
    json_decref(object);
    json_decref(names);
    return list;
}

bool rows_check_reaches(const struct rows *rows, const char *column, struct error *error)
{
    struct normalized_name wanted = row_normalize_name(column);
    const char *name = NULL;
    json_t *cell = NULL;
    if (rows->format != ROWS_CSV)
        return true;
    json_object_foreach (rows->row, name, cell) {
        if (json_is_null(cell) && text_equals(row_normalize_name(name).text, wanted.text))
            return FAIL(error, "this line ends before its `%s`; mend it or remove it", column);
    }
    return true;
}

bool rows_check_named(const struct rows *rows, const struct named_columns *named,
                      const struct reading *reading, struct error *error)
{
    for (enum field_role role = 0; rows->first_row && role < ROLE_COUNT; role++) {
        for (size_t i = 0; i < json_array_size(named->of_role[role]); i++) {
            const char *name = json_string_value(json_array_get(named->of_role[role], i));
            if (!json_object_get(reading->names[role], name))
                return FAIL(error,
                            "%s: no row has `%s`, which `fields.%s` names; the columns are: %s",
                            text_file_name(rows->file), name, FIELD_ROLE_NAMES[role],
                            columns_of(rows->first_row).text);
        }
    }
    return true;
}

bool rows_fail_at_row(const struct rows *rows, struct error *error)
{
    return FAIL(error, "%s:%zu: %s", text_file_name(rows->file), rows->line, error->text);
}

static enum line_result read_json_row(struct rows *rows, struct error *error)
{
    enum line_result result = json_values_next(&rows->values, &rows->row, error);
    rows->line = rows->values.first_line;
    return result;
}

/* True for a blank line too. */
static bool repeats_header(const struct rows *rows, const json_t *cells)
{
    size_t i = 0;
    json_t *cell = NULL;
    json_array_foreach (cells, i, cell) {
        const char *name = json_string_value(json_array_get(rows->header.names, i));
        if (json_string_length(cell) > 0 &&
            (!name || !text_equals(row_normalize_name(name).text,
                                   row_normalize_name(json_string_value(cell)).text)))
            return false;
    }
    return true;
}

/* A table that was copied from Markdown has one fence above its header, and another at its end. */
static bool closes_fence(const struct rows *rows, const json_t *cells)
{
    return rows->header.title_lines > 0 && json_array_size(cells) == 1 &&
           text_equals(json_string_value(json_array_get(cells, 0)), "```");
}

/* False if there are more cells than columns. */
static bool make_row_of_cells(struct rows *rows, const json_t *cells)
{
    size_t i = 0;
    json_t *key = NULL;
    rows->row = json_object();
    json_array_foreach (rows->keys, i, key) {
        json_t *cell = json_array_get(cells, i);
        json_object_set_nocheck(rows->row, json_string_value(key), cell ? cell : json_null());
    }
    for (; i < json_array_size(cells); i++) {
        if (json_string_length(json_array_get(cells, i)) > 0)
            return false;
    }
    return true;
}

static enum line_result read_csv_row(struct rows *rows, struct error *error)
{
    json_t *cells = NULL;
    char delimiter = rows->header.delimiter;
    enum line_result result = csv_next(rows->file, delimiter, &cells, &rows->line, error);
    bool is_row = result == LINE_READ && !repeats_header(rows, cells) && !closes_fence(rows, cells);
    if (is_row && !make_row_of_cells(rows, cells)) {
        error_set(error, "%zu cells under a header of %zu; put quotes around text that holds '%c'",
                  json_array_size(cells), json_array_size(rows->keys), delimiter);
        rows_fail_at_row(rows, error);
        result = LINE_FAILED;
    }
    json_decref(cells);
    return result;
}

static enum line_result read_plain_row(struct rows *rows, struct error *error)
{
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
    if (rows->was_peeked) {
        rows->was_peeked = false;
        *row = rows->row;
        return LINE_READ;
    }
    json_decref(rows->row);
    rows->row = NULL;
    enum line_result result = LINE_READ;
    while (result == LINE_READ && !rows->row)
        result = readers[rows->format](rows, error);
    if (!rows->first_row)
        rows->first_row = json_incref(rows->row);
    *row = rows->row;
    return result;
}

enum line_result rows_peek(struct rows *rows, json_t **row, struct error *error)
{
    enum line_result result = rows_next(rows, row, error);
    rows->was_peeked = result == LINE_READ;
    return result;
}

size_t rows_line(const struct rows *rows)
{
    return rows->line;
}
