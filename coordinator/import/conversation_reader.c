#include "coordinator/import/conversation_reader.h"

#include <math.h>

#include "common/plan/packing.h"
#include "coordinator/import/cell.h"

/* Past any Unix time, and far from overflowing as microseconds. */
static const double MOST_SECONDS = 1e11;

static bool handle_rows(struct conversation_reader *reader, const struct text_file *file,
                        struct rows *rows, row_handler *add, void *owner)
{
    for (;;) {
        json_t *value = NULL;
        enum line_result result = rows_next(rows, &value, reader->error);
        if (result != LINE_READ)
            return result == LINE_END;
        struct row row;
        row_init(&row, value, &reader->facts->reading);
        reader->line = rows_line(rows);
        bool valid = json_is_object(value) ? add(owner, &row)
                                           : FAIL(reader->error, "expected a JSON object");
        row_fini(&row);
        if (!valid)
            return conversation_reader_fail_at(reader, file, reader->line);
    }
}

bool conversation_reader_each_row(struct conversation_reader *reader, struct text_file *file,
                                  row_handler *add, void *owner)
{
    static const char *const header_columns[] = {"parentchatid", NULL};
    struct rows_options options = {header_columns, &reader->options->named, false};
    struct rows *rows = rows_open(file, &options, reader->error);
    if (!rows)
        return false;
    reader->style.delimiter = rows_delimiter(rows);
    bool valid = handle_rows(reader, file, rows, add, owner);
    rows_close(rows, &reader->facts->reading);
    return valid;
}

static bool may_be_absent(const struct conversation_reader *reader, struct wanted_field field)
{
    return field.presence == OPTIONAL || FAIL(reader->error, "it has no `%s`", field.name);
}

static bool refuse_value(const struct conversation_reader *reader, struct wanted_field field,
                         const json_t *value, const char *expected)
{
    return FAIL(reader->error, "%s '%s' is not %s", field.name, cell_as_written(value).text,
                expected);
}

bool conversation_reader_tokens(struct conversation_reader *reader, const struct row *row,
                                struct wanted_field field, int64_t *tokens)
{
    const json_t *value = row_take_named(row, field.name, field.role);
    int32_t length = 0;
    if (!value)
        return may_be_absent(reader, field);
    bool valid = cell_read_tokens(value, field.name, &reader->style, &length, reader->error);
    *tokens = length;
    return valid;
}

bool conversation_reader_count(struct conversation_reader *reader, const struct row *row,
                               struct wanted_field field, int64_t *count)
{
    const json_t *value = row_take_named(row, field.name, field.role);
    double number = 0;
    if (!value)
        return may_be_absent(reader, field);
    if (!cell_read_number(value, &reader->style, true, &number) || number != floor(number) ||
        number < 0 || number > INT32_MAX)
        return refuse_value(reader, field, value, "a whole number from 0 to 2,147,483,647");
    *count = llround(number);
    return true;
}

bool conversation_reader_seconds(struct conversation_reader *reader, const struct row *row,
                                 struct wanted_field field, int64_t *time_us)
{
    const json_t *value = row_take_named(row, field.name, field.role);
    double seconds = 0;
    if (!value)
        return may_be_absent(reader, field);
    if (!cell_read_number(value, &reader->style, false, &seconds) || fabs(seconds) > MOST_SECONDS)
        return refuse_value(reader, field, value, "a number of seconds");
    *time_us = llround(seconds * 1e6);
    return true;
}

bool conversation_reader_id(struct conversation_reader *reader, const struct row *row,
                            struct wanted_field field, struct buffer *id)
{
    const json_t *value = row_take_named(row, field.name, field.role);
    double real = json_real_value(value);
    if (!value)
        return may_be_absent(reader, field);
    buffer_clear(id);
    if (json_is_string(value))
        buffer_append_text(id, json_string_value(value));
    else if (json_is_integer(value))
        buffer_format(id, "%lld", (long long)json_integer_value(value));
    else if (json_is_real(value) && real == floor(real))
        buffer_format(id, "%.0f", real);
    return id->length > 0 || refuse_value(reader, field, value, "a text or a whole number");
}

bool conversation_reader_add_after(struct conversation_reader *reader, int64_t place,
                                   struct scripted_request request)
{
    struct buffer places = {0};
    if (place != CONTINUES_NONE)
        packing_append_number(&places, place);
    request.continues = place;
    request.waits_for = buffer_span(&places);
    bool valid = script_writer_add(&reader->writer, &request, reader->error);
    buffer_fini(&places);
    return valid;
}

bool conversation_reader_fail_at(const struct conversation_reader *reader,
                                 const struct text_file *file, size_t line)
{
    return FAIL(reader->error, "%s:%zu: %s", text_file_name(file), line, reader->error->text);
}
