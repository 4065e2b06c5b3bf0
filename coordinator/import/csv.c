#include "coordinator/import/csv.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

enum {
    MAX_CELL_BYTES = 64 * 1024 * 1024,
    NUMBER_BYTES = 48
};

struct splitter {
    char delimiter;
    json_t *cells;
    struct buffer cell;
    bool in_quotes;
    bool was_quoted;
    bool has_stray_text; /* after a closing quote */
};

static void end_cell(struct splitter *splitter)
{
    struct span text = buffer_span(&splitter->cell);
    if (!splitter->was_quoted)
        text = span_trimmed(text);
    json_array_append_new(splitter->cells, json_stringn_nocheck(text.data, text.length));
    buffer_clear(&splitter->cell);
    splitter->was_quoted = false;
}

static void read_unquoted(struct splitter *splitter, char byte)
{
    if (byte == splitter->delimiter) {
        end_cell(splitter);
    } else if (splitter->was_quoted) {
        splitter->has_stray_text |= !isspace((unsigned char)byte);
    } else if (byte == '"' && span_trimmed(buffer_span(&splitter->cell)).length == 0) {
        buffer_clear(&splitter->cell);
        splitter->in_quotes = true;
        splitter->was_quoted = true;
    } else {
        buffer_append_byte(&splitter->cell, byte);
    }
}

static void read_line(struct splitter *splitter, struct span line)
{
    for (size_t i = 0; i < line.length; i++) {
        if (!splitter->in_quotes)
            read_unquoted(splitter, line.data[i]);
        else if (line.data[i] != '"')
            buffer_append_byte(&splitter->cell, line.data[i]);
        else if (i + 1 < line.length && line.data[i + 1] == '"')
            buffer_append_byte(&splitter->cell, line.data[i++]);
        else
            splitter->in_quotes = false;
    }
    if (splitter->in_quotes)
        buffer_append_byte(&splitter->cell, '\n');
    else
        end_cell(splitter);
}

/* The cells, or NULL if a quote is left open or has text after it. */
static json_t *finish(struct splitter *splitter)
{
    buffer_fini(&splitter->cell);
    if (!splitter->in_quotes && !splitter->has_stray_text)
        return splitter->cells;
    json_decref(splitter->cells);
    return NULL;
}

json_t *csv_split_line(struct span line, char delimiter)
{
    struct splitter splitter = {.delimiter = delimiter, .cells = json_array()};
    read_line(&splitter, line);
    return finish(&splitter);
}

enum line_result csv_next(struct text_file *file, char delimiter, json_t **cells,
                          size_t *first_line, struct error *error)
{
    struct span line;
    enum line_result result = text_file_next(file, &line, error);
    if (result != LINE_READ)
        return result;
    *first_line = text_file_line_number(file);
    struct splitter splitter = {.delimiter = delimiter, .cells = json_array()};
    while (result == LINE_READ) {
        read_line(&splitter, line);
        if (!splitter.in_quotes || splitter.cell.length > MAX_CELL_BYTES)
            break;
        result = text_file_next(file, &line, error);
    }
    *cells = finish(&splitter);
    if (!*cells && result != LINE_FAILED)
        error_set(error,
                  "%s:%zu: a quote is not closed where its cell ends; "
                  "a quote inside a cell is written twice",
                  text_file_name(file), *first_line);
    return *cells ? LINE_READ : LINE_FAILED;
}

/* Copies a number without the spaces and apostrophes that group its digits. False if the cell holds
 * anything else that a number cannot. */
static bool copy_digits_and_marks(char out[NUMBER_BYTES], const char *cell)
{
    /* The escapes are the UTF-8 bytes of the no-break spaces, and of the apostrophe U+2019. */
    static const char grouping[] = " '\xc2\xa0\xe2\x80\xaf\x99";
    size_t length = 0;
    for (; *cell && length + 1 < NUMBER_BYTES; cell++) {
        if (!strchr(grouping, *cell))
            out[length++] = *cell;
    }
    out[length] = '\0';
    return !*cell && length > 0 && !out[strspn(out, "0123456789.,eE+-")];
}

/* What the last '.' or ',' of a number is for. */
enum mark_meaning {
    MARK_IS_DECIMAL,
    MARK_GROUPS_DIGITS,
    MARK_IS_AMBIGUOUS,
};

static enum mark_meaning meaning_of(const char *text, const char *last_mark,
                                    const struct number_style *style, bool is_count)
{
    const char *first_mark = strpbrk(text, ".,");
    if (first_mark != last_mark)
        return *first_mark == *last_mark ? MARK_GROUPS_DIGITS : MARK_IS_DECIMAL;
    bool could_group = strlen(last_mark + 1) == 3 && last_mark > text && last_mark - text <= 3 &&
                       text[0] != '0' && !strpbrk(text, "eE");
    if (!could_group)
        return MARK_IS_DECIMAL;
    if (style->decimal_mark)
        return *last_mark == style->decimal_mark ? MARK_IS_DECIMAL : MARK_GROUPS_DIGITS;
    bool is_usual_decimal_mark = *last_mark == (style->delimiter == ';' ? ',' : '.');
    if (!is_count)
        return is_usual_decimal_mark ? MARK_IS_DECIMAL : MARK_IS_AMBIGUOUS;
    return is_usual_decimal_mark && text_equals(last_mark + 1, "000") ? MARK_IS_AMBIGUOUS
                                                                      : MARK_GROUPS_DIGITS;
}

bool csv_number(const char *cell, struct number_style *style, bool is_count, double *number)
{
    char text[NUMBER_BYTES];
    if (!copy_digits_and_marks(text, cell))
        return false;
    const char *last_mark = NULL;
    for (const char *at = strpbrk(text, ".,"); at; at = strpbrk(at + 1, ".,"))
        last_mark = at;
    enum mark_meaning meaning =
        last_mark ? meaning_of(text, last_mark, style, is_count) : MARK_GROUPS_DIGITS;
    if (last_mark && meaning == MARK_IS_DECIMAL)
        style->decimal_mark = *last_mark;
    char plain[NUMBER_BYTES];
    size_t length = 0;
    for (const char *at = text; *at; at++) {
        if (at == last_mark && meaning == MARK_IS_DECIMAL)
            plain[length++] = '.';
        else if (*at != '.' && *at != ',')
            plain[length++] = *at;
        else if (strspn(at + 1, "0123456789") != 3)
            return false;
    }
    plain[length] = '\0';
    char *end = NULL;
    *number = strtod(plain, &end);
    return meaning != MARK_IS_AMBIGUOUS && end != plain && !*end && isfinite(*number);
}
