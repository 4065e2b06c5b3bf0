#include "coordinator/import/json_values.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_VALUE_BYTES = 64 * 1024 * 1024,
    MAX_DEPTH = 24,
    MAX_LOG_DEPTH = 100,
    ESCAPE_BYTES = 6 /* as in \u00e9 */
};

struct nesting {
    int depth;
    bool in_string;
    bool after_backslash;
};

static enum line_result refuse(const struct json_values *values, size_t line, const char *problem,
                               struct error *error)
{
    error_set(error, "%s:%zu: %s", text_file_name(values->file), line, problem);
    return LINE_FAILED;
}

static int deepest(const struct json_values *values)
{
    return values->is_log ? MAX_LOG_DEPTH : MAX_DEPTH;
}

/* Moves to the first byte of the next value. */
static enum line_result skip_to_value(struct json_values *values, struct error *error)
{
    for (;;) {
        while (values->rest.length > 0 && strchr(" \t,[]", values->rest.data[0])) {
            values->open_arrays += (values->rest.data[0] == '[') - (values->rest.data[0] == ']');
            values->rest = span_after(values->rest, 1);
        }
        if (values->rest.length > 0)
            return LINE_READ;
        enum line_result result = text_file_next(values->file, &values->rest, error);
        if (result == LINE_END && values->open_arrays != 0)
            return refuse(values, text_file_line_number(values->file),
                          "the file ends inside a JSON array; was it cut short?", error);
        if (result != LINE_READ)
            return result;
    }
}

static void track_nesting(struct nesting *nesting, char byte)
{
    if (nesting->after_backslash)
        nesting->after_backslash = false;
    else if (byte == '"')
        nesting->in_string = !nesting->in_string;
    else if (nesting->in_string)
        nesting->after_backslash = byte == '\\';
    else
        nesting->depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
}

/* Collects the line up to the value's end; false if the value continues on the next line. */
static bool collect_from_line(struct json_values *values, struct nesting *nesting)
{
    size_t length = 0;
    bool is_complete = false;
    while (!is_complete && length < values->rest.length && nesting->depth <= deepest(values)) {
        /* A NUL follows the line. */
        if (!nesting->after_backslash)
            length += strcspn(values->rest.data + length, "\"\\{}[]");
        if (length == values->rest.length)
            break;
        track_nesting(nesting, values->rest.data[length++]);
        is_complete = nesting->depth == 0 && !nesting->in_string;
    }
    buffer_append(&values->text, values->rest.data, length);
    buffer_append_byte(&values->text, '\n');
    values->rest = span_after(values->rest, length);
    return is_complete;
}

/* Collects the text of one value. It stops early at a string that a line does not close, and at the
 * file's end, and leaves it to the parser to report those. */
static enum line_result collect(struct json_values *values, struct error *error)
{
    struct nesting nesting = {0};
    buffer_clear(&values->text);
    while (!collect_from_line(values, &nesting) && !nesting.in_string) {
        if (nesting.depth > deepest(values)) {
            error_set(error, "nested deeper than the limit of %d, or a brace is not closed",
                      deepest(values));
            return refuse(values, values->first_line, error->text, error);
        }
        if (values->text.length > MAX_VALUE_BYTES)
            return refuse(values, values->first_line,
                          "an entry over the limit of 64 MiB, or a brace is not closed", error);
        enum line_result result = text_file_next(values->file, &values->rest, error);
        if (result != LINE_READ)
            return result == LINE_END ? LINE_READ : LINE_FAILED;
    }
    return LINE_READ;
}

/* `digits` are those that may follow the D: 8 to B in a pair's first half, C to F in its second. */
static bool is_surrogate_escape(const char *at, const char *digits)
{
    return strncasecmp(at, "\\ud", 3) == 0 && at[3] &&
           strchr(digits, tolower((unsigned char)at[3])) && isxdigit((unsigned char)at[4]) &&
           isxdigit((unsigned char)at[5]);
}

int64_t json_values_mend_surrogates(struct buffer *text)
{
    int64_t count = 0;
    char *at = text->data ? strchr(text->data, '\\') : NULL;
    while (at && at[1]) {
        if (is_surrogate_escape(at, "89ab") && is_surrogate_escape(at + ESCAPE_BYTES, "cdef")) {
            at += ESCAPE_BYTES;
        } else if (is_surrogate_escape(at, "89abcdef")) {
            memcpy(at + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
            count++;
        }
        at = strchr(at + 2, '\\');
    }
    return count;
}

static int64_t mend_nuls(struct buffer *text)
{
    int64_t count = 0;
    for (char *at = strchr(text->data, '\\'); at && at[1]; at = strchr(at + 2, '\\')) {
        if (strncmp(at, "\\u0000", ESCAPE_BYTES) == 0) {
            memcpy(at + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
            count++;
        }
    }
    return count;
}

enum line_result json_values_next(struct json_values *values, json_t **value, struct error *error)
{
    enum line_result result = skip_to_value(values, error);
    if (result != LINE_READ)
        return result;
    values->first_line = text_file_line_number(values->file);
    if (values->rest.data[0] != '{' && values->rest.data[0] != '"')
        return refuse(values, values->first_line, "expected a JSON object", error);
    if (values->open_arrays > 1)
        return refuse(values, values->first_line,
                      "a list inside a list; write a conversation as {\"turns\": [...]}", error);
    if (collect(values, error) != LINE_READ)
        return LINE_FAILED;
    values->is_json_lines =
        values->open_arrays == 0 && values->first_line == text_file_line_number(values->file);
    if (values->id_lists)
        id_lists_extract(values->id_lists, &values->text);
    values->lone_surrogates += json_values_mend_surrogates(&values->text);
    if (values->is_log)
        values->nuls += mend_nuls(&values->text);
    json_error_t problem;
    *value = json_loadb(values->text.data, values->text.length,
                        JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &problem);
    if (*value)
        return LINE_READ;
    if (json_error_code(&problem) == json_error_null_character)
        error_set(error, "a text holds \\u0000, which cannot be sent; remove it");
    else
        error_set(error, "not valid JSON: %s", problem.text);
    return refuse(values, values->first_line + (size_t)(problem.line > 1 ? problem.line - 1 : 0),
                  error->text, error);
}

json_t *json_values_peek_keys(struct span start, size_t most_objects)
{
    json_t *keys = json_object();
    struct nesting nesting = {0};
    struct span text = {start.data, 0}; /* the last string, from its opening quote */
    size_t objects = 0;
    for (size_t i = 0; i < start.length && objects < most_objects; i++) {
        char byte = start.data[i];
        bool was_in_string = nesting.in_string;
        if (nesting.depth == 0 && byte != '{')
            continue;
        track_nesting(&nesting, byte);
        objects += nesting.depth == 0;
        if (nesting.in_string && !was_in_string)
            text = (struct span){start.data + i, 0};
        text.length += nesting.in_string;
        if (byte == ':' && nesting.depth == 1 && !nesting.in_string && text.length > 0)
            json_object_setn_new_nocheck(keys, text.data + 1, text.length - 1, json_true());
    }
    return keys;
}

void json_values_fini(struct json_values *values)
{
    buffer_fini(&values->text);
}
