#include "coordinator/import/trace_rows.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "coordinator/import/cell.h"
#include "coordinator/import/log_litellm.h"
#include "coordinator/import/trace_columns.h"

static const char *const TEXT_COLUMNS[] = {"messages", "prompt", NULL};

/* Rows that lack something. */
struct incomplete_rows {
    int64_t count;
    size_t first_line;
};

struct trace_reader {
    struct trace_entries *entries;
    const struct trace_options *options;
    struct reading *reading;
    struct rows *rows;
    struct trace_format format;

    bool is_litellm;
    struct litellm_counts litellm;

    char target[NAME_BYTES]; /* in ttfleet's own records, the first one; only it is replayed */
    int64_t skipped_records;
    int64_t row_count;
    struct incomplete_rows without_prompt;
    struct incomplete_rows without_conversation;
    bool has_unread_text;
};

static void count_incomplete(struct incomplete_rows *incomplete, size_t line)
{
    if (incomplete->count++ == 0)
        incomplete->first_line = line;
}

/* The first column that the spec names for the role, or NULL. */
static const char *named_column(const struct trace_reader *reader, enum field_role role)
{
    return json_string_value(json_array_get(reader->options->named.of_role[role], 0));
}

static bool read_block_id(struct trace_reader *reader, const json_t *value, uint64_t *id)
{
    if (json_is_integer(value)) {
        *id = (uint64_t)json_integer_value(value);
        return true;
    }
    double number = 0;
    if (!cell_read_number(value, &reader->entries->style, true, &number) ||
        fabs(number) >= 0x1p53 || number != floor(number))
        return false;
    *id = (uint64_t)llround(number);
    return true;
}

static bool read_blocks(struct trace_reader *reader, const struct row *row,
                        struct trace_request *request, struct error *error)
{
    const json_t *given = trace_columns_take(row, &reader->options->named, ROLE_HASH_IDS).value;
    /* In a CSV cell the list is JSON text. */
    json_t *parsed = json_is_string(given) ? json_loads(json_string_value(given), 0, NULL) : NULL;
    const json_t *list = parsed ? parsed : given;
    bool valid = json_is_array(list) || !given;
    request->block_count = json_array_size(list);
    request->block_ids = memory_new(request->block_count, sizeof *request->block_ids);
    for (size_t i = 0; valid && i < request->block_count; i++)
        valid = read_block_id(reader, json_array_get(list, i), &request->block_ids[i]);
    json_decref(parsed);
    return valid || FAIL(error, "hash_ids is not a list of whole numbers");
}

static bool read_stated_block_size(struct trace_reader *reader, const struct row *row,
                                   struct error *error)
{
    struct trace_entries *entries = reader->entries;
    struct row_field *field = reader->options->block_tokens ? NULL : row_find(row, "blocksize");
    int32_t before = entries->stated_block_tokens;
    if (!field)
        return true;
    if (!cell_read_tokens(row_take(row, field, ROLE_STRUCTURE), "block_size", &entries->style,
                          &entries->stated_block_tokens, error))
        return false;
    return before == 0 || before == entries->stated_block_tokens ||
           FAIL(error, "its block_size differs from the %d of the rows above", before);
}

/* Of ttfleet's own records, it skips the warm-up, other targets, and requests whose prompt has no
 * known length. */
static bool is_skipped(struct trace_reader *reader, const struct row *row)
{
    if (!trace_columns_is_own_record(row))
        return false;
    const char *target = json_string_value(row_take_named(row, "target", ROLE_STRUCTURE));
    const json_t *warmup = row_take_named(row, "warmup", ROLE_STRUCTURE);
    if (target && !reader->target[0])
        text_clean(reader->target, sizeof reader->target, target);
    return json_is_true(warmup) ||
           (json_is_string(warmup) && strcasecmp(json_string_value(warmup), "true") == 0) ||
           !text_equals(target ? target : "", reader->target) || !trace_columns_has_input(row);
}

/* Takes the lengths that the row has, and leaves the others as they are. */
static bool read_length(struct trace_reader *reader, const struct row *row, enum field_role role,
                        int32_t *tokens, struct error *error)
{
    struct trace_cell cell = trace_columns_take(row, &reader->options->named, role);
    return !cell.value ||
           cell_read_tokens(cell.value, cell.name, &reader->entries->style, tokens, error);
}

static void read_text(struct trace_reader *reader, const struct row *row, struct log_prompt *prompt)
{
    const struct named_columns *named = &reader->options->named;
    const json_t *names = named->of_role[ROLE_PROMPT];
    log_prompt_set_system(prompt, (json_t *)trace_columns_take(row, named, ROLE_SYSTEM).value);
    if (names)
        json_array_clear(prompt->messages);
    for (size_t i = 0; i < json_array_size(names); i++)
        log_prompt_add(
            prompt, row_take_named(row, json_string_value(json_array_get(names, i)), ROLE_PROMPT));
    if (!names && !reader->is_litellm)
        log_prompt_add(prompt, row_take(row, row_find_any(row, TEXT_COLUMNS), ROLE_PROMPT));
    if (reader->is_litellm || !log_prompt_has_text(prompt))
        return;
    if (!named->of_role[ROLE_SYSTEM])
        log_prompt_set_system(prompt, row_take(row, row_find(row, "system"), ROLE_SYSTEM));
    log_prompt_set_field(prompt, "tools",
                         row_take(row, row_find(row, "tools"), ROLE_REQUEST_FIELDS));
}

static void read_details(struct trace_reader *reader, const struct row *row,
                         struct trace_request *request)
{
    const struct named_columns *named = &reader->options->named;
    if (!reader->entries->has_details) {
        reader->has_unread_text |= row_find_any(row, TEXT_COLUMNS) != NULL;
        return;
    }
    read_text(reader, row, &request->prompt);
    if (named->of_role[ROLE_CONVERSATION]) {
        request->conversation =
            trace_entries_hash_id(trace_columns_take(row, named, ROLE_CONVERSATION).value);
        request->has_trace_id = false;
    }
}

static bool read_request(struct trace_reader *reader, const struct row *row,
                         struct trace_request *request, struct error *error)
{
    struct trace_cell time = trace_columns_take(row, &reader->options->named, ROLE_TIME);
    if (time.value) {
        request->time = time.value;
        request->time_name = time.name;
    }
    if (!request->time && named_column(reader, ROLE_TIME))
        return FAIL(error, "it has no `%s`, which `fields.time` names; its columns are: %s",
                    time.name, row_list_columns(row).text);
    if (!request->time)
        return trace_columns_refuse_row(row, ROLE_TIME, error);
    read_details(reader, row, request);
    return read_length(reader, row, ROLE_INPUT_TOKENS, &request->input_tokens, error) &&
           read_length(reader, row, ROLE_OUTPUT_TOKENS, &request->output_tokens, error) &&
           read_blocks(reader, row, request, error) && read_stated_block_size(reader, row, error);
}

/* In a log, a row without lengths is a request that failed. In any other trace it is a fault. */
static bool add_request(struct trace_reader *reader, const struct row *row,
                        const struct trace_request *request, struct error *error)
{
    const struct trace_options *options = reader->options;
    bool names_input = options->named.of_role[ROLE_INPUT_TOKENS] != NULL;
    bool has_prompt = request->input_tokens > 0 || log_prompt_has_text(&request->prompt) ||
                      (options->has_prompt_length && !names_input);
    if (!has_prompt && (names_input || reader->is_litellm || options->named.of_role[ROLE_PROMPT])) {
        count_incomplete(&reader->without_prompt, request->line);
        return true;
    }
    if (!has_prompt)
        return trace_columns_refuse_row(row, ROLE_INPUT_TOKENS, error);
    bool may_lack_output = reader->format.may_lack_output || options->has_output_limit ||
                           reader->is_litellm || request->input_tokens == 0 ||
                           options->sends_content;
    if (request->output_tokens == 0 && !may_lack_output)
        return trace_columns_refuse_row(row, ROLE_OUTPUT_TOKENS, error);
    if (named_column(reader, ROLE_CONVERSATION) && !request->conversation)
        count_incomplete(&reader->without_conversation, request->line);
    return trace_entries_add(reader->entries, request, error);
}

static bool add_entry(struct trace_reader *reader, const struct row *row, struct error *error)
{
    struct trace_request request = {.line = rows_line(reader->rows)};
    bool valid =
        (!reader->is_litellm ||
         log_litellm_take(row, &reader->entries->style, &request, &reader->litellm, error)) &&
        read_request(reader, row, &request, error) && add_request(reader, row, &request, error);
    trace_request_fini(&request);
    return valid;
}

static bool has_named_columns(const struct named_columns *named)
{
    bool has_any = false;
    for (enum field_role role = 0; role < ROLE_COUNT; role++)
        has_any |= named->of_role[role] != NULL;
    return has_any;
}

static void find_format(struct trace_reader *reader, const struct row *first, bool is_usual)
{
    const struct trace_options *options = reader->options;
    struct trace_entries *entries = reader->entries;
    reader->format = trace_columns_format(first, &options->named);
    reader->is_litellm = !is_usual && log_litellm_has_columns(first);
    /* Its spend logs have dates, as Azure's trace does, which a spreadsheet may save as days. */
    entries->times.convention = reader->is_litellm ? TIMES_OF_AZURE : reader->format.times;
    entries->usual_block_tokens = reader->format.block_tokens;
    entries->has_details =
        reader->is_litellm || options->sends_content || has_named_columns(&options->named);
    if (reader->is_litellm)
        reading_remark(reader->reading, "a LiteLLM log");
}

/* A log's empty cell is a request that failed, but a line that ends too soon is broken. */
static bool check_line_is_whole(const struct trace_reader *reader, struct error *error)
{
    static const enum field_role roles[] = {ROLE_PROMPT, ROLE_INPUT_TOKENS, ROLE_OUTPUT_TOKENS};
    for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
        const char *column = named_column(reader, roles[i]);
        if (column && !rows_check_reaches(reader->rows, column, error))
            return false;
    }
    return !reader->is_litellm || (rows_check_reaches(reader->rows, "prompt_tokens", error) &&
                                   rows_check_reaches(reader->rows, "completion_tokens", error));
}

static bool add_row(struct trace_reader *reader, json_t *value, struct error *error)
{
    if (json_is_string(value)) {
        struct column_list columns = rows_guess_columns(reader->rows);
        return trace_columns_refuse(
            &columns, "this is neither a JSON object nor under a CSV header with a trace's columns",
            error);
    }
    struct row row;
    row_init(&row, value, reader->reading);
    if (reader->row_count++ == 0)
        find_format(reader, &row, trace_columns_are_usual(value));
    bool is_left_out = reader->is_litellm
                           ? log_litellm_leaves_out(&row, &reader->entries->style, &reader->litellm)
                           : is_skipped(reader, &row);
    reader->skipped_records += is_left_out && !reader->is_litellm;
    bool valid =
        check_line_is_whole(reader, error) && (is_left_out || add_entry(reader, &row, error));
    /* LiteLLM has dozens of fields, and nobody expects them to be used. */
    if (is_left_out || reader->is_litellm)
        row_discard(&row);
    else
        row_fini(&row);
    return valid;
}

static void remark_on_incomplete(const struct trace_reader *reader, const char *what,
                                 struct incomplete_rows incomplete)
{
    if (incomplete.count > 0)
        reading_remark(reader->reading, "%s: %s of %s, the first in line %zu", what,
                       label_count((double)incomplete.count).text,
                       label_count((double)reader->row_count).text, incomplete.first_line);
}

static void remark_on_rows(const struct trace_reader *reader)
{
    log_litellm_remark(&reader->litellm, reader->reading);
    reading_remark_count(reader->reading,
                         "records left out (warm-up, other targets, unknown length)",
                         reader->skipped_records);
    remark_on_incomplete(reader, "rows with no prompt or length, left out", reader->without_prompt);
    remark_on_incomplete(reader, "rows with no conversation's id", reader->without_conversation);
    if (reader->has_unread_text)
        reading_remark(reader->reading, "its text is not sent (`content: true` sends it)");
}

bool trace_rows_read(struct rows *rows, struct trace_entries *entries, struct error *error)
{
    struct trace_reader reader = {
        .entries = entries,
        .options = entries->options,
        .reading = &entries->facts->reading,
        .rows = rows,
    };
    json_t *row = NULL;
    enum line_result result = rows_next(rows, &row, error);
    while (result == LINE_READ) {
        if (!add_row(&reader, row, error))
            return rows_fail_at_row(rows, error);
        result = rows_next(rows, &row, error);
    }
    remark_on_rows(&reader);
    return result == LINE_END;
}
