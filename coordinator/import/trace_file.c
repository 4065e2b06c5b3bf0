#include "coordinator/import/trace_file.h"

#include "coordinator/import/log_access.h"
#include "coordinator/import/log_otel.h"
#include "coordinator/import/trace_columns.h"
#include "coordinator/import/trace_rows.h"
#include "coordinator/import/trace_transfer.h"

static bool pack(struct text_file *file, struct trace_entries *entries, struct buffer *packed,
                 struct error *error)
{
    return trace_entries_pack(entries, packed, error) ||
           FAIL(error, "%s: %s", text_file_name(file), error->text);
}

/* A file with a span in each row is read as any other table if the spec names its time. */
static bool has_spans(json_t *first, const struct named_columns *named)
{
    if (named->of_role[ROLE_TIME] && log_otel_is_span(first))
        return false;
    return log_otel_is_export(first) && !trace_columns_are_usual(first);
}

static bool read_rows(struct rows *rows, struct trace_entries *entries, struct error *error)
{
    json_t *first = NULL;
    rows_treat_as_log(rows);
    if (rows_peek(rows, &first, error) == LINE_FAILED)
        return false;
    entries->style.delimiter = rows_delimiter(rows);
    return has_spans(first, &entries->options->named) ? log_otel_read(rows, entries, error)
                                                      : trace_rows_read(rows, entries, error);
}

static bool read_table(struct text_file *file, struct trace_entries *entries, struct buffer *packed,
                       struct error *error)
{
    const struct trace_options *options = entries->options;
    struct reading *reading = &entries->facts->reading;
    bool needs_no_lengths = options->has_prompt_length || options->sends_content;
    struct rows_options rows_options = {trace_columns_of_header(needs_no_lengths), &options->named,
                                        false};
    struct rows *rows = rows_open(file, &rows_options, error);
    if (!rows)
        return false;
    bool valid = read_rows(rows, entries, error) &&
                 rows_check_named(rows, &options->named, reading, error) &&
                 pack(file, entries, packed, error);
    rows_close(rows, reading);
    return valid;
}

bool trace_file_read(struct text_file *file, const struct trace_options *options,
                     struct buffer *packed, struct trace_facts *facts, struct error *error)
{
    *facts = (struct trace_facts){0};
    struct span start;
    if (!text_file_peek(file, &start, error))
        return false;
    if (trace_transfer_opens(start))
        return trace_transfer_read(file, options, packed, facts, error);
    struct trace_entries entries;
    trace_entries_init(&entries, options, facts);
    bool valid = log_access_opens(start)
                     ? log_access_read(file, &entries, error) && pack(file, &entries, packed, error)
                     : read_table(file, &entries, packed, error);
    trace_entries_fini(&entries);
    return valid;
}
